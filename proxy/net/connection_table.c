#include "proxy/net/connection_table.h"

#include "lib/base/clock.h"
#include "lib/host/address_sockets.h"
#include "proxy/failure.h"
#include "proxy/memory.h"
#include "proxy/rewrite/rewrite.h"
#include "proxy/tunnel/obstacle.h"

#include <stdlib.h>

enum {
    FTP_PORT = 21,
    /* A connection that stays open is on record after so many more bytes out, or any in that time.
     */
    TRAFFIC_BYTES = 1000 * 1000,
    TRAFFIC_MS = 60 * 1000,
    TRAFFIC_LOOK_SECONDS = 2,
};

struct dialled {
    LIST_ENTRY(dialled) siblings;
    struct stream *stream;
    struct host_target target;
    struct proxy *proxy;
    struct audit_traffic reported;
    long reported_at;
    bool is_direct;
    bool is_approved;
    enum rewrite_need
        need; /* what it was opened for; with less than now, it may be carried unread */
    unsigned trust_changes; /* when it was opened, and so by which roots it may be verified */
};

static void report(struct dialled *dialled, bool has_ended)
{
    dialled->reported.sent = dialled->stream->sent;
    dialled->reported.received = dialled->stream->received;
    dialled->reported_at = clock_now();
    audit_traffic(&dialled->proxy->audit, &dialled->target, &dialled->reported, has_ended);
}

static void on_traffic_due(evutil_socket_t fd, short what, void *data)
{
    const struct proxy *proxy = data;
    struct dialled *dialled;

    (void)fd;
    (void)what;
    LIST_FOREACH(dialled, &proxy->dialled, siblings)
    {
        uint64_t sent = dialled->stream->sent - dialled->reported.sent;
        bool has_moved = sent || dialled->stream->received != dialled->reported.received;
        if (sent >= TRAFFIC_BYTES || (has_moved && !clock_until(dialled->reported_at + TRAFFIC_MS)))
            report(dialled, false);
    }
}

static void forget(void *data)
{
    struct dialled *dialled = data;
    struct proxy *proxy = dialled->proxy;

    report(dialled, true);
    LIST_REMOVE(dialled, siblings);
    free(dialled);
    /* The timer would keep the proxy from ending. */
    if (LIST_EMPTY(&proxy->dialled)) {
        event_free(proxy->traffic_due);
        proxy->traffic_due = NULL;
    }
}

static enum rewrite_need need_of(const struct proxy *proxy, const struct host_target *target)
{
    enum rewrite_need need = rewrite_need_of(proxy, target);

    return need == REWRITE_WANTED && intercept_obstacle(proxy, target) ? REWRITE_NEEDLESS : need;
}

void connection_table_add(struct proxy *proxy, struct stream *stream,
                          const struct host_target *target, bool is_direct, bool is_approved)
{
    struct dialled *dialled = memory_new(sizeof(*dialled));

    *dialled =
        (struct dialled){.stream = stream,
                         .target = *target,
                         .proxy = proxy,
                         .reported.client = audit_client_of(&proxy->audit, target->client_port),
                         .reported_at = clock_now(),
                         .is_direct = is_direct,
                         .is_approved = is_approved,
                         .need = need_of(proxy, target),
                         .trust_changes = proxy->trust_changes};
    if (!proxy->traffic_due) {
        proxy->traffic_due =
            memory_require(event_new(proxy->events, -1, EV_PERSIST, on_traffic_due, proxy));
        event_add(proxy->traffic_due, &(struct timeval){.tv_sec = TRAFFIC_LOOK_SECONDS});
    }
    LIST_INSERT_HEAD(&proxy->dialled, dialled, siblings);
    stream_when_freed(stream, forget, dialled);
}

void connection_table_abandon(const struct proxy *proxy)
{
    struct dialled *dialled;

    LIST_FOREACH(dialled, &proxy->dialled, siblings)
    {
        report(dialled, true);
    }
}

void connection_table_name_ftp_server(const struct proxy *proxy, struct host_target *target)
{
    const struct dialled *dialled;
    struct in6_addr address;
    uint16_t port = target->port;

    if (!target->is_address || host_rules_judge(&proxy->rules, target).outcome != HOST_UNLISTED)
        return;
    LIST_FOREACH(dialled, &proxy->dialled, siblings)
    {
        if (dialled->target.port == FTP_PORT && dialled->is_direct &&
            stream_peer(dialled->stream, &address) &&
            IN6_ARE_ADDR_EQUAL(&address, &target->address)) {
            *target = dialled->target;
            target->port = port;
            return;
        }
    }
}

static struct host_verdict judge(const struct host_rules *rules, const struct dialled *dialled,
                                 const address_list *own)
{
    struct in6_addr address;

    if (dialled->is_direct && stream_peer(dialled->stream, &address))
        return host_rules_judge_address(rules, &dialled->target, &address, own);
    return host_rules_judge(rules, &dialled->target);
}

/* The dial let no such address pass, so an objection to it is new. */
static const char *find_objection(const struct proxy *proxy, const struct dialled *dialled,
                                  struct arena *arena)
{
    struct in6_addr address;

    if (!dialled->is_direct || !stream_peer(dialled->stream, &address))
        return NULL;
    return rewrite_objects_to_address(proxy, &dialled->target, &address, arena);
}

void connection_table_end_approved(struct proxy *proxy, const struct host_target *target)
{
    struct dialled *dialled;
    struct failure failure;

    LIST_FOREACH(dialled, &proxy->dialled, siblings)
    {
        if (!dialled->is_approved || !host_target_equal(&dialled->target, target) ||
            host_rules_judge(&proxy->rules, target).outcome == HOST_ALLOWED)
            continue;
        failure_refuse_because(&failure, proxy, target,
                               HOST_UNLISTED_REASON ", and its approval has run out");
        stream_sever(dialled->stream);
    }
}

/* Returns NULL, or why a new connection would be handled in a way that this one cannot be. */
static const char *find_change(const struct proxy *proxy, struct dialled *dialled)
{
    enum rewrite_need before = dialled->need;
    bool has_old_trust = dialled->trust_changes != proxy->trust_changes;

    dialled->need = need_of(proxy, &dialled->target);
    dialled->trust_changes = proxy->trust_changes;
    if (dialled->need > before && dialled->need == REWRITE_REQUIRED &&
        !proxy->policy.git_pushes.count)
        return "network.requests now applies to it; connect again";
    if (dialled->need > before)
        return "its requests must now be read; connect again";
    return has_old_trust && dialled->need != REWRITE_NEEDLESS
               ? "network.tlsTerminate has changed; connect again"
               : NULL;
}

void connection_table_review(struct proxy *proxy, const struct host_rules *before)
{
    struct arena arena = {0};
    address_list own = {0};
    struct dialled *dialled;
    struct failure failure;

    if (LIST_EMPTY(&proxy->dialled))
        return;
    /* Without these, every other reason for a refusal still counts. */
    socket_address_list_own(&own, &arena);
    LIST_FOREACH(dialled, &proxy->dialled, siblings)
    {
        const char *approval = dialled->is_approved ? "" : NULL;
        struct host_rules old = host_rules_approving(before, approval);
        struct host_rules rules = host_rules_approving(&proxy->rules, approval);
        struct host_verdict verdict = judge(&rules, dialled, &own);
        const char *objection = find_objection(proxy, dialled, &arena);
        const char *change = find_change(proxy, dialled);
        if (verdict.outcome != HOST_ALLOWED && judge(&old, dialled, &own).outcome == HOST_ALLOWED)
            failure_refuse(&failure, proxy, &dialled->target, &verdict);
        else if (objection || change)
            failure_refuse_because(&failure, proxy, &dialled->target, objection ?: change);
        else
            continue;
        stream_sever(dialled->stream);
    }
    arena_free(&arena);
}
