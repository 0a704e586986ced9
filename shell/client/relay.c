#include "shell/client/relay.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/variables.h"
#include "lib/wire/init.h"
#include "lib/wire/report.h"
#include "lib/wire/supervisor.h"
#include "shell/client/terminal.h"
#include "shell/exec/notify.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* For what the shell leaves writing to its terminal, such as the tee in `make > >(tee log)`. */
    STRAGGLER_GRACE_MS = 100
};

struct relay {
    struct session_link *session;
    struct call *call;
    struct outcome *outcome;
    struct error *err;
    int monitor; /* the command's socket, until it closes */
    int signals; /* a signalfd */
    struct terminal terminal;
    bool asked_to_stop; /* the caller sent SIGTSTP */
    bool failed;
    bool ended;
    int holds;     /* an epoll of the sockets from REPORT_HOLDING; -1 until there is one */
    unsigned held; /* how many are open */
    bool dropped;
};

static void send_to_monitor(const struct relay *relay, enum init_message type, int number)
{
    message_send_number(relay->monitor, type, (uint32_t)number, -1);
}

/* Sends a signal to this process, or its whole group, and lets it take its default effect here. */
static void raise_by_default(int number, bool whole_group)
{
    struct sigaction before;
    sigset_t one;

    sigemptyset(&one);
    sigaddset(&one, number);
    bool changed = sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &before) == 0;
    kill(whole_group ? 0 : getpid(), number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
    if (changed)
        sigaction(number, &before, NULL);
}

static void resume(struct relay *relay)
{
    relay->asked_to_stop = false;
    terminal_update(&relay->terminal);
    send_to_monitor(relay, INIT_RESUME, relay->terminal.attached);
}

static void mirror_stop(struct relay *relay, int number)
{
    struct terminal *terminal = &relay->terminal;
    bool needs_terminal = number == SIGTTIN || number == SIGTTOU;
    sigset_t pending;

    /* With no job control above us, whoever stopped the command inside will continue it there. */
    if (terminal->outer < 0 && !relay->asked_to_stop)
        return;
    terminal->wanted |= needs_terminal;
    if (needs_terminal && terminal_is_due(terminal)) {
        resume(relay);
        return;
    }
    terminal_flush(terminal);
    terminal_detach(terminal);
    /* A key's signal would have reached all of the caller's job, had its terminal not been raw. */
    raise_by_default(number, number == SIGTSTP && terminal->typed_signal == SIGTSTP);
    terminal->typed_signal = 0;
    if (sigpending(&pending) == 0 && sigismember(&pending, SIGCONT))
        return;
    /* The kernel does not stop an orphaned group, and nobody will give this one the terminal. */
    if (needs_terminal)
        send_to_monitor(relay, INIT_SIGNAL, SIGHUP);
    resume(relay);
}

static void take_signal(struct relay *relay)
{
    struct signalfd_siginfo info;

    if (read(relay->signals, &info, sizeof(info)) != sizeof(info))
        return;
    int number = (int)info.ssi_signo;
    if (relay->monitor < 0 && (number == SIGINT || number == SIGTERM || number == SIGHUP)) {
        /* The command is over, and a write awaits approval. Our exit withdraws the request. */
        relay->outcome->status = W_EXITCODE(0, number);
        relay->held = 0;
    } else if (number == SIGCONT) {
        resume(relay);
    } else if (number == SIGWINCH && relay->terminal.master >= 0) {
        terminal_resize(&relay->terminal);
        if (!relay->terminal.attached)
            send_to_monitor(relay, INIT_SIGNAL, number);
    } else if (number == SIGTTIN || number == SIGTTOU) {
        /* Another process of the caller's job has touched the terminal from the background. */
        relay->asked_to_stop = true;
        send_to_monitor(relay, INIT_SIGNAL, SIGTSTP);
    } else if (number != SIGCHLD && info.ssi_pid != (uint32_t)getpid()) {
        /* Our own is a SIGPIPE, from a notice that nobody reads. */
        relay->asked_to_stop |= number == SIGTSTP;
        send_to_monitor(relay, INIT_SIGNAL, number);
    }
}

static void take_report(struct relay *relay, struct message *message, enum report_kind kind)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = message->fd};

    if (kind == REPORT_HOLDING) {
        relay->holds = relay->holds < 0 ? epoll_create1(EPOLL_CLOEXEC) : relay->holds;
        if (epoll_ctl(relay->holds, EPOLL_CTL_ADD, message->fd, &event) == 0) {
            relay->held++;
            return;
        }
    } else if (kind == REPORT_DROPPED) {
        relay->dropped = true;
    } else {
        message->type = SUPERVISOR_REPORT;
        message_send(relay->session->supervisor, message, 0);
    }
    io_close(&message->fd);
}

static void take_message(struct relay *relay, struct message *message)
{
    if (message->type == INIT_NOTICE) {
        terminal_flush(&relay->terminal);
        log_line("%s", message_get_text(message));
        return;
    }
    if (message->type == INIT_NOTIFY) {
        notify_repeat(variables_get(&relay->call->invocation.sources.environment, NOTIFY_VARIABLE),
                      message_get_text(message));
        return;
    }
    uint32_t number = message_get_number(message);
    switch (message->type) {
    case INIT_TERMINAL:
        relay->terminal.master = message->fd;
        terminal_update(&relay->terminal);
        break;
    case INIT_STARTED:
        relay->outcome->started = true;
        descriptors_release(&relay->call->descriptors, true);
        break;
    case INIT_STOPPED:
        mirror_stop(relay, (int)number);
        break;
    case INIT_ENLIST:
        relay->failed = !session_link_enlist(relay->session, message->fd, relay->err);
        io_close(&message->fd);
        break;
    case INIT_LIMIT:
        terminal_flush(&relay->terminal);
        limits_tell(&relay->session->limits, number);
        break;
    case INIT_REPORT:
        take_report(relay, message, number);
        break;
    case INIT_FAILED:
        if (!relay->failed)
            error_format(relay->err, number, "%s", message_get_text(message));
        relay->failed = true;
        break;
    case INIT_ENDED:
        if (!relay->ended)
            relay->outcome->status = (int)number;
        relay->ended = true;
        /* The supervisor's last word then comes while init cleans up. */
        if (relay->terminal.master < 0 && relay->outcome->started && !relay->held)
            session_link_take_leave(relay->session, relay->outcome->status);
        break;
    default:
        break;
    }
}

static bool serve_monitor(struct relay *relay)
{
    struct message message;

    if (message_receive(relay->monitor, &message, 0)) {
        take_message(relay, &message);
        return true;
    }
    if (errno != EPIPE)
        return error_set(relay->err,
                         "cannot hear from the sandbox: %m; check the limit on open files");
    io_close(&relay->monitor);
    if (relay->failed || (relay->ended && relay->outcome->started))
        return !relay->failed;
    if (!relay->outcome->started)
        session_link_retire(relay->session);
    return error_set(relay->err, "the sandbox's first process was killed, and the command with it");
}

static void serve_holds(struct relay *relay)
{
    struct epoll_event event;
    struct message message;

    if (!relay->held || epoll_wait(relay->holds, &event, 1, 0) != 1)
        return;
    if (message_receive(event.data.fd, &message, 0)) {
        take_message(relay, &message);
    } else {
        epoll_ctl(relay->holds, EPOLL_CTL_DEL, event.data.fd, NULL);
        close(event.data.fd);
        relay->held--;
    }
}

static bool await_start(struct relay *relay)
{
    while (!relay->outcome->started) {
        attributes_await(&relay->call->attributes, &(struct pollfd){relay->monitor, POLLIN, 0}, 1,
                         0);
        if (!serve_monitor(relay))
            return false;
    }
    return true;
}

static bool supervise(struct relay *relay)
{
    enum {
        MONITOR,
        SIGNALS,
        SUPERVISOR,
        HOLDS,
        TERMINAL
    };
    struct pollfd events[TERMINAL + TERMINAL_EVENTS];

    while (relay->monitor >= 0 || relay->held) {
        events[HOLDS] = (struct pollfd){relay->holds, POLLIN, 0};
        events[MONITOR] = (struct pollfd){relay->monitor, POLLIN, 0};
        events[SIGNALS] = (struct pollfd){relay->signals, POLLIN, 0};
        events[SUPERVISOR] = (struct pollfd){relay->session->supervisor, POLLIN, 0};
        terminal_prepare(&relay->terminal, events + TERMINAL);
        int notes = session_link_timeout(relay->session);
        int ready = poll(events, COUNT_OF(events),
                         notes >= 0 ? notes : limits_timeout(&relay->session->limits));
        if (ready < 0 && errno != EINTR)
            return error_set(relay->err, "cannot wait for the command: %m");
        if (ready == 0)
            limits_look(&relay->session->limits);
        terminal_serve(&relay->terminal, events + TERMINAL);
        if (events[SUPERVISOR].revents || relay->session->held.count)
            session_link_hold_notes(relay->session, terminal_is_taken_over(&relay->terminal));
        if (events[SUPERVISOR].revents)
            session_link_hear(relay->session);
        if (events[SIGNALS].revents)
            take_signal(relay);
        if (events[HOLDS].revents)
            serve_holds(relay);
        if (events[MONITOR].revents && !serve_monitor(relay))
            return false;
    }
    return true;
}

static void finish_terminal(struct terminal *terminal)
{
    long limit = clock_now() + STRAGGLER_GRACE_MS;

    terminal_flush(terminal);
    while (terminal->master >= 0 && clock_until(limit) &&
           poll(&(struct pollfd){terminal->master, POLLIN, 0}, 1, clock_until(limit)) == 1)
        terminal_flush(terminal);
    terminal_detach(terminal);
}

/* From here on signals queue up, to be passed to the command. */
static bool take_over_process(struct relay *relay)
{
    sigset_t all;

    sigfillset(&all);
    relay->call->foreground = terminal_is_due(&relay->terminal);
    sigprocmask(SIG_BLOCK, &all, NULL);
    relay->signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
    return relay->signals >= 0 ||
           error_set(relay->err, "cannot take over signals: %m; check the limit on open files");
}

bool relay_run(struct session_link *session, struct outcome *outcome, struct error *err)
{
    struct call *call = session->call;
    struct relay relay = {.session = session,
                          .call = call,
                          .outcome = outcome,
                          .err = err,
                          .monitor = -1,
                          .holds = -1,
                          .signals = -1};

    *outcome = (struct outcome){0};
    bool good = terminal_open(&relay.terminal, &call->descriptors, err) &&
                take_over_process(&relay) &&
                (relay.monitor = session_link_enter(session, err)) >= 0 && await_start(&relay) &&
                supervise(&relay);
    io_close(&relay.monitor);
    if (relay.dropped && !outcome->status)
        outcome->status = W_EXITCODE(1, 0);
    finish_terminal(&relay.terminal);
    limits_look(&session->limits);
    session_link_leave(session, good ? &outcome->status : NULL, relay.terminal.master);
    outcome->typed =
        WIFSIGNALED(outcome->status) && WTERMSIG(outcome->status) == relay.terminal.typed_signal;
    if (!outcome->started) {
        io_close(&relay.signals);
        io_close(&relay.terminal.outer);
        io_close(&relay.terminal.master);
        sigprocmask(SIG_SETMASK, &call->attributes.blocked, NULL);
    }
    return good;
}

void relay_exit_like(const struct outcome *outcome)
{
    if (!WIFSIGNALED(outcome->status))
        _exit(WEXITSTATUS(outcome->status));
    raise_by_default(WTERMSIG(outcome->status), outcome->typed);
    _exit(128 + WTERMSIG(outcome->status));
}
