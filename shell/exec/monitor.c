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

struct leader {
    struct command *command;
    struct arena arena;
    int socket;
    int children; /* a signalfd */
    struct job job;
    bool ended;
    int status;
};

static bool tell(const struct leader *leader, enum keeper_message type, int number, int fd,
                 struct error *err)
{
    return message_send_number(leader->socket, type, (uint32_t)number, fd) ||
           error_set(err, "cannot report from the sandbox: %m; check the limit on open files");
}

static bool pass_terminal(struct leader *leader, struct error *err)
{
    const struct descriptors *given = &leader->command->descriptors;
    int outer = descriptors_terminal(given);
    AUTO_CLOSE int master = -1;

    return outer < 0 || (job_open_terminal(&leader->job, outer, &master, err) &&
                         tell(leader, KEEPER_TERMINAL, 0, master, err));
}

static bool prepare(struct leader *leader, struct error *err)
{
    struct command *command = leader->command;
    struct descriptors *given = &command->descriptors;
    sigset_t child;

    prctl(PR_SET_NAME, "sbxsh-leader");
    if (!handover_clear(given, &leader->socket, &leader->arena, err))
        return false;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    leader->children = signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC);
    if (leader->children < 0 || setsid() < 0)
        return error_set(err, "cannot start the command's session: %m");
    if (!pass_terminal(leader, err))
        return false;
    if (!handover_raise(given, &leader->children) || !handover_raise(given, &leader->job.terminal))
        return error_set(err, "cannot pass on the descriptors: %m; check the limit on open files");
    return handover_place(given, &command->plan, leader->job.terminal, err);
}

static int run_command(void *data)
{
    struct leader *leader = data;
    struct error err;

    command_run(leader->command, leader->socket, leader->job.terminal, &err);
    message_post_error(leader->socket, KEEPER_FAILED, &err);
    return EXIT_FAULT;
}

static bool start(struct leader *leader, struct error *err)
{
    static alignas(16) char stack[128 * 1024]; /* the child's, which touches little of it */
    struct message message;

    if (!message_receive(leader->socket, &message, 0) || message.type != KEEPER_GO)
        return error_set(err, "cannot hear from sbxsh: %m");
    if (!tell(leader, KEEPER_STARTED, 0, -1, err))
        return false;
    /* Sharing memory until the exec saves copying it, but a Ctrl-Z meanwhile would stop us too. */
    int sharing = leader->job.terminal < 0 && !leader->command->holds ? CLONE_VM | CLONE_VFORK : 0;
    leader->job.pid = clone(run_command, stack + sizeof(stack), sharing | SIGCHLD, leader);
    if (leader->job.pid < 0)
        return error_set(err, "cannot start the command: %m; check the limit on processes");
    /* The child does the same, but a signal may have to be passed on before it gets to run. */
    setpgid(leader->job.pid, leader->job.pid);
    handover_forget(&leader->command->descriptors);
    return true;
}

/* It never waits for sbxsh, which may itself be stopped. */
static void reap(struct leader *leader)
{
    struct signalfd_siginfo signals[4];
    int status;

    while (read(leader->children, signals, sizeof(signals)) > 0)
        continue;
    while (waitpid(leader->job.pid, &status, WNOHANG | WUNTRACED) > 0) {
        if (!WIFSTOPPED(status)) {
            leader->status = status;
            leader->ended = true;
            return;
        }
        message_post_number(leader->socket, KEEPER_STOPPED, (uint32_t)WSTOPSIG(status));
    }
}

/* Returns whether sbxsh is still there. */
static bool obey(struct leader *leader)
{
    struct message message;

    if (!message_receive(leader->socket, &message, 0))
        return errno == EINTR;
    int number = (int)message_get_number(&message);
    if (message.type == KEEPER_SIGNAL)
        job_signal(&leader->job, number);
    else if (message.type == KEEPER_RESUME)
        job_resume(&leader->job, number != 0);
    return true;
}

static bool serve(struct leader *leader, struct error *err)
{
    struct warden warden = warden_start(&leader->command->bounds, leader->socket);

    while (!leader->ended) {
        struct pollfd events[] = {{leader->socket, POLLIN, 0}, {leader->children, POLLIN, 0}};
        if ((poll(events, COUNT_OF(events), warden_timeout(&warden)) < 0 && errno != EINTR) ||
            (events[0].revents && !obey(leader))) {
            kill(-leader->job.pid, SIGKILL);
            job_kill(getpid());
            return error_set(err, "cannot wait for the command: %m");
        }
        if (events[1].revents)
            reap(leader);
        if (!leader->ended)
            warden_serve(&warden, &leader->job);
    }
    leader->status = warden_finish(&warden, leader->status);
    job_leave(&leader->job);
    handover_return(&leader->command->descriptors);
    return tell(leader, KEEPER_ENDED, leader->status, -1, err);
}

void leader_run(struct command *command, int socket)
{
    struct leader leader = {.command = command, .socket = socket, .job = {.terminal = -1}};
    struct error err;

    if (prepare(&leader, &err) && start(&leader, &err) && serve(&leader, &err))
        _exit(leader.status != 0);
    message_post_error(leader.socket, KEEPER_FAILED, &err);
    _exit(EXIT_FAULT);
}
