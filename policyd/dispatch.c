#include "policyd/dispatch.h"

#include "policyd/handlers/handlers.h"

#include <unistd.h>

/* The first process has read the files just now, before it forked. */
static bool state_serve(struct worker *worker, struct message *request, struct error *err)
{
    if (!message_complete(request))
        return worker_reject(request, err);
    message_start(request, DAEMON_STATE);
    message_put_text(request, SBXSH_VERSION);
    message_put_number(request, worker->current->good.whole && !worker->current->in_doubt);
    message_put_text(request, worker->current->refused.fault.text);
    return worker_send(worker, request, err);
}

/* All that root will do for a caller. */
static const struct request {
    enum daemon_message type;
    enum {
        ANYONE,
        ENROLLED,
        ROOT
    } open_to;
    bool (*serve)(struct worker *worker, struct message *request, struct error *err);
} requests[] = {
    {DAEMON_STATUS, ANYONE, state_serve},       {DAEMON_RELOAD, ROOT, state_serve},
    {DAEMON_OPEN, ENROLLED, command_serve},     {DAEMON_OPEN_PROXY, ENROLLED, session_serve},
    {DAEMON_LOGIN, ROOT, login_serve},          {DAEMON_MAY_FORWARD, ROOT, login_judge_forwarding},
    {DAEMON_HOLD_OPENS, ENROLLED, opens_serve}, {DAEMON_OPEN_RECORDS, ENROLLED, records_serve},
};

static bool dispatch(struct worker *worker, struct message *message, struct error *err)
{
    uint32_t version = message_get_number(message);

    if (version < DAEMON_FIRST_VERSION || version > DAEMON_VERSION)
        return error_set(err,
                         "sbxpolicyd " SBXSH_VERSION " speaks protocol %d, not %u; ask an admin to "
                         "restart it (systemctl restart sbxpolicyd)",
                         DAEMON_VERSION, version);
    for (const struct request *each = requests; each < requests + COUNT_OF(requests); each++) {
        if (each->type != message->type || message->fd >= 0)
            continue;
        if (each->open_to == ROOT && worker->peer.uid != 0)
            return error_refuse(err, "only root may ask sbxpolicyd for this");
        if (each->open_to == ENROLLED && !worker->enrolled)
            return error_refuse(err, "this account is not enrolled");
        return each->serve(worker, message, err);
    }
    return worker_reject(message, err);
}

void dispatch_run(struct worker *worker)
{
    const struct timeval patience = {.tv_sec = DAEMON_PATIENCE_SECONDS};
    struct message message;
    struct error err;

    if (setsockopt(worker->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) < 0 ||
        setsockopt(worker->socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) < 0)
        _exit(EXIT_FAULT);
    if (!worker_check_outside(worker->socket, &err) || !worker_receive(worker, &message, &err) ||
        !dispatch(worker, &message, &err))
        worker_refuse(worker->socket, &err);
    _exit(0);
}
