/* Serves one command of an enrolled account, from its policy to its line in the audit log. */
#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/daemon/policy_bundle.h"
#include "lib/daemon/store.h"
#include "lib/wire/blob.h"
#include "policyd/account.h"
#include "policyd/handlers/approval.h"
#include "policyd/handlers/handlers.h"
#include "policyd/login_secrets.h"

#include <errno.h>
#include <poll.h>
#include <sys/wait.h>

enum {
    EVENT_LIMIT = 16,
    LASTING_MS = 10 * 1000,
};

struct command {
    struct worker *worker;
    const char *folder;
    const char *text;
    string_list handed;
    int events;
    long started;
    bool enlisted;
    bool ended;
    bool noted; /* as running */
};

static bool brief(struct worker *worker, struct error *err)
{
    string_list stored = store_versions(&worker->arena);
    AUTO_CLOSE int blob = policy_bundle_write(&worker->arena, &worker->account,
                                              &worker->current->good.documents, &stored);
    struct message message;

    message_start(&message, DAEMON_POLICY);
    message.fd = blob;
    return blob >= 0 ? worker_send(worker, &message, err)
                     : error_set(err, "sbxpolicyd cannot pack the policy: %m");
}

static bool begin(struct command *command, struct message *message, struct error *err)
{
    struct worker *worker = command->worker;
    const char *folder = message_get_text(message);
    const char *ticket = message_get_text(message);

    command->text = blob_read(&worker->arena, message->fd, DAEMON_TEXT_LIMIT, NULL);
    if (!command->text || !message_complete(message))
        return worker_reject(message, err);
    command->folder = arena_strdup(&worker->arena, folder);
    command->handed = login_secrets_find(&worker->arena, worker->peer.uid, ticket);
    command->started = clock_now();
    worker->audit.run = text_draw(&worker->arena, 12);
    return true;
}

static struct record describe(const struct command *command, const char *event)
{
    account_guard_secrets(command->worker, &command->handed);
    struct record record = record_start(&command->worker->audit, event);

    record_text(&record, "directory", command->folder);
    record_text(&record, "text", command->text);
    return record;
}

/* `status` is NULL if the shell did not say how the command ended. */
static void end(struct command *command, const int *status)
{
    command->ended = true;
    approval_revoke(command->worker);
    if (!command->folder)
        return;
    struct record record = describe(command, "command");
    if (!status) {
        record_unknown(&record, "exit");
    } else if (WIFSIGNALED(*status)) {
        record_number(&record, "exit", 128 + WTERMSIG(*status));
        record_number(&record, "signal", WTERMSIG(*status));
    } else {
        record_number(&record, "exit", WEXITSTATUS(*status));
    }
    record_seconds(&record, "duration", clock_now() - command->started);
    record_write(&record);
}

static bool log_event(struct command *command, struct message *message, struct error *err)
{
    static const char *const names[EVENT_KINDS] = {"refused", "outside", "file", "file"};
    uint32_t event = message_get_number(message);
    const char *rule = message_get_text(message);
    const char *path = message_get_text(message);
    const char *grant = message_get_text(message);

    if (!message_complete(message) || event >= EVENT_KINDS || ++command->events > EVENT_LIMIT)
        return worker_reject(message, err);
    account_guard_secrets(command->worker, &command->handed);
    struct record record = event == EVENT_OUTSIDE
                               ? describe(command, names[event])
                               : record_start(&command->worker->audit, names[event]);
    if (event == EVENT_READ || event == EVENT_WRITE)
        record_text(&record, "access", event == EVENT_READ ? "read" : "write");
    record_text(&record, "path", path);
    record_text(&record, "rule", rule);
    record_text(&record, "grant", grant);
    record_write(&record);
    return worker_send_text(command->worker, DAEMON_DONE, "", err);
}

static bool obey(struct command *command, struct error *err)
{
    struct message message;

    if (!worker_receive(command->worker, &message, err))
        return false;
    AUTO_CLOSE int blob = message.fd;
    if (!command->folder)
        return message.type == DAEMON_COMMAND ? begin(command, &message, err)
                                              : worker_reject(&message, err);
    if (message.type == DAEMON_ENLIST && !command->enlisted) {
        command->enlisted = true;
        return limits_serve(command->worker, &message, err);
    }
    if (message.type == DAEMON_EVENT)
        return log_event(command, &message, err);
    if (message.type == DAEMON_ASK && ++command->events <= EVENT_LIMIT) {
        account_guard_secrets(command->worker, &command->handed);
        return approval_serve(command->worker, &message, command->folder, command->text, err);
    }
    int status = (int)message_get_number(&message);
    const char *session = message_get_text(&message);
    if (message.type != DAEMON_EXIT || !message_complete(&message))
        return worker_reject(&message, err);
    account_name_session(command->worker, session);
    end(command, &status);
    return worker_send_text(command->worker, DAEMON_DONE, "", err);
}

/* A login shell or a server may run for days, and should not be missing from the log meanwhile. */
static void note_if_lasting(struct command *command)
{
    if (!command->folder || command->noted || clock_until(command->started + LASTING_MS))
        return;
    struct record record = describe(command, "running");
    record_write(&record);
    command->noted = true;
}

static void attend(struct command *command)
{
    struct worker *worker = command->worker;
    struct error err;

    while (!command->ended) {
        struct pollfd events[] = {{worker->signals, POLLIN, 0}, {worker->socket, POLLIN, 0}};
        int timeout =
            command->folder && !command->noted ? clock_until(command->started + LASTING_MS) : -1;
        if ((poll(events, COUNT_OF(events), timeout) < 0 && errno != EINTR) ||
            (events[0].revents && worker_must_stop(worker)))
            return;
        note_if_lasting(command);
        if (events[1].revents && !obey(command, &err)) {
            worker_refuse(worker->socket, &err);
            return;
        }
    }
}

bool command_serve(struct worker *worker, struct message *request, struct error *err)
{
    struct command command = {.worker = worker};

    if (!message_complete(request))
        return worker_reject(request, err);
    if (!active_policy_is_usable(worker->current, err) ||
        !account_adopt(worker, worker->peer.uid, err) || !brief(worker, err))
        return false;
    attend(&command);
    if (!command.ended)
        end(&command, NULL);
    return true;
}
