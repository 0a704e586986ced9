#include "backends/sandbox.h"

#include "backends/bare.h"
#include "backends/namespaces.h"
#include "backends/privileges.h"
#include "lib/base/io.h"

#include <fcntl.h>
#include <poll.h>

/* What needs no view takes about as long as the view does, so the first domain's thread does it. */
struct side_job {
    struct sandbox *sandbox;
    const struct plan *plan;
    int host;
    bool done;
    struct error err;
};

static void run_side_job(void *data)
{
    struct side_job *job = data;
    struct sandbox *sandbox = job->sandbox;

    job->done =
        network_make(&sandbox->network, &job->err) &&
        landlock_grant_reading(&sandbox->spawner.first, job->plan, job->host, &job->err) &&
        (sandbox->supervised || sandbox_filter(sandbox, sandbox->spawner.domains[0], &job->err));
}

static bool build_view(struct sandbox *sandbox, struct arena *arena, const struct plan *plan,
                       const struct identity *identity, struct error *err)
{
    if (!namespaces_set_up(identity->uid, identity->gid, err))
        return false;
    sandbox->spawner.pid_counter = namespaces_open_pid_counter();
    return view_enter(&sandbox->view, arena, plan, sandbox->spawner.first.handled, err) &&
           landlock_grant_steps(&sandbox->spawner.first, &sandbox->view, err);
}

bool sandbox_build(struct sandbox *sandbox, struct arena *arena, const struct plan *plan,
                   const struct identity *identity, struct error *err)
{
    AUTO_CLOSE int host = open("/", O_PATH | O_CLOEXEC);
    struct side_job job = {.sandbox = sandbox, .plan = plan, .host = host};
    struct spawner *spawner = &sandbox->spawner;

    sandbox->events = -1;
    sandbox->mounts = identity->mounts;
    if (host < 0)
        return error_set(err, "cannot open /: %m; check the limit on open files");
    if (!spawner_begin(spawner, &spawner->first, plan, err))
        return false;
    sandbox->supervised = !plan->host_sockets && !spawner->first.fences_sockets;
    domain_ask(spawner->domains[0], run_side_job, &job);
    bool built = build_view(sandbox, arena, plan, identity, err);
    if (built)
        watch_start(&sandbox->watch, &sandbox->view);
    if (sandbox->view.shows_host_proc)
        VEC_PUSH(arena, &sandbox->watch.notes,
                 "by enableWeakerNestedSandbox, /proc is the host's: outside processes and their "
                 "command lines can be seen, and its process ids are not those used inside");
    domain_await(spawner->domains[0]);

    if (built && !job.done)
        *err = job.err;
    return built && job.done &&
           publish_start(&sandbox->publisher, &sandbox->events, arena, plan, err) &&
           network_enter(&sandbox->network, arena, plan, err) &&
           (!sandbox->supervised || sockets_start(&sandbox->sockets, &sandbox->events, plan, err));
}

static bool is_as_new(struct sandbox *sandbox, const struct merged *merged)
{
    sandbox->remounted |= poll(&(struct pollfd){sandbox->mounts, POLLPRI, 0}, 1, 0) != 0;
    return !merged->differs && !sandbox->remounted && view_has_fresh_copies(&sandbox->view);
}

bool sandbox_adapt(struct sandbox *sandbox, const struct plan *plan, const plan_list *running,
                   bool idle)
{
    struct view *view = &sandbox->view;
    struct arena arena = {0};
    struct merged *merged = arena_alloc(&arena, sizeof(*merged));
    struct error ignored; /* a new sandbox will meet the same fault, and report it */

    bool fits = !view->full && plan_merge(merged, &arena, view->plan, plan, running) &&
                (!idle || is_as_new(sandbox, merged)) && view_shows_the_same(view) &&
                (view->fenced || replicas_refresh(view, plan)) && view_change(view, merged, &arena);
    arena_free(fits ? &sandbox->plans : &arena);
    if (fits)
        sandbox->plans = arena;
    if (!fits || merged->remounts || merged->new_secrets)
        granted_free(&sandbox->spawner.reading);
    if (!running->count)
        sandbox->watch.hints.count = 0;
    /* After a change that failed halfway, this puts back what it took away. */
    return (fits || !idle) && watch_catch_up(&sandbox->watch, fits && merged->remounts, &ignored) &&
           fits;
}

void sandbox_tidy(struct sandbox *sandbox)
{
    struct view *view = &sandbox->view;

    watch_drain(&sandbox->watch);
    string_list notes = bare_disarm(view);
    VEC_EACH (note, &notes)
        VEC_PUSH(view->arena, &sandbox->watch.notes, *note);
}

bool sandbox_filter(const struct sandbox *sandbox, struct domain *domain, struct error *err)
{
    domain->filtered =
        domain->filtered ||
        (privileges_drop(err) && (sandbox->supervised ? sockets_filter_calls(&sandbox->sockets, err)
                                                      : privileges_filter_calls(true, err)));
    return domain->filtered;
}

void sandbox_remove(struct sandbox *sandbox)
{
    if (!sandbox->view.plan)
        return;
    view_leave(&sandbox->view);
    placeholders_release(&sandbox->view.placeholders);
}
