#include "lib/approval/pending_approval.h"

#include "lib/approval/approver.h"
#include "lib/approval/timed.h"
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

struct holding {
    struct pending_approval *pending;
    const char *json;
    int slot; /* holds the lock on it */
    int listener;
    struct sockaddr_un address;
    struct program approver;
    long deadline;
    long notify_at; /* 0 once the asker has been told to wait */
    struct approval_verdict verdict;
    VEC(uid_t) strangers;
};

/* `fields` are names and texts by turns, up to a NULL name. */
static void put_on_record(const struct pending_approval *pending, const char *event,
                          const char *const *fields)
{
    const struct approval_request *request = &pending->request;

    if (!pending->audit.write)
        return;
    struct record record = record_start(&pending->audit, event);
    record_text(&record, "step", request->step);
    record_text(&record, "id", request->id);
    record_text(&record, "kind", approval_kind_name(request->kind));
    record_text(&record, "asks", approval_request_wish(request, pending->arena));
    for (; *fields; fields += 2)
        record_text(&record, fields[0], fields[1]);
    record_write(&record);
}

/* The verdict is on record before it takes effect. */
static void settle(struct holding *holding, enum approval_scope scope, const char *outcome,
                   const char *by, const char *what)
{
    const struct pending_approval *pending = holding->pending;

    holding->verdict.scope = scope;
    holding->verdict.outcome = outcome;
    holding->verdict.text =
        arena_printf(pending->arena, "request %s %s", pending->request.id, what);
    time_t until = holding->verdict.until;
    put_on_record(pending, "answer",
                  (const char *[]){"verdict", outcome, "scope", approval_scope_name(scope),
                                   by ? "by" : "error", by ?: holding->verdict.text, "until",
                                   until ? approval_time(pending->arena, until) : NULL, NULL});
}

static void decide(struct holding *holding, enum approval_scope scope, const char *by)
{
    const char *outcome = scope == APPROVAL_NONE ? "denied" : "approved";
    struct arena *arena = holding->pending->arena;
    const char *what = arena_printf(arena, "was %s by %s", outcome, by);

    if (scope == APPROVAL_TIMED)
        what =
            arena_printf(arena, "%s until %s", what, approval_time(arena, holding->verdict.until));
    settle(holding, scope, outcome, by, what);
}

static void fail(struct holding *holding, const struct error *err)
{
    settle(holding, APPROVAL_NONE, "failed", NULL,
           arena_printf(holding->pending->arena, "failed: %s", err->text));
}

/* A slot is a lock on one byte, so a holder that is killed leaves nothing that counts. */
static bool start_listening(struct holding *holding, struct error *err)
{
    const struct pending_approval *pending = holding->pending;
    const char *stem = arena_printf(pending->arena, "%s/%u", pending->folder, pending->request.uid);
    struct flock slot = {.l_type = F_WRLCK, .l_len = 1};
    struct sockaddr_un *address = &holding->address;

    holding->slot = open(stem, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (holding->slot < 0)
        return error_set(err, "cannot open %s: %m", stem);
    while (fcntl(holding->slot, F_OFD_SETLK, &slot) < 0)
        if (++slot.l_start == APPROVAL_ACCOUNT_LIMIT)
            return error_set(err, "%d others of this account wait already; see sbxctl pending",
                             APPROVAL_ACCOUNT_LIMIT);
    snprintf(address->sun_path, sizeof(address->sun_path), "%s.%d", stem, (int)slot.l_start);
    unlink(address->sun_path);
    holding->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return (holding->listener >= 0 &&
            bind(holding->listener, (const struct sockaddr *)address, sizeof(*address)) == 0 &&
            chmod(address->sun_path, 0666) == 0 && listen(holding->listener, BACKLOG) == 0) ||
           error_set(err, "cannot listen at %s: %m", address->sun_path);
}

static void send_waiting(struct holding *holding)
{
    const struct pending_approval *pending = holding->pending;
    const char *line = arena_printf(
        pending->arena, "waiting up to %ld s for approval %s; %s, run: sbxctl approve %s",
        pending->seconds, approval_request_wish(&pending->request, pending->arena), pending->who,
        pending->request.id);

    holding->notify_at = 0;
    if (pending->asker < 0)
        log_line("%s", line);
    else
        message_post(pending->asker, APPROVAL_WAITING, line);
}

static bool blame_program(const struct holding *holding, struct error *err)
{
    const struct pending_approval *pending = holding->pending;

    return error_set(err, "the approver %s (%s): %s", pending->program, pending->program_source,
                     err->text);
}

static bool start_program(struct holding *holding, struct error *err)
{
    const struct pending_approval *pending = holding->pending;
    struct arena *arena = pending->arena;
    const char *program = pending->program;
    string_list variables = {0};

    if (pending->home)
        VEC_PUSH(arena, &variables, arena_printf(arena, "HOME=%s", pending->home));
    holding->notify_at = clock_now() + (program ? QUIET_MS : 0);
    return !program ||
           program_start_as(&holding->approver, arena, pending->program_user,
                            &(string_list){&program, 1, 1}, &variables,
                            arena_printf(arena, "%s\n", holding->json), err) ||
           blame_program(holding, err);
}

static bool take_programs_answer(struct holding *holding, struct error *err)
{
    const struct pending_approval *pending = holding->pending;
    const char *program = pending->program;
    enum approver_word word;

    if (!approver_read_answer(&holding->approver, &word, err))
        return blame_program(holding, err);
    if (word == APPROVER_ALLOW_SESSION && pending->request.hosts.count)
        decide(holding, APPROVAL_SESSION, program);
    else if (word != APPROVER_ASK)
        decide(holding, word == APPROVER_DENY ? APPROVAL_NONE : APPROVAL_ONCE, program);
    else if (holding->notify_at)
        send_waiting(holding);
    return true;
}

/* Only root is believed when it names the person behind it. */
static bool take_answer(struct holding *holding, struct message *message, uid_t uid, const char *by,
                        struct error *err)
{
    const struct pending_approval *pending = holding->pending;
    uint32_t scope = message_get_number(message);
    uint32_t seconds = message_complete(message) ? 0 : message_get_number(message);
    const char *person = message_complete(message) ? "" : message_get_text(message);
    time_t until = scope == APPROVAL_TIMED ? time(NULL) + seconds : 0;

    if (message->type != APPROVAL_ANSWER || !message_complete(message) ||
        scope >= APPROVAL_SCOPES || seconds > APPROVAL_SECONDS_LIMIT)
        return error_set(err, "that is no answer");
    if (uid == 0 && pending->request.account && *person)
        by = text_escape(pending->arena, person);
    if (scope > APPROVAL_ONCE && !pending->request.hosts.count)
        return error_set(err, "a command can be approved only once; for more, change the rule: %s",
                         pending->request.reason);
    if (scope == APPROVAL_ALWAYS && !pending->saved)
        return error_set(err, "no file of yours may add a host for this command; use --session");
    if (scope == APPROVAL_ALWAYS &&
        !approval_save(&pending->request, pending->arena, pending->saved,
                       path_join(pending->arena, pending->folder, "saving"), by,
                       pending->check_saved, err))
        return false;
    if (until && !timed_save(pending->arena, pending->folder, &pending->request, by, until, err))
        return false;
    holding->verdict.until = until;
    decide(holding, scope, by);
    if (!pending->request.account)
        return true;
    struct record record = record_start(&pending->audit, "admin");
    record_text(&record, "action", scope == APPROVAL_NONE ? "deny" : "approve");
    record_text(&record, "target", pending->request.id);
    record_text(&record, "by", by);
    record_write(&record);
    return true;
}

/* Once, so that calling again and again does not push older lines out of the log. */
static void record_stranger_once(struct holding *holding, uid_t uid, const struct error *err)
{
    const struct pending_approval *pending = holding->pending;

    VEC_EACH (known, &holding->strangers)
        if (*known == uid)
            return;
    VEC_PUSH(pending->arena, &holding->strangers, uid);
    put_on_record(pending, "unauthorized",
                  (const char *[]){"by",
                                   pending->name_of ? pending->name_of(pending->arena, uid) : NULL,
                                   "error", err->text, NULL});
}

/* Only one who may answer is told anything, or waited for. */
static void serve_caller(struct holding *holding)
{
    const struct pending_approval *pending = holding->pending;
    AUTO_HANG_UP int caller = accept4(holding->listener, NULL, NULL, SOCK_CLOEXEC);
    struct ucred peer;
    struct message message;
    struct error err;

    if (getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) < 0)
        return;
    const char *by = pending->admit(pending, caller, &peer, &err);
    if (!by) {
        record_stranger_once(holding, peer.uid, &err);
        message_post_error(caller, APPROVAL_FAILED, &err);
        return;
    }
    AUTO_CLOSE int blob = blob_make(holding->json, strlen(holding->json));
    message_start(&message, APPROVAL_REQUEST);
    message.fd = blob;
    if (!message_send(caller, &message, MSG_DONTWAIT) ||
        poll(&(struct pollfd){caller, POLLIN, 0}, 1,
             MIN(CALLER_MS, clock_until(holding->deadline))) != 1 ||
        !message_receive(caller, &message, MSG_DONTWAIT))
        return;
    io_close(&message.fd);
    if (!take_answer(holding, &message, peer.uid, by, &err))
        message_post_error(caller, APPROVAL_FAILED, &err);
    else if (holding->verdict.scope == APPROVAL_ALWAYS)
        message_post(caller, APPROVAL_TAKEN,
                     arena_printf(pending->arena, "%s, and saved in %s", holding->verdict.text,
                                  pending->saved));
    else
        message_post(caller, APPROVAL_TAKEN, holding->verdict.text);
}

static bool await_verdict(struct holding *holding, struct error *err)
{
    const struct pending_approval *pending = holding->pending;
    long seconds = pending->seconds;

    holding->deadline = clock_now() + seconds * 1000;
    while (!holding->verdict.outcome) {
        struct pollfd events[] = {{pending->asker, POLLRDHUP, 0},
                                  {holding->approver.ended, POLLIN, 0},
                                  {holding->listener, POLLIN, 0}};
        if (holding->notify_at && !clock_until(holding->notify_at))
            send_waiting(holding);
        if (poll(events, COUNT_OF(events), clock_until(holding->notify_at ?: holding->deadline)) <
                0 &&
            errno != EINTR)
            return error_set(err, "cannot wait for an answer: %m");
        if (events[0].revents)
            settle(holding, APPROVAL_NONE, "withdrawn", NULL, "was withdrawn");
        else if (!clock_until(holding->deadline))
            settle(
                holding, APPROVAL_NONE, "timeout", NULL,
                arena_printf(pending->arena, "got no answer in %ld s (approvalTimeout)", seconds));
        else if (events[1].revents && !take_programs_answer(holding, err))
            return false;
        else if (!events[1].revents && events[2].revents)
            serve_caller(holding);
    }
    return true;
}

/* An approver must be able to see all of what would run. */
static bool check_size(const struct approval_request *request, struct error *err)
{
    return !request->command || strlen(request->command) <= APPROVAL_TEXT_LIMIT ||
           error_set(err, "the command is longer than %d bytes", APPROVAL_TEXT_LIMIT);
}

struct approval_verdict pending_approval_hold(struct pending_approval *pending)
{
    struct holding holding = {.pending = pending,
                              .slot = -1,
                              .listener = -1,
                              .address.sun_family = AF_UNIX,
                              .approver = {.ended = -1, .output = -1}};
    struct error err;

    pending->request.id = text_draw(pending->arena, ID_DIGITS);
    holding.json = approval_request_json(&pending->request, pending->arena, pending->seconds);
    put_on_record(pending, "request",
                  (const char *[]){"rule", pending->request.reason, "directory",
                                   pending->request.folder, "text", pending->request.command,
                                   NULL});
    time_t until;
    const char *by = timed_find(&until, pending->arena, pending->folder, &pending->request);
    if (by) {
        holding.verdict.until = until;
        decide(&holding, APPROVAL_TIMED, by);
    } else if (!check_size(&pending->request, &err) || !start_listening(&holding, &err) ||
               !start_program(&holding, &err) || !await_verdict(&holding, &err)) {
        fail(&holding, &err);
    }
    program_finish(&holding.approver, &err);
    if (holding.listener >= 0)
        unlink(holding.address.sun_path);
    no_linger_close(&holding.listener);
    io_close(&holding.slot);
    return holding.verdict;
}

bool pending_approval_announce(int asker, const struct approval_verdict *verdict)
{
    struct message message;

    message_start(&message, APPROVAL_VERDICT);
    message_put_number(&message, verdict->scope);
    message_put_text(&message, verdict->text);
    if (verdict->until)
        message_put_number(&message, (uint32_t)MAX(verdict->until - time(NULL), 1));
    return message_send(asker, &message, MSG_DONTWAIT);
}
