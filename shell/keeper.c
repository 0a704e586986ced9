#include "shell/keeper.h"

#include "backends/bare.h"
#include "backends/watch.h"
#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/wire/keeper.h"
#include "lib/wire/message.h"
#include "shell/job.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdalign.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* For what the shell leaves at work, such as the tee in `make > >(tee log)`. */
enum {
    STRAGGLER_GRACE_MS = 100
};

struct keeper {
    const struct command *command;
    struct arena arena;
    int control;
    int children; /* a signalfd */
    struct sandbox sandbox;
    struct watch watch;
    struct job job;
    int status;
    long end_at; /* set once the command has ended */
};

static bool tell(const struct keeper *keeper, enum keeper_message type, int number, int fd,
                 struct error *err)
{
    return message_send_number(keeper->control, type, (uint32_t)number, fd) ||
           error_set(err, "cannot report from the sandbox: %m; check the limit on open files");
}

/* While the command runs nothing may wait for sbxsh, which may be stopped: covers need mending. */
static void tell_stop(const struct keeper *keeper, int signal)
{
    struct message message;

    message_start(&message, KEEPER_STOPPED);
    message_put_number(&message, (uint32_t)signal);
    message_send(keeper->control, &message, MSG_DONTWAIT);
}

static void tell_notes(const struct keeper *keeper, string_list *notes, int flags)
{
    struct message message;

    VEC_EACH (note, notes) {
        message_start(&message, KEEPER_NOTICE);
        message_put_text(&message, *note);
        message_send(keeper->control, &message, flags);
    }
    notes->count = 0;
}

static void tell_failure(const struct keeper *keeper, const struct error *err)
{
    struct message message;

    message_start(&message, KEEPER_FAILED);
    message_put_number(&message, err->kind);
    message_put_text(&message, err->text);
    message_send(keeper->control, &message, 0);
}

static bool pass_listeners(struct keeper *keeper, struct error *err)
{
    VEC_EACH (listener, &keeper->sandbox.network.listeners) {
        AUTO_CLOSE int fd = io_take(&listener->fd);
        if (!tell(keeper, KEEPER_LISTENER, listener->kind, fd, err))
            return false;
    }
    tell_notes(keeper, &keeper->sandbox.publisher.notes, 0);
    return true;
}

static bool pass_terminal(struct keeper *keeper, struct error *err)
{
    AUTO_CLOSE int master = -1;
    int outer = keeper->command->descriptors.terminal;

    return outer < 0 || (job_open_terminal(&keeper->job, outer, &master, err) &&
                         tell(keeper, KEEPER_TERMINAL, 0, master, err));
}

static bool prepare_process(struct keeper *keeper, struct error *err)
{
    rlim_t most = keeper->command->files.rlim_max;
    sigset_t child;

    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    keeper->children = signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC);
    if (keeper->children < 0 || setsid() < 0)
        return error_set(err, "cannot start the sandbox's first process: %m; check the limit on "
                              "open files");
    /* Each folder with a placeholder takes a descriptor. */
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    umask(0);
    return true;
}

static bool build(struct keeper *keeper, struct error *err)
{
    const struct command *command = keeper->command;

    return prepare_process(keeper, err) &&
           sandbox_build(&keeper->sandbox, &keeper->arena, command->plan, &command->identity,
                         err) &&
           pass_listeners(keeper, err) && pass_terminal(keeper, err);
}

static int run_command(void *data)
{
    struct keeper *keeper = data;
    struct error err;

    command_confine_and_run(keeper->command, &keeper->sandbox, keeper->job.terminal, &err);
    tell_failure(keeper, &err);
    return EXIT_FAULT;
}

static bool start_command(struct keeper *keeper, struct error *err)
{
    static alignas(16) char stack[128 * 1024]; /* the child's, which touches little of it */

    watch_start(&keeper->watch, &keeper->sandbox.view);
    if (!tell(keeper, KEEPER_STARTED, 0, -1, err))
        return false;
    /* Sharing memory until the exec saves copying it, but a Ctrl-Z meanwhile would stop us too. */
    int sharing = keeper->job.terminal < 0 ? CLONE_VM | CLONE_VFORK : 0;
    keeper->job.pid = clone(run_command, stack + sizeof(stack), sharing | SIGCHLD, keeper);
    if (keeper->job.pid < 0)
        return error_set(err, "cannot start the command: %m; check the limit on processes");
    /* The child does the same, but a signal may have to be passed on before it gets to run. */
    setpgid(keeper->job.pid, keeper->job.pid);
    descriptors_release(&keeper->command->descriptors, false);
    return true;
}

/* Returns whether any process is left. */
static bool reap(struct keeper *keeper)
{
    struct signalfd_siginfo signals[4];
    int status;
    pid_t pid;

    while (read(keeper->children, signals, sizeof(signals)) > 0)
        continue;
    while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0) {
        if (pid != keeper->job.pid || keeper->end_at)
            continue;
        if (WIFSTOPPED(status)) {
            tell_stop(keeper, WSTOPSIG(status));
        } else {
            keeper->status = status;
            keeper->end_at = clock_now() + STRAGGLER_GRACE_MS;
        }
    }
    return pid == 0;
}

/* Returns whether sbxsh is still there. */
static bool obey(struct keeper *keeper)
{
    struct message message;

    if (!message_receive(keeper->control, &message, 0))
        return false;
    int number = (int)message_get_number(&message);
    if (message.type == KEEPER_SIGNAL)
        job_signal(&keeper->job, number);
    else if (message.type == KEEPER_RESUME)
        job_resume(&keeper->job, number != 0);
    return true;
}

static bool serve(struct keeper *keeper, struct error *err)
{
    for (;;) {
        struct pollfd events[] = {{keeper->control, POLLIN, 0},
                                  {keeper->children, POLLIN, 0},
                                  {keeper->watch.fd, POLLIN, 0},
                                  {keeper->sandbox.events, POLLIN, 0}};
        int timeout = watch_timeout(&keeper->watch);
        if (keeper->end_at && (timeout < 0 || timeout > clock_until(keeper->end_at)))
            timeout = clock_until(keeper->end_at);
        if (poll(events, COUNT_OF(events), timeout) < 0 && errno != EINTR)
            return error_set(err, "cannot wait for the command: %m");
        if ((events[0].revents && !obey(keeper)) || (events[1].revents && !reap(keeper)) ||
            (keeper->end_at && clock_until(keeper->end_at) == 0))
            return true;
        events_serve(keeper->sandbox.events);
        if (!watch_serve(&keeper->watch, err))
            return error_set(err, "ended the command, as a protection was lost: %s", err->text);
        tell_notes(keeper, &keeper->watch.notes, MSG_DONTWAIT);
        if (keeper->command->plan->names_git)
            tell_notes(keeper, &keeper->watch.hints, MSG_DONTWAIT);
    }
}

static void end_processes(struct keeper *keeper)
{
    /* As pid 1 of our own namespace, this reaches the sandbox's processes and no others. */
    if (getpid() == 1)
        kill(-1, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0)
        continue;
    if (keeper->job.pid <= 0)
        return;
    watch_drain(&keeper->watch);
    string_list notes = bare_disarm(&keeper->sandbox.view);
    tell_notes(keeper, &keeper->watch.notes, 0);
    if (keeper->command->plan->names_git || keeper->status != 0)
        tell_notes(keeper, &keeper->watch.hints, 0);
    tell_notes(keeper, &notes, 0);
}

void keeper_run(const struct command *command, int control)
{
    struct keeper keeper = {.command = command,
                            .control = control,
                            .job = {.terminal = -1},
                            .status = W_EXITCODE(EXIT_FAULT, 0)};
    struct error err;

    bool good = build(&keeper, &err) && start_command(&keeper, &err) && serve(&keeper, &err);
    end_processes(&keeper);
    sandbox_remove(&keeper.sandbox);
    if (!good)
        tell_failure(&keeper, &err);
    /* sbxsh does not wait for the exit, in which the kernel takes its time over the namespaces. */
    message_send_number(control, KEEPER_ENDED, (uint32_t)keeper.status, -1);
    _exit(0);
}
