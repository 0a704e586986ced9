/*
 * Serves the commands of one line of an enrolled account, one at a time, each from its policy to
 * its record in the audit log. A line is good for a further command only while all that it was
 * briefed on stays the same. So there is one way to get a policy, which leads through the first
 * process.
 */
#include "lib/base/clock.h"
#include "lib/base/digest.h"
#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/daemon/enrolment.h"
#include "lib/daemon/places.h"
#include "lib/daemon/policy_bundle.h"
#include "lib/daemon/store.h"
#include "lib/wire/blob.h"
#include "policyd/account.h"
#include "policyd/handlers/approval.h"
#include "policyd/handlers/handlers.h"
#include "policyd/login_secrets.h"
#include "policyd/scribe_link.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    FACTS_DIGITS = 32,
    LOOK_UP_MS = 900,
    IDLE_LOOK_UP_MS = 10 * 1000,
    EVENT_LIMIT = 16,
};

struct line {
    struct worker *worker;
    char facts[2 * FACTS_DIGITS]; /* from describe_facts, at the briefing */
    struct arena account;         /* holds the worker's, after the first command */
    long looked_up;
    struct timespec files_changed[2];
    bool spoilt;   /* the daemon has another policy, or has gone */
    bool promised; /* the caller may have started a command on our word */
};

struct command {
    struct line *line;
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

/* Sums up what a briefing rests on besides the policy. Each start of the daemon has a new socket.
 */
static const char *describe_facts(struct arena *arena, const struct policy_account *account)
{
    string_list stored = store_versions(arena);
    struct stat socket = {0};
    struct digest digest;

    stat(DAEMON_SOCKET, &socket);
    digest_start(&digest);
    digest_value(&digest, socket.st_ino);
    digest_value(&digest, socket.st_ctim);
    VEC_EACH (entry, &stored)
        digest_text(&digest, *entry);
    digest_text(&digest, account->name);
    digest_text(&digest, account->home);
    VEC_EACH (group, &account->groups)
        digest_text(&digest, *group);
    return digest_name(&digest, arena, FACTS_DIGITS);
}

/*
 * A lookup through the name service costs more than all the rest of a command. A change of the
 * local files counts at once, and a directory's within a second, or ten while no command comes.
 */
static bool look_up_account(struct line *line, bool for_command)
{
    struct worker *worker = line->worker;
    struct error ignored; /* the caller's next line meets the same fault, and reports it */
    struct stat files[2] = {0};

    stat("/etc/passwd", &files[0]);
    stat("/etc/group", &files[1]);
    const struct timespec changed[] = {files[0].st_ctim, files[1].st_ctim};
    arena_free(&worker->arena);
    if (clock_until(line->looked_up + (for_command ? LOOK_UP_MS : IDLE_LOOK_UP_MS)) &&
        !memcmp(changed, line->files_changed, sizeof(changed))) {
        worker->audit = (struct audit){
            .write = worker->audit.write, .account = worker->account.name, .uid = worker->peer.uid};
        return true;
    }
    line->looked_up = clock_now();
    memcpy(line->files_changed, changed, sizeof(changed));
    bool found = account_adopt(worker, worker->peer.uid, &ignored);
    arena_free(&line->account);
    arena_adopt(&line->account, &worker->arena);
    return found;
}

static bool is_as_briefed(struct line *line, bool for_command)
{
    struct worker *worker = line->worker;
    enum enrolment enrolment = enrolment_of(worker->peer.uid);
    struct error ignored; /* likewise */

    return !line->spoilt && enrolment != ENROLMENT_NONE &&
           (enrolment != ENROLMENT_KEEP_SHELL) == worker->account.login &&
           !enrolment_is_suspended(worker->peer.uid) && !active_policy_refresh(worker->current) &&
           active_policy_is_usable(worker->current, &ignored) &&
           look_up_account(line, for_command) &&
           !strcmp(line->facts, describe_facts(&worker->arena, &worker->account));
}

static bool brief(struct line *line, struct error *err)
{
    struct worker *worker = line->worker;

    snprintf(line->facts, sizeof(line->facts), "%s",
             describe_facts(&worker->arena, &worker->account));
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
    bool has_ids = !message_complete(message);
    const char *step = has_ids ? message_get_text(message) : "";
    const char *login = has_ids ? message_get_text(message) : "";

    command->text = blob_read(&worker->arena, message->fd, DAEMON_TEXT_LIMIT, NULL);
    if (!command->text || !message_complete(message))
        return worker_reject(message, err);
    command->folder = arena_strdup(&worker->arena, folder);
    command->handed = login_secrets_find(&worker->arena, worker->peer.uid, ticket);
    command->started = clock_now();
    worker->audit.run =
        audit_id(&worker->arena, step) ?: text_draw(&worker->arena, AUDIT_ID_DIGITS);
    worker->audit.login = audit_id(&worker->arena, login);
    scribe_prepare();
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
    command->line->promised = false;
    approval_revoke(command->worker);
    if (!command->folder)
        return;
    struct record record = describe(command, "command");
    record_ending(&record, status, clock_now() - command->started);
    record_write(&record);
}

static bool log_event(struct command *command, struct message *message, struct error *err)
{
    static const char *const names[EVENT_KINDS] = {"refused", "outside"};
    uint32_t event = message_get_number(message);
    const char *rule = message_get_text(message);

    if (!message_complete(message) || event >= EVENT_KINDS || ++command->events > EVENT_LIMIT)
        return worker_reject(message, err);
    account_guard_secrets(command->worker, &command->handed);
    struct record record = event == EVENT_OUTSIDE
                               ? describe(command, names[event])
                               : record_start(&command->worker->audit, names[event]);
    record_text(&record, "rule", rule);
    record_write(&record);
    return worker_send_text(command->worker, DAEMON_DONE, "", err);
}

static bool answer_again(struct command *command, struct message *message, struct error *err)
{
    struct line *line = command->line;
    bool follows = message_get_number(message);

    if (!message_complete(message))
        return worker_reject(message, err);
    line->spoilt = !is_as_briefed(line, follows);
    line->promised = follows && !line->spoilt;
    return line->spoilt || worker_send_text(command->worker, DAEMON_DONE, "", err);
}

static bool join(struct command *command, struct message *message, struct error *err)
{
    const char *session = message_get_text(message);

    if (!message_complete(message))
        return worker_reject(message, err);
    account_name_session(command->worker, session);
    return approval_pass_on(command->worker, err) &&
           worker_send_text(command->worker, DAEMON_DONE, "", err);
}

static bool handle(struct command *command, struct error *err)
{
    struct message message;

    if (!worker_receive(command->worker, &message, err))
        return false;
    AUTO_CLOSE int blob = message.fd;
    if (!command->folder && message.type == DAEMON_AGAIN)
        return answer_again(command, &message, err);
    /* For a write, which can come at any time during a command that is on another line. */
    if (!command->folder && message.type == DAEMON_ASK && ++command->events == 1) {
        account_guard_secrets(command->worker, &command->handed);
        return approval_serve(command->worker, &message, NULL, NULL, err);
    }
    if (!command->folder)
        return message.type == DAEMON_COMMAND && command->line->promised
                   ? begin(command, &message, err)
                   : worker_reject(&message, err);
    if (message.type == DAEMON_JOINED && ++command->events <= EVENT_LIMIT)
        return join(command, &message, err);
    if (message.type == DAEMON_MOVE && ++command->events <= EVENT_LIMIT)
        return limits_move(command->worker, &message, err);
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
    if (!command->folder || command->noted || clock_until(command->started + AUDIT_LASTING_MS))
        return;
    struct record record = describe(command, "running");
    record_write(&record);
    command->noted = true;
}

/* Returns whether the line is good for another command. */
static bool attend(struct command *command)
{
    struct worker *worker = command->worker;
    struct line *line = command->line;
    struct error err;

    while (!command->ended) {
        struct pollfd events[] = {{worker->signals, POLLIN, 0}, {worker->socket, POLLIN, 0}};
        int timeout = command->folder && !command->noted
                          ? clock_until(command->started + AUDIT_LASTING_MS)
                          : -1;
        if ((line->spoilt && !line->promised) ||
            (poll(events, COUNT_OF(events), timeout) < 0 && errno != EINTR) ||
            (events[0].revents && worker_must_stop(worker)))
            return false;
        line->spoilt |= events[0].revents != 0;
        note_if_lasting(command);
        if (events[1].revents && !handle(command, &err)) {
            worker_refuse(worker->socket, &err);
            return false;
        }
    }
    return true;
}

bool command_serve(struct worker *worker, struct message *request, struct error *err)
{
    struct line line = {.worker = worker, .promised = true};
    struct command command;

    if (!message_complete(request))
        return worker_reject(request, err);
    if (enrolment_is_suspended(worker->peer.uid))
        return error_refuse(err, ENROLMENT_SUSPENDED);
    /* The daemon sends the same signal when the policy has changed. */
    prctl(PR_SET_PDEATHSIG, SIGHUP);
    if (!active_policy_is_usable(worker->current, err) ||
        !account_adopt(worker, worker->peer.uid, err) || !brief(&line, err))
        return false;
    do
        command = (struct command){.line = &line, .worker = worker};
    while (attend(&command));
    if (!command.ended)
        end(&command, NULL);
    arena_free(&line.account);
    return true;
}
