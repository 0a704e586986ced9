#include "shell/supervisor/session.h"

#include "lib/base/clock.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/base/variables.h"
#include "lib/fs/account.h"
#include "lib/plan/call.h"
#include "lib/plan/planner.h"
#include "lib/plan/transfer.h"
#include "lib/wire/daemon.h"
#include "shell/supervisor/mask_helper.h"

#include <string.h>
#include <unistd.h>

enum {
    /* Nothing tells when a keyring would answer otherwise. */
    ANSWERS_MS = 5000
};

static const char *ticket_of(const struct caller *caller)
{
    return variables_get(&caller->environment, DAEMON_TICKET_VARIABLE);
}

/* Without a place on disk, as when that is full, the placeholders just last no longer than we do.
 */
static const char *seed_of(struct session *session)
{
    struct error ignored;

    if (!session->seed && !session->isolated)
        session->seed = address_seed(&session->address, session->arena, &ignored);
    if (!session->seed)
        session->seed = text_draw(session->arena, SEED_DIGITS);
    return session->seed;
}

static const char *ask(struct context *context, const struct plan_question *question)
{
    if (!strcmp(question->argv[0], "getent"))
        return account_getent(&context->arena, question->argv);
    const char *answer =
        mask_helper_ask(&context->arena, &context->caller, question->argv, question->input);
    context->answers_end = clock_now() + ANSWERS_MS;
    return answer;
}

/* The proxy has the new rules, and has made the masks, before init has the plan. */
static bool make_plan(struct session *session, struct context *context, struct error *err)
{
    struct arena *arena = &context->arena;
    struct plan *plan = &context->plan;
    struct proxy_link *proxy = &session->proxy;
    const struct caller *caller = &context->caller;
    struct planner *planner = planner_start(plan, arena, &context->policy, caller,
                                            session->busy ? &session->context->plan : NULL, err);
    mask_values masked = {0};

    for (struct plan_question *question; (question = planner_question(planner));)
        question->answer = ask(context, question);
    const mask_values *real = planner_secrets(planner);
    if (real && !(proxy_link_update(proxy, &context->policy, real, seed_of(session),
                                    ticket_of(caller), err) &&
                  proxy_link_collect_masks(proxy, arena, &masked, &context->warnings, err))) {
        planner_abandon(planner);
        return false;
    }
    if (!planner_finish(planner, real ? &masked : NULL))
        return false;
    /* The plan's /tmp is in memory unless its step names a folder. */
    if (plan->spool && !session->isolated)
        plan->steps.items[plan_step_at(plan, plan->spool) - plan->steps.items].text =
            path_join(arena, session->address.place, "tmp");
    return real || proxy_link_update(proxy, &context->policy, NULL, NULL, ticket_of(caller), err);
}

static const char *rules_of(struct context *context)
{
    if (!context->rules)
        context->rules = key_of_rules(&context->arena, &context->policy);
    return context->rules;
}

static bool has_other_rules(struct session *session, struct context *context)
{
    return strcmp(rules_of(session->context), rules_of(context)) != 0;
}

static bool are_equal(struct plan *one, struct plan *other)
{
    struct arena arena = {0};
    struct codec first = {.arena = &arena};
    struct codec second = {.arena = &arena};

    plan_transfer(&first, one);
    plan_transfer(&second, other);
    bool equal = first.out.count == second.out.count &&
                 !memcmp(first.out.items, second.out.items, first.out.count);
    arena_free(&arena);
    return equal;
}

static bool send_plan(struct session *session, const struct context *context,
                      struct plan_terms terms, bool with_ports, struct error *err)
{
    const struct policy *policy = &context->policy;
    struct plan plan = context->plan;

    if (policy->enrolled && policy_wants_cgroup(policy))
        terms.memory = (size_t)policy->limits[LIMIT_MEMORY].value;
    if (!with_ports)
        plan.published_ports.count = 0;
    if (!init_link_send_plan(&session->init, &plan, terms, err))
        return false;
    session->ports_withdrawn = !with_ports;
    return true;
}

bool session_publish(struct session *session, bool wanted, struct error *err)
{
    return !session->context->plan.published_ports.count || wanted != session->ports_withdrawn ||
           send_plan(session, session->context, (struct plan_terms){.same_call = true}, wanted,
                     err);
}

bool session_adopt(struct session *session, struct context *context, struct error *err)
{
    struct context *last = session->context;
    struct caller again = context->caller;

    /* A review's plan serves no new command, but speaks for the same call as one. */
    again.reviews = true;
    struct plan_terms terms = {.revised = last && has_other_rules(session, context),
                               .same_call = last && plan_fits(&last->plan, &again)};

    context->generation = session->briefing.generation;
    if (!make_plan(session, context, err) ||
        ((!last || terms.revised || !are_equal(&last->plan, &context->plan)) &&
         !send_plan(session, context, terms, true, err))) {
        /* The proxy may have the new policy by now, so the old context cannot serve as it is. */
        if (last)
            last->spoilt = true;
        return false;
    }
    guard_link_send_rules(session, &context->policy, last ? &last->policy : NULL);
    session->stale |= session->busy && terms.revised;
    /* The old proof keeps its watches, and so its record, until the new one can take them over. */
    if (session->proven)
        session->superseded = last;
    else
        context_release(&last);
    session->proven = false;
    session->has_replanned = true;
    session->context = context_share(context);
    return true;
}

void session_prove(struct session *session)
{
    if (session->proven)
        return;
    struct proof *earlier = session->proof;

    session->proof = proof_start(&session->watcher, &session->context->recorder);
    session->proven = true;
    proof_end(earlier);
    context_release(&session->superseded);
}

static bool is_current(struct session *session, const struct extra_hosts *hosts)
{
    const struct context *context = session->context;

    if (context->spoilt || context->generation != session->briefing.generation ||
        session->proxy.masks_changed ||
        !string_list_equal(&hosts->list, &context->sources.allowed_hosts))
        return false;
    session_prove(session);
    return proof_holds(session->proof);
}

static struct context *load(const struct session *session, struct policy_sources sources,
                            const struct caller *caller, const struct extra_hosts *hosts,
                            struct error *err)
{
    sources.allowed_hosts = hosts->list;
    sources.hosts_approved = hosts->approved;
    sources.account = session->briefing.sources.account;
    sources.managed = session->briefing.sources.managed;
    return context_load(&sources, caller, err);
}

static bool belongs_here(const struct session *session, struct context *context)
{
    struct arena *arena = &context->arena;
    struct error ignored; /* the client meets the same fault, and reports it */
    const char *workspace = plan_find_anchor(arena, &context->policy, &context->caller, &ignored);

    return workspace && context->policy.enabled.on &&
           !strcmp(session->place_key, key_of_place(arena, &session->key, &context->sources,
                                                    &context->policy, workspace));
}

enum fit session_fit(struct session *session, const struct policy_sources *sources,
                     const struct caller *caller, const struct extra_hosts *hosts,
                     struct error *err)
{
    bool other_masks = proxy_link_greet(&session->proxy, ticket_of(caller));
    bool same_call = plan_fits(&session->context->plan, caller);
    long answers_end = session->context->answers_end;
    enum fit fit = FIT_ELSEWHERE;

    if (!other_masks && same_call && (!answers_end || clock_until(answers_end)) &&
        is_current(session, hosts))
        return FIT_MADE;
    struct context *context = load(session, *sources, caller, hosts, err);
    if (!context)
        return FIT_NO_POLICY;
    if (belongs_here(session, context)) {
        /* Init takes what a revised plan lacks for withdrawn, so it must first get the last call's.
         */
        if (session->busy && !same_call && has_other_rules(session, context))
            (void)session_review(session, hosts, err);
        fit = session_adopt(session, context, err) ? FIT_MADE : FIT_NO_PLAN;
    }
    context_release(&context);
    return fit;
}

/* Plans again for the last call, as if it had come from `folder`. */
static enum review review_from(struct session *session, const char *folder,
                               const struct extra_hosts *hosts, struct error *err)
{
    struct policy_sources sources = session->context->sources;
    struct caller caller = session->context->caller;
    enum review review = REVIEW_POSTPONED;

    if (strcmp(folder, sources.folder) != 0 && sources.workspace)
        sources.workspace = caller.workspace = session->workspace;
    sources.folder = caller.folder = folder;
    caller.reviews = true;
    struct context *context = load(session, sources, &caller, hosts, err);
    if (!context)
        return REVIEW_POSTPONED;
    bool revised = has_other_rules(session, context);
    /* A server keeps its folder when the host renames the workspace, as it would outside. */
    if (context->policy.enabled.on && (revised || access(session->workspace, F_OK) == 0))
        review = session_adopt(session, context, err) ? REVIEW_CURRENT
                 : revised                            ? REVIEW_FATAL
                                                      : REVIEW_POSTPONED;
    context_release(&context);
    return review;
}

enum review session_review(struct session *session, const struct extra_hosts *hosts,
                           struct error *err)
{
    /* Files of the user's count as soon as they change, even while the daemon is away. */
    (void)briefing_check(&session->briefing, NULL, err);
    if (is_current(session, hosts))
        return REVIEW_CURRENT;
    const char *folder = session->context->sources.folder;
    if (access(folder, F_OK) < 0)
        folder = session->workspace;
    bool in_workspace = !strcmp(folder, session->workspace);
    enum review review = review_from(session, folder, hosts, err);
    return review == REVIEW_FATAL && !in_workspace
               ? review_from(session, session->workspace, hosts, err)
               : review;
}
