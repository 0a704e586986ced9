#include "shell/client/session_link.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/wire/blob.h"
#include "lib/wire/init.h"
#include "lib/wire/supervisor.h"
#include "shell/client/harness.h"
#include "shell/exec/request.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    NOTE_DELAY_MS = 250,
    MOST_HELD_NOTES = 100,
    EARLY_DESCRIPTORS = 32,  /* these leave room on the socket for the supervisor's request */
    TURN_SECONDS = 20,       /* for a running session to take a command */
    FAREWELL_MS = 15 * 1000, /* the supervisor may be waiting for a file that is being saved */
};

void session_link_say(string_list *said, struct arena *arena, const char *line)
{
    if (string_list_has(said, line))
        return;
    VEC_PUSH(arena, said, arena_strdup(arena, line));
    log_line("%s", line);
}

static bool lose(struct session_link *link, struct error *err)
{
    if (!link->created && (errno == EPIPE || errno == ECONNRESET))
        link->setback = SETBACK_LOST;
    return error_set(err, "cannot pass the command to its session: %m; check the limits on open "
                          "files and file size, and see sbxctl sessions");
}

static bool submit(struct session_link *link, int ours, int theirs, struct error *err)
{
    const struct descriptors *given = &link->call->descriptors;
    const int parts[CALL_PARTS] = {[PART_CLIENTS_END] = ours,
                                   [PART_MONITORS_END] = theirs,
                                   [PART_DAEMON] = link->managed->socket};

    link->passed =
        request_send_descriptors(ours, given, 0, MIN(given->list.count, EARLY_DESCRIPTORS));
    for (uint32_t part = 0; part < CALL_PARTS; part++)
        if (parts[part] >= 0 &&
            !message_send_number(link->supervisor, SUPERVISOR_PART, part, parts[part]))
            return lose(link, err);
    return call_submit(link->supervisor, link->call, link->arena) || lose(link, err);
}

/* A session that was stopped must hold up no command, nor keep its caller's pipes open. */
static bool fall_back(struct session_link *link, struct error *err)
{
    error_format(err, ERROR_FAULT,
                 "the session has not answered in %d seconds, so this command gets one of its own; "
                 "look for a stopped sbxsh-session or sbxsh-init",
                 TURN_SECONDS);
    log_line("%s", err->text);
    /* A supervisor that had not yet welcomed us was only late, if it ever gets to read this. */
    if (link->welcome.session)
        message_post_number(link->supervisor, SUPERVISOR_RETIRE, 0);
    link->setback = SETBACK_STUCK;
    return false;
}

static void take_welcome(struct session_link *link, struct message *message)
{
    link->welcome = welcome_get(message, link->arena);
    if (link->managed->socket < 0)
        link->managed->socket = io_take(&message->fd);
    limits_start(&link->limits, link->arena, &link->welcome, link->managed);
    if (call_prompts(link->call))
        VEC_EACH (hint, link->hints)
            session_link_say(link->said, link->arena, *hint);
}

static bool await_welcome(struct session_link *link, struct error *err)
{
    struct message message;

    for (;;) {
        if (!attributes_await(&link->call->attributes,
                              &(struct pollfd){link->supervisor, POLLIN, 0}, 1,
                              link->created ? 0 : TURN_SECONDS))
            return fall_back(link, err);
        if (!message_receive(link->supervisor, &message, 0))
            return lose(link, err);
        switch (message.type) {
        case SUPERVISOR_WELCOME:
            take_welcome(link, &message);
            return true;
        case SUPERVISOR_NOTICE:
            session_link_say(link->said, link->arena, message_get_text(&message));
            break;
        case SUPERVISOR_FAILED: {
            enum error_kind kind = message_get_number(&message);
            error_format(err, kind, "%s", message_get_text(&message));
            return false;
        }
        default:
            link->setback = SETBACK_DECLINED;
            return error_set(err, "the session does not take the command; check the limit on open "
                                  "files, or use --isolated");
        }
    }
}

bool session_link_enlist(struct session_link *link, int process, struct error *err)
{
    bool memory_is_bound = false;

    if (!limits_enlist(&link->limits, process, &memory_is_bound, err))
        return false;
    /* If the process has been killed meanwhile, or the session ended, the monitor says so. */
    if (link->call->invocation.sources.allowed_hosts.count)
        message_send_number(link->supervisor, SUPERVISOR_ENLIST, memory_is_bound, process);
    else
        message_send_number(process, INIT_ENLISTED, memory_is_bound, -1);
    return true;
}

void session_link_retire(struct session_link *link)
{
    if (link->created)
        return;
    message_post_number(link->supervisor, SUPERVISOR_RETIRE, 0);
    link->setback = SETBACK_LOST;
    /* It hangs up once it has given up its address. */
    poll(&(struct pollfd){link->supervisor, POLLRDHUP, 0}, 1, FAREWELL_MS);
}

static void release_notes(struct session_link *link)
{
    VEC_EACH (note, &link->held)
        log_line("%s", *note);
    link->held.count = 0;
}

/* A program often prints its own error in pieces, and a note must not land inside that line. */
static void pass_on(struct session_link *link, struct message *message)
{
    const char *note = message_get_text(message);
    enum notice_kind kind = message_get_number(message);

    if (!link->held.count && kind == NOTICE_REFUSAL && !call_prompts(link->call))
        link->held_until = clock_now() + NOTE_DELAY_MS;
    if (!(link->holds_notes || clock_until(link->held_until)) || kind == NOTICE_URGENT) {
        log_line("%s", note);
    } else if (!string_list_has(&link->held, note)) {
        if (link->held.count == MOST_HELD_NOTES)
            release_notes(link);
        VEC_PUSH(link->arena, &link->held, arena_strdup(link->arena, note));
    }
}

void session_link_hold_notes(struct session_link *link, bool hold)
{
    link->holds_notes = hold;
    if (!hold && !clock_until(link->held_until))
        release_notes(link);
}

int session_link_timeout(const struct session_link *link)
{
    return link->held.count && !link->holds_notes ? clock_until(link->held_until) : -1;
}

/* Handles one message. Returns false if none came in time, and closes the link after the last. */
static bool receive(struct session_link *link, int milliseconds)
{
    struct message message;

    if (link->supervisor < 0 ||
        poll(&(struct pollfd){link->supervisor, POLLIN, 0}, 1, milliseconds) != 1)
        return false;
    if (!message_receive(link->supervisor, &message, MSG_DONTWAIT)) {
        io_close(&link->supervisor);
    } else if (message.type == SUPERVISOR_DONE) {
        io_close(&link->supervisor);
        io_close(&link->managed->socket);
    } else if (message.type == SUPERVISOR_NOTICE) {
        pass_on(link, &message);
    } else {
        link->init_has_gone |= message.type == SUPERVISOR_ENDED;
    }
    return true;
}

void session_link_hear(struct session_link *link)
{
    while (receive(link, 0))
        continue;
}

/* Sends the other descriptors and INIT_GO, as the monitor makes room for them. */
static bool let_go(struct session_link *link, int ours, struct error *err)
{
    const struct descriptors *given = &link->call->descriptors;

    for (;;) {
        link->passed = request_send_descriptors(ours, given, link->passed, given->list.count);
        if (link->passed == given->list.count && message_post_number(ours, INIT_GO, 0))
            return true;
        /* A monitor that has closed the socket has said why, or its session will be replaced. */
        if (errno == EPIPE || errno == ECONNRESET)
            return true;
        if (errno != EAGAIN ||
            !attributes_await(&link->call->attributes, &(struct pollfd){ours, POLLOUT, 0}, 1,
                              TURN_SECONDS))
            return error_set(err, "cannot pass %zu descriptors to the session: %m; close some",
                             given->list.count);
    }
}

/*
 * Waits for the monitor's first word. Until then we hold its end of the socket too, to take the
 * request back if need be, and so cannot see it close: the supervisor tells us if init has gone.
 */
static bool await_turn(struct session_link *link, int ours, int theirs, struct error *err)
{
    struct pollfd events[] = {{ours, POLLIN, 0}, {link->supervisor, POLLIN, 0}};

    while (!link->created && link->supervisor >= 0 && !link->init_has_gone && !events[0].revents) {
        if (!attributes_await(&link->call->attributes, events, COUNT_OF(events), TURN_SECONDS))
            return !request_withdraw(theirs) || fall_back(link, err);
        if (events[1].revents)
            session_link_hear(link);
    }
    return true;
}

int session_link_enter(struct session_link *link, struct error *err)
{
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0) {
        error_format(err, ERROR_FAULT, "cannot make a socket: %m; check the limit on open files");
        return -1;
    }
    AUTO_CLOSE int ours = pair[0];
    AUTO_CLOSE int theirs = pair[1];
    if (submit(link, ours, theirs, err) && await_welcome(link, err) && let_go(link, ours, err) &&
        await_turn(link, ours, theirs, err))
        return io_take(&ours);
    request_withdraw(theirs);
    return -1;
}

/* A blob with the last whole lines that the command has added to stderr, or -1. */
static int pack_errors(const struct session_link *link)
{
    AUTO_CLOSE int fd = link->errors_start < 0 ? -1 : open("/proc/self/fd/2", O_RDONLY | O_CLOEXEC);
    struct stat info;

    if (fd < 0 || fstat(fd, &info) < 0)
        return -1;
    char *errors = arena_alloc(link->arena, CALL_ERRORS_SIZE + 1);
    bool whole = info.st_size - link->errors_start <= CALL_ERRORS_SIZE;
    if (pread(fd, errors, CALL_ERRORS_SIZE,
              whole ? link->errors_start : info.st_size - CALL_ERRORS_SIZE) < 0)
        return -1;
    errors = whole ? errors : strchrnul(errors, '\n');
    return blob_make(errors, strlen(errors));
}

void session_link_take_leave(struct session_link *link, int status)
{
    struct message message;

    if (link->leaving || link->supervisor < 0)
        return;
    AUTO_CLOSE int errors = status ? pack_errors(link) : -1;
    message_start(&message, SUPERVISOR_LEAVE);
    message_put_number(&message, (uint32_t)status);
    message_put_text(&message, harness_read_report(link->report, link->arena));
    limits_look(&link->limits);
    message_put_number(&message, link->limits.ran_out_of_memory);
    message.fd = errors;
    link->leaving = message_send(link->supervisor, &message, 0);
}

void session_link_leave(struct session_link *link, const int *status, int terminal)
{
    link->holds_notes = false;
    if (terminal >= 0 && link->supervisor >= 0)
        message_send_number(link->supervisor, SUPERVISOR_TERMINAL, 0, terminal);
    if (status)
        session_link_take_leave(link, *status);
    while (receive(link, link->leaving ? FAREWELL_MS : 0))
        continue;
    release_notes(link);
    io_close(&link->supervisor);
}
