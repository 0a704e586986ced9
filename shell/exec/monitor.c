#include "shell/exec/monitor.h"

#include "lib/base/io.h"
#include "lib/wire/init.h"
#include "lib/wire/message.h"
#include "shell/exec/fd_passing.h"
#include "shell/exec/job.h"

#include <errno.h>
#include <poll.h>
#include <stdalign.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct monitor {
    struct command *command;
    struct arena arena;
    int socket;
    int children; /* a signalfd */
    struct job job;
    bool ended;
    int status;
};

static bool tell(const struct monitor *monitor, enum init_message type, int number, int fd,
                 struct error *err)
{
    return message_send_number(monitor->socket, type, (uint32_t)number, fd) ||
           error_set(err, "cannot report from the sandbox: %m; check the limit on open files");
}

static bool pass_terminal(struct monitor *monitor, struct error *err)
{
    const struct descriptors *given = &monitor->command->descriptors;
    int outer = descriptors_terminal(given);
    AUTO_CLOSE int master = -1;

    return outer < 0 || (job_open_terminal(&monitor->job, outer, &master, err) &&
                         tell(monitor, INIT_TERMINAL, 0, master, err));
}

static bool prepare(struct monitor *monitor, struct error *err)
{
    struct command *command = monitor->command;
    struct descriptors *given = &command->descriptors;
    sigset_t child;

    prctl(PR_SET_NAME, "sbxsh-monitor");
    if (!fd_passing_clear(given, &monitor->socket, &monitor->arena, err))
        return false;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    monitor->children = signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC);
    if (monitor->children < 0 || setsid() < 0)
        return error_set(err, "cannot start the command's session: %m");
    if (!pass_terminal(monitor, err))
        return false;
    if (!fd_passing_raise(given, &monitor->children) ||
        !fd_passing_raise(given, &monitor->job.terminal))
        return error_set(err, "cannot pass on the descriptors: %m; check the limit on open files");
    return fd_passing_place(given, &command->plan, monitor->job.terminal, err);
}

static int run_command(void *data)
{
    struct monitor *monitor = data;
    struct error err;

    command_run(monitor->command, monitor->socket, monitor->job.terminal, &err);
    message_post_error(monitor->socket, INIT_FAILED, &err);
    return EXIT_FAULT;
}

static bool start(struct monitor *monitor, struct error *err)
{
    static alignas(16) char stack[128 * 1024]; /* the child's, which touches little of it */
    struct message message;

    if (!message_receive(monitor->socket, &message, 0) || message.type != INIT_GO)
        return error_set(err, "cannot hear from sbxsh: %m");
    if (!tell(monitor, INIT_STARTED, 0, -1, err))
        return false;
    /* Sharing memory until the exec saves copying it, but a Ctrl-Z meanwhile would stop us too. */
    int sharing =
        monitor->job.terminal < 0 && !monitor->command->holds ? CLONE_VM | CLONE_VFORK : 0;
    monitor->job.pid = clone(run_command, stack + sizeof(stack), sharing | SIGCHLD, monitor);
    if (monitor->job.pid < 0)
        return error_set(err, "cannot start the command: %m; check the limit on processes");
    /* The child does the same, but a signal may have to be passed on before it gets to run. */
    setpgid(monitor->job.pid, monitor->job.pid);
    fd_passing_forget(&monitor->command->descriptors);
    return true;
}

/* It never waits for sbxsh, which may itself be stopped. */
static void reap(struct monitor *monitor)
{
    struct signalfd_siginfo signals[4];
    int status;

    while (read(monitor->children, signals, sizeof(signals)) > 0)
        continue;
    while (waitpid(monitor->job.pid, &status, WNOHANG | WUNTRACED) > 0) {
        if (!WIFSTOPPED(status)) {
            monitor->status = status;
            monitor->ended = true;
            return;
        }
        message_post_number(monitor->socket, INIT_STOPPED, (uint32_t)WSTOPSIG(status));
    }
}

/* Returns whether sbxsh is still there. */
static bool obey(struct monitor *monitor)
{
    struct message message;

    if (!message_receive(monitor->socket, &message, 0))
        return errno == EINTR;
    int number = (int)message_get_number(&message);
    if (message.type == INIT_SIGNAL)
        job_signal(&monitor->job, number);
    else if (message.type == INIT_RESUME)
        job_resume(&monitor->job, number != 0);
    return true;
}

static bool serve(struct monitor *monitor, struct error *err)
{
    struct watchdog watchdog = watchdog_start(&monitor->command->rlimits, monitor->socket);

    while (!monitor->ended) {
        struct pollfd events[] = {{monitor->socket, POLLIN, 0}, {monitor->children, POLLIN, 0}};
        if ((poll(events, COUNT_OF(events), watchdog_timeout(&watchdog)) < 0 && errno != EINTR) ||
            (events[0].revents && !obey(monitor))) {
            kill(-monitor->job.pid, SIGKILL);
            job_kill(getpid());
            return error_set(err, "cannot wait for the command: %m");
        }
        if (events[1].revents)
            reap(monitor);
        if (!monitor->ended)
            watchdog_serve(&watchdog, &monitor->job);
    }
    monitor->status = watchdog_finish(&watchdog, monitor->status);
    job_leave(&monitor->job);
    fd_passing_return(&monitor->command->descriptors);
    return tell(monitor, INIT_ENDED, monitor->status, -1, err);
}

void monitor_run(struct command *command, int socket)
{
    struct monitor monitor = {.command = command, .socket = socket, .job = {.terminal = -1}};
    struct error err;

    if (prepare(&monitor, &err) && start(&monitor, &err) && serve(&monitor, &err))
        _exit(monitor.status != 0);
    message_post_error(monitor.socket, INIT_FAILED, &err);
    _exit(EXIT_FAULT);
}
