#include "proxy/dialled.h"

#include "lib/policy/address_sockets.h"
#include "proxy/failure.h"
#include "proxy/memory.h"

#include <stdlib.h>

struct dialled {
    LIST_ENTRY(dialled) siblings;
    struct stream *stream;
    struct host_target target;
    bool is_direct;
};

static void forget(void *data)
{
    struct dialled *dialled = data;

    LIST_REMOVE(dialled, siblings);
    free(dialled);
}

void dialled_add(struct proxy *proxy, struct stream *stream, const struct host_target *target,
                 bool is_direct)
{
    struct dialled *dialled = memory_new(sizeof(*dialled));

    *dialled = (struct dialled){.stream = stream, .target = *target, .is_direct = is_direct};
    LIST_INSERT_HEAD(&proxy->dialled, dialled, siblings);
    stream_when_freed(stream, forget, dialled);
}

static struct host_verdict judge(const struct host_rules *rules, const struct dialled *dialled,
                                 const address_list *own)
{
    struct in6_addr address;

    if (dialled->is_direct && stream_peer(dialled->stream, &address))
        return host_rules_judge_address(rules, &dialled->target, &address, own);
    return host_rules_judge(rules, &dialled->target);
}

void dialled_review(struct proxy *proxy, const struct host_rules *before)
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
        struct host_verdict verdict = judge(&proxy->rules, dialled, &own);
        if (verdict.outcome == HOST_ALLOWED || judge(before, dialled, &own).outcome != HOST_ALLOWED)
            continue;
        failure_refuse(&failure, proxy, &dialled->target, &verdict);
        stream_sever(dialled->stream);
    }
    arena_free(&arena);
}
