#include "lib/approval/pending_approval.h"

#include "lib/approval/program.h"
#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/no_linger.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/wire/blob.h"
#include "lib/wire/message.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    ID_DIGITS = 8,
    QUIET_MS = 1000,  /* nobody is told to wait for a program that answers within this */
    CALLER_MS = 5000, /* for sbxctl to say what it wants */
    BACKLOG = 16,
};

struct sitting {
    struct pending_approval *pending_approval;
    const char *json;
    int slot; /* holds the lock on it */
    int door;
    struct sockaddr_un address;
    struct approver approver;
    long deadline;
    long tell_at; /* 0 once the asker has been told to wait */
    struct approval_verdict verdict;
    VEC(uid_t) strangers;
};

static void conclude(struct sitting *sitting, enum approval_scope scope, const char *outcome,
                     const char *by, const char *what)
{
    const struct pending_approval *pending_approval = sitting->pending_approval;

    sitting->verdict = (struct approval_verdict){
        scope, outcome, by,
        arena_printf(pending_approval->arena, "request %s %s", pending_approval->request.id, what)};
    if (pending_approval->record)
        pending_approval->record(pending_approval, &sitting->verdict);
}

static void decide(struct sitting *sitting, enum approval_scope scope, const char *by)
{
    const char *outcome = scope == APPROVAL_NONE ? "denied" : "approved";

    conclude(sitting, scope, outcome, by,
             arena_printf(sitting->pending_approval->arena, "was %s by %s", outcome, by));
}

static void fail(struct sitting *sitting, const struct error *err)
{
    conclude(sitting, APPROVAL_NONE, "failed", NULL,
             arena_printf(sitting->pending_approval->arena, "failed: %s", err->text));
}

/* A slot is a lock on one byte, so a holder that is killed leaves nothing that counts. */
static bool open_door(struct sitting *sitting, struct error *err)
{
    const struct pending_approval *pending_approval = sitting->pending_approval;
    const char *stem = arena_printf(pending_approval->arena, "%s/%u", pending_approval->folder,
                                    pending_approval->request.uid);
    struct flock slot = {.l_type = F_WRLCK, .l_len = 1};
    struct sockaddr_un *address = &sitting->address;

    sitting->slot = open(stem, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (sitting->slot < 0)
        return error_set(err, "cannot open %s: %m", stem);
    while (fcntl(sitting->slot, F_OFD_SETLK, &slot) < 0)
        if (++slot.l_start == APPROVAL_ACCOUNT_LIMIT)
            return error_set(err, "%d others of this account wait already; see sbxctl pending",
                             APPROVAL_ACCOUNT_LIMIT);
    snprintf(address->sun_path, sizeof(address->sun_path), "%s.%d", stem, (int)slot.l_start);
    unlink(address->sun_path);
    sitting->door = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return (sitting->door >= 0 &&
            bind(sitting->door, (const struct sockaddr *)address, sizeof(*address)) == 0 &&
            chmod(address->sun_path, 0666) == 0 && listen(sitting->door, BACKLOG) == 0) ||
           error_set(err, "cannot listen at %s: %m", address->sun_path);
}

static void tell_to_wait(struct sitting *sitting)
{
    const struct pending_approval *pending_approval = sitting->pending_approval;
    const char *line = arena_printf(
        pending_approval->arena, "waiting up to %ld s for approval %s; %s, run: sbxctl approve %s",
        pending_approval->seconds,
        approval_request_wish(&pending_approval->request, pending_approval->arena),
        pending_approval->who, pending_approval->request.id);

    sitting->tell_at = 0;
    if (pending_approval->asker < 0)
        log_line("%s", line);
    else
        message_post(pending_approval->asker, APPROVAL_WAITING, line);
}

static bool blame_program(const struct sitting *sitting, struct error *err)
{
    const struct pending_approval *pending_approval = sitting->pending_approval;

    return error_set(err, "the approver %s (%s): %s", pending_approval->program,
                     pending_approval->program_source, err->text);
}

static bool start_program(struct sitting *sitting, struct error *err)
{
    const struct pending_approval *pending_approval = sitting->pending_approval;
    const char *program = pending_approval->program;

    sitting->tell_at = clock_now() + (program ? QUIET_MS : 0);
    return !program ||
           approver_start(&sitting->approver, pending_approval->arena, program,
                          pending_approval->home, sitting->json, err) ||
           blame_program(sitting, err);
}

static bool hear_program(struct sitting *sitting, struct error *err)
{
    const struct pending_approval *pending_approval = sitting->pending_approval;
    const char *program = pending_approval->program;
    enum approver_word word;

    if (!approver_hear(&sitting->approver, &word, err))
        return blame_program(sitting, err);
    if (word == APPROVER_ALLOW_SESSION && pending_approval->request.hosts.count)
        decide(sitting, APPROVAL_SESSION, program);
    else if (word != APPROVER_ASK)
        decide(sitting, word == APPROVER_DENY ? APPROVAL_NONE : APPROVAL_ONCE, program);
    else if (sitting->tell_at)
        tell_to_wait(sitting);
    return true;
}

static bool take_answer(struct sitting *sitting, struct message *message, const char *by,
                        struct error *err)
{
    const struct pending_approval *pending_approval = sitting->pending_approval;
    uint32_t scope = message_get_number(message);

    if (message->type != APPROVAL_ANSWER || !message_complete(message) || scope >= APPROVAL_SCOPES)
        return error_set(err, "that is no answer");
    if (scope > APPROVAL_ONCE && !pending_approval->request.hosts.count)
        return error_set(err, "a command can be approved only once; for more, change the rule: %s",
                         pending_approval->request.reason);
    if (scope == APPROVAL_ALWAYS && !pending_approval->saved)
        return error_set(err, "no file of yours may add a host for this command; use --session");
    if (scope == APPROVAL_ALWAYS &&
        !approval_save(&pending_approval->request, pending_approval->arena, pending_approval->saved,
                       path_join(pending_approval->arena, pending_approval->folder, "saving"), by,
                       pending_approval->check_saved, err))
        return false;
    decide(sitting, scope, by);
    return true;
}

/* Once, so that calling again and again does not push older lines out of the log. */
static void note_stranger(struct sitting *sitting, uid_t uid, const struct error *err)
{
    const struct pending_approval *pending_approval = sitting->pending_approval;

    VEC_EACH (known, &sitting->strangers)
        if (*known == uid)
            return;
    VEC_PUSH(pending_approval->arena, &sitting->strangers, uid);
    if (pending_approval->record_stranger)
        pending_approval->record_stranger(pending_approval, uid, err);
}

/* Only one who may answer is told anything, or waited for. */
static void hear_caller(struct sitting *sitting)
{
    const struct pending_approval *pending_approval = sitting->pending_approval;
    AUTO_HANG_UP int caller = accept4(sitting->door, NULL, NULL, SOCK_CLOEXEC);
    struct ucred peer;
    struct message message;
    struct error err;

    if (getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) < 0)
        return;
    const char *by = pending_approval->admit(pending_approval, caller, &peer, &err);
    if (!by) {
        note_stranger(sitting, peer.uid, &err);
        message_post_error(caller, APPROVAL_FAILED, &err);
        return;
    }
    AUTO_CLOSE int blob = blob_make(sitting->json, strlen(sitting->json));
    message_start(&message, APPROVAL_REQUEST);
    message.fd = blob;
    if (!message_send(caller, &message, MSG_DONTWAIT) ||
        poll(&(struct pollfd){caller, POLLIN, 0}, 1,
             MIN(CALLER_MS, clock_until(sitting->deadline))) != 1 ||
        !message_receive(caller, &message, MSG_DONTWAIT))
        return;
    io_close(&message.fd);
    if (!take_answer(sitting, &message, by, &err))
        message_post_error(caller, APPROVAL_FAILED, &err);
    else if (sitting->verdict.scope == APPROVAL_ALWAYS)
        message_post(caller, APPROVAL_TAKEN,
                     arena_printf(pending_approval->arena, "%s, and saved in %s",
                                  sitting->verdict.text, pending_approval->saved));
    else
        message_post(caller, APPROVAL_TAKEN, sitting->verdict.text);
}

static bool await_verdict(struct sitting *sitting, struct error *err)
{
    const struct pending_approval *pending_approval = sitting->pending_approval;
    long seconds = pending_approval->seconds;

    sitting->deadline = clock_now() + seconds * 1000;
    while (!sitting->verdict.outcome) {
        struct pollfd events[] = {{pending_approval->asker, POLLRDHUP, 0},
                                  {sitting->approver.ended, POLLIN, 0},
                                  {sitting->door, POLLIN, 0}};
        if (sitting->tell_at && !clock_until(sitting->tell_at))
            tell_to_wait(sitting);
        if (poll(events, COUNT_OF(events), clock_until(sitting->tell_at ?: sitting->deadline)) <
                0 &&
            errno != EINTR)
            return error_set(err, "cannot wait for an answer: %m");
        if (events[0].revents)
            conclude(sitting, APPROVAL_NONE, "withdrawn", NULL, "was withdrawn");
        else if (!clock_until(sitting->deadline))
            conclude(sitting, APPROVAL_NONE, "timeout", NULL,
                     arena_printf(pending_approval->arena,
                                  "got no answer in %ld s (approvalTimeout)", seconds));
        else if (events[1].revents && !hear_program(sitting, err))
            return false;
        else if (!events[1].revents && events[2].revents)
            hear_caller(sitting);
    }
    return true;
}

/* An approver must be able to see all of what would run. */
static bool check_size(const struct approval_request *request, struct error *err)
{
    return !request->command || strlen(request->command) <= APPROVAL_TEXT_LIMIT ||
           error_set(err, "the command is longer than %d bytes", APPROVAL_TEXT_LIMIT);
}

struct approval_verdict pending_approval_hold(struct pending_approval *pending_approval)
{
    struct sitting sitting = {.pending_approval = pending_approval,
                              .slot = -1,
                              .door = -1,
                              .address.sun_family = AF_UNIX,
                              .approver = {.ended = -1, .output = -1}};
    struct error err;

    pending_approval->request.id = text_draw(pending_approval->arena, ID_DIGITS);
    sitting.json = approval_request_json(&pending_approval->request, pending_approval->arena,
                                         pending_approval->seconds);
    if (pending_approval->record)
        pending_approval->record(pending_approval, NULL);
    if (!check_size(&pending_approval->request, &err) || !open_door(&sitting, &err) ||
        !start_program(&sitting, &err) || !await_verdict(&sitting, &err))
        fail(&sitting, &err);
    approver_stop(&sitting.approver);
    if (sitting.door >= 0)
        unlink(sitting.address.sun_path);
    no_linger_close(&sitting.door);
    io_close(&sitting.slot);
    return sitting.verdict;
}

bool pending_approval_announce(int asker, enum approval_scope scope, const char *text)
{
    struct message message;

    message_start(&message, APPROVAL_VERDICT);
    message_put_number(&message, scope);
    message_put_text(&message, text);
    return message_send(asker, &message, MSG_DONTWAIT);
}
