#include "proxy/net/dial.h"

#include "proxy/control/loans.h"
#include "proxy/memory.h"
#include "proxy/net/connect.h"
#include "proxy/net/connection_table.h"
#include "proxy/net/socket_address.h"
#include "proxy/rewrite/rewrite.h"
#include "proxy/upstream/handshake.h"

#include <stdlib.h>

struct dial {
    struct proxy *proxy;
    struct host_target target;
    bool plain;
    const struct parent *parent; /* or NULL */
    const char *approval;        /* what let it go to an unlisted host; or NULL */
    string_list loans;           /* the hosts of --allow-host that its client has */
    bool audited;
    address_list own; /* this machine's, once an address has been judged */
    struct arena arena;
    dial_done *done;
    void *owner;
};

/* They hold until the next event. */
static struct host_rules rules_for(struct dial *dial)
{
    return loans_narrow(host_rules_approving(&dial->proxy->rules, dial->approval), &dial->loans,
                        &dial->arena);
}

static void audit_once(struct dial *dial, const struct host_rules *rules,
                       const struct host_verdict *verdict)
{
    if (dial->audited)
        return;
    audit_verdict(&dial->proxy->audit, rules, &dial->target, verdict);
    if (host_rules_only_let_through(rules, &dial->target))
        approvals_note_let_through(dial->proxy, &dial->target);
    dial->audited = true;
}

static void screen_addresses(void *data, address_list *addresses, struct failure *failure)
{
    struct dial *dial = data;
    struct proxy *proxy = dial->proxy;
    struct host_rules rules = rules_for(dial);
    struct host_verdict refusal = {0};
    const char *objection = NULL;
    size_t kept = 0;

    if (!dial->own.count && !socket_address_list_own(&dial->own, &dial->arena)) {
        failure_set(failure, FAILURE_CONNECT, "cannot list this machine's addresses: %m");
        addresses->count = 0;
        return;
    }
    VEC_EACH (address, addresses) {
        struct host_verdict verdict =
            host_rules_judge_address(&rules, &dial->target, address, &dial->own);
        const char *reason =
            verdict.outcome == HOST_ALLOWED
                ? rewrite_objects_to_address(proxy, &dial->target, address, &dial->arena)
                : NULL;
        if (verdict.outcome == HOST_ALLOWED && !reason) {
            audit_once(dial, &rules, &verdict);
            addresses->items[kept++] = *address;
        } else if (address == addresses->items) {
            refusal = verdict;
            objection = reason;
        }
    }
    addresses->count = kept;
    if (!kept && objection)
        failure_refuse_because(failure, proxy, &dial->target, objection);
    else if (!kept)
        failure_refuse(failure, proxy, &dial->target, &refusal);
}

/* The rules may have changed while it was connecting. */
static bool is_still_allowed(struct dial *dial, const struct stream *stream,
                             const struct host_verdict *verdict, struct failure *refusal)
{
    struct in6_addr address = dial->target.address;
    address_list reached = {.items = &address, .count = 1};

    if (verdict->outcome != HOST_ALLOWED) {
        failure_refuse(refusal, dial->proxy, &dial->target, verdict);
        return false;
    }
    /* A stream that has lost its peer can send nothing. */
    if (dial->parent ? dial->target.is_address : stream_peer(stream, &address))
        screen_addresses(dial, &reached, refusal);
    return reached.count > 0;
}

static void finish(void *data, struct stream *stream, const struct failure *failure)
{
    struct dial *dial = data;
    struct host_rules rules = rules_for(dial);
    struct host_verdict verdict = host_rules_judge(&rules, &dial->target);
    struct failure refusal;

    if (stream && !is_still_allowed(dial, stream, &verdict, &refusal)) {
        stream_free(stream);
        stream = NULL;
        failure = &refusal;
    }
    /* A name that did not resolve has left the sandbox all the same. */
    if (!stream && failure->kind == FAILURE_LOOKUP)
        audit_once(dial, &rules, &verdict);
    if (stream)
        connection_table_add(dial->proxy, stream, &dial->target, !dial->parent,
                             dial->approval != NULL);
    dial->done(dial->owner, stream, failure);
    arena_free(&dial->arena);
    free(dial);
}

static void on_parent_connected(void *data, struct stream *stream, const struct failure *failure)
{
    struct dial *dial = data;
    struct failure told;

    if (stream) {
        upstream_shake_hands(dial->proxy, dial->parent, stream, &dial->target, dial->plain, finish,
                             dial);
        return;
    }
    upstream_fail(
        &told, dial->proxy, &dial->target,
        arena_printf(&dial->arena, "%s is out of reach: %s", dial->parent->name, failure->text));
    finish(dial, NULL, &told);
}

/* The parent resolves a name, so only an address that was asked for as such can be judged. */
static void ask_parent(struct dial *dial, const struct host_rules *rules,
                       const struct host_verdict *verdict)
{
    struct in6_addr address = dial->target.address;
    address_list asked = {.items = &address, .count = 1};
    struct failure failure;

    if (dial->target.is_address)
        screen_addresses(dial, &asked, &failure);
    if (!asked.count) {
        finish(dial, NULL, &failure);
        return;
    }
    audit_once(dial, rules, verdict);
    connect_start(dial->proxy, &dial->parent->peer, NULL, on_parent_connected, dial);
}

static void proceed(struct dial *dial)
{
    struct host_rules rules = rules_for(dial);
    struct host_verdict verdict = host_rules_judge(&rules, &dial->target);
    struct failure failure;

    if (verdict.outcome != HOST_ALLOWED) {
        failure_refuse(&failure, dial->proxy, &dial->target, &verdict);
        finish(dial, NULL, &failure);
    } else if (dial->parent) {
        ask_parent(dial, &rules, &verdict);
    } else {
        connect_start(dial->proxy, &dial->target, screen_addresses, finish, dial);
    }
}

static void on_answer(void *data, const struct approvals_answer *answer)
{
    struct dial *dial = data;
    struct failure failure;

    if (answer->outcome == APPROVALS_APPROVED)
        dial->approval = arena_strdup(&dial->arena, answer->text);
    if (answer->outcome != APPROVALS_REFUSED) {
        proceed(dial);
        return;
    }
    failure_refuse_because(
        &failure, dial->proxy, &dial->target,
        arena_printf(&dial->arena, "not in network.allowedDomains, and %s", answer->text));
    failure.kind = FAILURE_UNLISTED;
    finish(dial, NULL, &failure);
}

static void on_loans(void *data, const string_list *held)
{
    struct dial *dial = data;

    dial->loans = string_list_copy(&dial->arena, held);
    if (approvals_is_due(dial->proxy, &dial->target))
        approvals_start(dial->proxy, &dial->target, on_answer, dial);
    else
        proceed(dial);
}

static void begin(evutil_socket_t fd, short what, void *data)
{
    struct dial *dial = data;

    (void)fd;
    (void)what;
    if (dial->proxy->rules.lends)
        loans_ask(dial->proxy, dial->target.client_port, on_loans, dial);
    else
        on_loans(dial, &(string_list){0});
}

static void start(struct proxy *proxy, const struct host_target *target, bool plain,
                  dial_done *done, void *owner)
{
    struct dial *dial = memory_new(sizeof(*dial));

    *dial = (struct dial){.proxy = proxy,
                          .target = *target,
                          .plain = plain,
                          .parent = upstream_choose(proxy, target, plain),
                          .done = done,
                          .owner = owner};
    if (event_base_once(proxy->events, -1, EV_TIMEOUT, begin, dial, NULL) != 0)
        memory_exhausted();
}

void dial_start(struct proxy *proxy, const struct host_target *target, dial_done *done, void *owner)
{
    start(proxy, target, false, done, owner);
}

void dial_start_plain(struct proxy *proxy, const struct host_target *target, dial_done *done,
                      void *owner)
{
    start(proxy, target, true, done, owner);
}

bool dial_forwards(const struct proxy *proxy, const struct host_target *target,
                   const char **authorization)
{
    const struct parent *parent = upstream_choose(proxy, target, true);

    *authorization = parent ? parent->authorization : NULL;
    return parent != NULL;
}
