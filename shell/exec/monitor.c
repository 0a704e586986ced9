#include "shell/exec/monitor.h"

#include "backends/confine/privileges.h"
#include "lib/base/io.h"
#include "lib/wire/init.h"
#include "lib/wire/message.h"
#include "shell/exec/fd_passing.h"
#include "shell/exec/job.h"
#include "shell/exec/notify.h"
#include "shell/exec/request.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdalign.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* How much of each a usual command's start touches. */
enum {
    WARM_STACK = 24 * 1024,
    WARM_CHILDS_STACK = 12 * 1024,
    WARM_HEAP = 16 * 1024,
};

/* Our exit, and the fork of a spare, would take the processor from a client that is leaving. */
enum {
    FAREWELL_MICROSECONDS = 250
};

static alignas(16) char childs_stack[128 * 1024];

struct monitor {
    struct command *command;
    const struct monitor_terms *terms;
    struct arena arena;
    int socket;
    int children; /* a signalfd */
    int notify;   /* from notify_open */
    struct job job;
    bool ended;
    int status;
};

static bool report(const struct monitor *monitor, enum init_message type, int number, int fd,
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
                         report(monitor, INIT_TERMINAL, 0, master, err));
}

/* Touches memory ahead of the command, which would otherwise wait for each page's fault. */
static void warm_up(void)
{
    struct arena arena = {0};
    char stack[WARM_STACK];

    explicit_bzero(stack, sizeof(stack));
    explicit_bzero(childs_stack + sizeof(childs_stack) - WARM_CHILDS_STACK, WARM_CHILDS_STACK);
    arena_alloc(&arena, WARM_HEAP);
    arena_free(&arena);
}

/* All that needs no command. The socket from the spawner keeps the place of the command's. */
static bool get_ready(struct monitor *monitor, int *init, struct error *err)
{
    sigset_t child;

    io_close_others(0, (int[]){monitor->socket, *init}, 2);
    if (*init == MONITOR_SOCKET)
        *init = fcntl(*init, F_DUPFD_CLOEXEC, MONITOR_SOCKET + 1);
    if (monitor->socket != MONITOR_SOCKET) {
        if (*init < 0 || dup3(monitor->socket, MONITOR_SOCKET, O_CLOEXEC) < 0)
            return error_set(err, "cannot take the command: %m; check the limit on open files");
        close(monitor->socket);
        monitor->socket = MONITOR_SOCKET;
    }
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    monitor->children = signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC);
    if (monitor->children < 0 || setsid() < 0)
        return error_set(err, "cannot start the command's session: %m");
    if (poll(&(struct pollfd){monitor->socket, POLLIN, 0}, 1, 0) == 0)
        warm_up();
    return true;
}

/* Exits if the spawner has no command for us after all. */
static void await_command(struct monitor *monitor)
{
    struct message message;

    if (!message_receive(monitor->socket, &message, 0) ||
        dup3(message.fd, monitor->socket, O_CLOEXEC) < 0)
        _exit(EXIT_FAULT);
    close(message.fd);
}

static bool prepare(struct monitor *monitor, int init, struct error *err)
{
    /*
     * No sooner: the kernel lets no process change the priority of one that has a capability which
     * it lacks, and the command would inherit what was done to a spare.
     */
    if (!privileges_drop_rest())
        return error_set(err, "cannot drop the command's privileges: %m");
    if (!request_receive(monitor->socket, monitor->command, &monitor->arena, err) ||
        !fd_passing_open_again(&monitor->command->descriptors, init, err))
        return false;
    close(init);
    monitor->command->rlimits.unseen_tasks = monitor->terms->unseen_tasks;
    monitor->notify = notify_open(&monitor->command->environment, &monitor->arena);
    return pass_terminal(monitor, err);
}

/* It may share the monitor's memory, but has descriptors of its own. */
static int run_command(void *data)
{
    struct monitor *monitor = data;
    const struct descriptors *given = &monitor->command->descriptors;
    int terminal = monitor->job.terminal;
    int socket = monitor->socket;
    struct error err;

    if (fd_passing_place(given, &socket, &terminal, &monitor->arena, &err))
        command_run(monitor->command, socket, terminal, &err);
    message_post_error(socket, INIT_FAILED, &err);
    return EXIT_FAULT;
}

static bool start(struct monitor *monitor, struct error *err)
{
    if (!report(monitor, INIT_STARTED, 0, -1, err))
        return false;
    /* Sharing memory until the exec saves copying it, but a Ctrl-Z meanwhile would stop us too. */
    int sharing =
        monitor->job.terminal < 0 && !monitor->command->holds ? CLONE_VM | CLONE_VFORK : 0;
    monitor->job.pid =
        clone(run_command, childs_stack + sizeof(childs_stack), sharing | SIGCHLD, monitor);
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
static bool handle_message(struct monitor *monitor)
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
        struct pollfd events[] = {{monitor->socket, POLLIN, 0},
                                  {monitor->children, POLLIN, 0},
                                  {monitor->notify, POLLIN, 0}};
        if ((poll(events, COUNT_OF(events), watchdog_timeout(&watchdog)) < 0 && errno != EINTR) ||
            (events[0].revents && !handle_message(monitor))) {
            kill(-monitor->job.pid, SIGKILL);
            job_kill(getpid());
            return error_set(err, "cannot wait for the command: %m");
        }
        if (events[1].revents)
            reap(monitor);
        notify_pass_on(monitor->notify, monitor->socket);
        if (!monitor->ended)
            watchdog_serve(&watchdog, &monitor->job);
    }
    monitor->status = watchdog_finish(&watchdog, monitor->status);
    job_leave(&monitor->job);
    fd_passing_return(&monitor->command->descriptors);
    return report(monitor, INIT_ENDED, monitor->status, -1, err);
}

void monitor_run(int spawner, int init, const struct monitor_terms *terms,
                 const struct title *title)
{
    struct command command;
    struct monitor monitor = {
        .command = &command, .terms = terms, .socket = spawner, .job = {.terminal = -1}};
    struct error err;

    title_set(title, "sbxsh-spare");
    bool ready = get_ready(&monitor, &init, &err);
    await_command(&monitor);
    title_set(title, "sbxsh-monitor");
    if (!ready || !prepare(&monitor, init, &err) || !start(&monitor, &err) ||
        !serve(&monitor, &err))
        message_post_error(monitor.socket, INIT_FAILED, &err);
    /* sbxsh need not wait for this process to be reaped, unless all others must end first. */
    if (!terms->isolated) {
        shutdown(monitor.socket, SHUT_RDWR);
        usleep(FAREWELL_MICROSECONDS);
    }
    _exit(0);
}
