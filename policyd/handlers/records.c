/* Takes batches of records from an enrolled account's supervisor, for as long as that calls. */
#include "lib/base/io.h"
#include "lib/wire/blob.h"
#include "policyd/account.h"
#include "policyd/handlers/handlers.h"
#include "policyd/login_secrets.h"
#include "policyd/scribe_link.h"

#include <poll.h>

static bool take_batch(struct worker *worker, struct error *err)
{
    struct message message;
    struct arena arena = {0};
    string_list batch = {0};
    struct error fault = {0};

    if (!worker_receive(worker, &message, err))
        return false;
    AUTO_CLOSE int blob = message.fd;
    const char *ticket = message_get_text(&message);
    bool good = message.type == DAEMON_RECORDS && message_complete(&message) &&
                blob_read_list(&batch, &arena, blob, AUDIT_BATCH_LIMIT);
    if (good) {
        string_list handed = login_secrets_find(&arena, worker->peer.uid, ticket);
        account_guard_secrets(worker, &handed);
        scribe_write(&worker->audit, SOURCE_SUPERVISOR, &batch, &fault);
    }
    arena_free(&arena);
    return good ? worker_send_text(worker, DAEMON_DONE, fault.text, err)
                : worker_reject(&message, err);
}

bool records_serve(struct worker *worker, struct message *request, struct error *err)
{
    const char *session = message_get_text(request);

    if (!message_complete(request))
        return worker_reject(request, err);
    scribe_prepare();
    if (!account_adopt(worker, worker->peer.uid, err))
        return false;
    account_name_session(worker, session);
    while (!worker_must_stop(worker)) {
        struct pollfd events[] = {{worker->signals, POLLIN, 0}, {worker->socket, POLLIN, 0}};
        poll(events, COUNT_OF(events), -1);
        if (events[1].revents && !take_batch(worker, err))
            return false;
    }
    return true;
}
