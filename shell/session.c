#include "shell/session.h"

#include "backends/namespaces.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/wire/keeper.h"
#include "lib/wire/message.h"
#include "shell/keeper.h"
#include "shell/terminal.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct session {
    struct command *command;
    struct arena *arena;
    struct outcome *outcome;
    struct error *err;
    int keeper;
    int signals; /* a signalfd */
    struct terminal terminal;
    struct proxy_link *proxy;
    bool asked_to_stop; /* the caller sent SIGTSTP */
    bool failed;
    bool ended;
};

static void tell(const struct session *session, enum keeper_message type, int number)
{
    message_send_number(session->keeper, type, (uint32_t)number, -1);
}

/* Sends a signal to this process, or its whole group, and lets it take its default effect here. */
static void suffer(int number, bool whole_group)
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

static void resume(struct session *session)
{
    session->asked_to_stop = false;
    terminal_update(&session->terminal);
    tell(session, KEEPER_RESUME, session->terminal.attached);
}

static void mirror_stop(struct session *session, int number)
{
    struct terminal *terminal = &session->terminal;
    bool needs_terminal = number == SIGTTIN || number == SIGTTOU;
    sigset_t pending;

    /* With no job control above us, whoever stopped the command inside will continue it there. */
    if (terminal->outer < 0 && !session->asked_to_stop)
        return;
    terminal->wanted |= needs_terminal;
    if (needs_terminal && terminal_is_due(terminal)) {
        resume(session);
        return;
    }
    terminal_flush(terminal);
    terminal_detach(terminal);
    /* A key's signal would have reached all of the caller's job, had its terminal not been raw. */
    suffer(number, number == SIGTSTP && terminal->typed_signal == SIGTSTP);
    terminal->typed_signal = 0;
    if (sigpending(&pending) == 0 && sigismember(&pending, SIGCONT))
        return;
    /* The kernel does not stop an orphaned group, and nobody will give this one the terminal. */
    if (needs_terminal)
        tell(session, KEEPER_SIGNAL, SIGHUP);
    resume(session);
}

static void take_signal(struct session *session)
{
    struct signalfd_siginfo info;

    if (read(session->signals, &info, sizeof(info)) != sizeof(info))
        return;
    int number = (int)info.ssi_signo;
    if (number == SIGCONT) {
        resume(session);
    } else if (number == SIGWINCH && session->terminal.master >= 0) {
        terminal_resize(&session->terminal);
        if (!session->terminal.attached)
            tell(session, KEEPER_SIGNAL, number);
    } else if (number == SIGTTIN || number == SIGTTOU) {
        /* Another process of the caller's job has touched the terminal from the background. */
        session->asked_to_stop = true;
        tell(session, KEEPER_SIGNAL, SIGTSTP);
    } else if (number != SIGCHLD && info.ssi_pid != (uint32_t)getpid()) {
        /* Our own is a SIGPIPE, from a notice that nobody reads. */
        session->asked_to_stop |= number == SIGTSTP;
        tell(session, KEEPER_SIGNAL, number);
    }
}

static void take_message(struct session *session, struct message *message)
{
    if (message->type == KEEPER_NOTICE) {
        terminal_flush(&session->terminal);
        log_line("%s", message_get_text(message));
        return;
    }
    uint32_t number = message_get_number(message);
    switch (message->type) {
    case KEEPER_LISTENER:
        VEC_PUSH(session->arena, &session->proxy->listeners,
                 (struct proxy_listener){message->fd, number});
        break;
    case KEEPER_TERMINAL:
        session->terminal.master = message->fd;
        terminal_update(&session->terminal);
        break;
    case KEEPER_STARTED:
        session->outcome->started = true;
        descriptors_release(&session->command->descriptors, true);
        break;
    case KEEPER_STOPPED:
        mirror_stop(session, (int)number);
        break;
    case KEEPER_FAILED:
        error_format(session->err, number, "%s", message_get_text(message));
        session->failed = true;
        break;
    case KEEPER_ENDED:
        session->outcome->status = (int)number;
        session->ended = true;
        break;
    default:
        break;
    }
}

static bool hear_keeper(struct session *session)
{
    struct message message;

    if (message_receive(session->keeper, &message, 0)) {
        take_message(session, &message);
        return true;
    }
    if (errno == EPIPE)
        return error_set(session->err,
                         "the sandbox's first process was killed, and the command with it");
    return error_set(session->err,
                     "cannot hear from the sandbox: %m; check the limit on open files");
}

/* Set-up can hang, as on a dead file server. Until the command starts, signals act on us. */
static bool await_start(struct session *session)
{
    sigset_t mask;

    sigprocmask(SIG_BLOCK, NULL, &mask);
    for (const int *end = (const int[]){SIGHUP, SIGINT, SIGQUIT, SIGTERM, 0}; *end; end++)
        if (!sigismember(&session->command->mask, *end))
            sigdelset(&mask, *end);
    while (!session->outcome->started && !session->ended) {
        ppoll(&(struct pollfd){session->keeper, POLLIN, 0}, 1, NULL, &mask);
        if (!hear_keeper(session))
            return false;
    }
    return true;
}

static bool supervise(struct session *session)
{
    enum {
        KEEPER,
        SIGNALS,
        TERMINAL,
        PROXY = TERMINAL + TERMINAL_EVENTS
    };

    if (!await_start(session))
        return false;
    struct pollfd *events = arena_alloc(
        session->arena, (PROXY + session->proxy->listeners.count + 1) * sizeof(*events));
    while (!session->ended) {
        events[KEEPER] = (struct pollfd){session->keeper, POLLIN, 0};
        events[SIGNALS] = (struct pollfd){session->signals, POLLIN, 0};
        terminal_prepare(&session->terminal, events + TERMINAL);
        size_t proxy_events = proxy_link_prepare(session->proxy, events + PROXY);
        if (poll(events, PROXY + proxy_events, -1) < 0 && errno != EINTR)
            return error_set(session->err, "cannot wait for the command: %m");
        terminal_serve(&session->terminal, events + TERMINAL);
        proxy_link_serve(session->proxy, events + PROXY, proxy_events);
        if (events[SIGNALS].revents)
            take_signal(session);
        if (events[KEEPER].revents && !hear_keeper(session))
            return false;
    }
    return !session->failed;
}

/* From here on signals queue up, to be passed to the command. */
static bool take_over_process(struct session *session)
{
    struct command *command = session->command;
    sigset_t all;

    sigfillset(&all);
    command->umask = umask(0);
    umask(command->umask);
    command->foreground = terminal_is_due(&session->terminal);
    if (getrlimit(RLIMIT_NOFILE, &command->files) < 0 ||
        sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &command->on_child) < 0 ||
        sigprocmask(SIG_BLOCK, &all, &command->mask) < 0 ||
        (session->signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC)) < 0)
        return error_set(session->err,
                         "cannot take over signals: %m; check the limit on open files");
    return true;
}

static bool start_keeper(struct session *session)
{
    int pair[2];
    pid_t child;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_set(session->err, "cannot make a socket: %m; check the limit on open files");
    AUTO_CLOSE int keepers_end = pair[1];
    session->keeper = pair[0];
    if (!namespaces_fork(&child, session->err))
        return false;
    if (child == 0) {
        io_close(&session->keeper);
        io_close(&session->signals);
        io_close(&session->terminal.outer);
        proxy_link_forget(session->proxy);
        keeper_run(session->command, keepers_end);
    }
    /* Our memory holds the variables that the command is spared. The keeper needs /proc a while. */
    prctl(PR_SET_DUMPABLE, 0);
    return true;
}

bool session_run(struct command *command, struct proxy_link *proxy, struct arena *arena,
                 struct outcome *outcome, struct error *err)
{
    struct session session = {.command = command,
                              .arena = arena,
                              .outcome = outcome,
                              .err = err,
                              .keeper = -1,
                              .proxy = proxy};

    *outcome = (struct outcome){0};
    if (!terminal_open(&session.terminal, &command->descriptors, err) ||
        !take_over_process(&session))
        return false;
    bool good = start_keeper(&session) && supervise(&session);
    io_close(&session.keeper);
    terminal_flush(&session.terminal);
    terminal_detach(&session.terminal);
    proxy_link_finish(proxy);
    outcome->typed =
        WIFSIGNALED(outcome->status) && WTERMSIG(outcome->status) == session.terminal.typed_signal;
    if (!outcome->started) {
        sigaction(SIGCHLD, &command->on_child, NULL);
        sigprocmask(SIG_SETMASK, &command->mask, NULL);
    }
    return good;
}

void session_exit_like(const struct outcome *outcome)
{
    if (!WIFSIGNALED(outcome->status))
        _exit(WEXITSTATUS(outcome->status));
    suffer(WTERMSIG(outcome->status), outcome->typed);
    _exit(128 + WTERMSIG(outcome->status));
}
