#include "shell/exec/spawner.h"

#include "backends/confine/landlock.h"
#include "backends/confine/namespaces.h"
#include "backends/mount/mounts.h"
#include "backends/net/network.h"
#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/wire/init.h"
#include "lib/wire/message.h"
#include "lib/wire/spawner.h"
#include "shell/exec/job.h"
#include "shell/exec/process_attributes.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* For what an isolated shell leaves at work, such as the tee in `make > >(tee log)`. */
    STRAGGLER_GRACE_MS = 100,
    /* A child that ends with another signal than SIGCHLD counts for wait only under __WALL. */
    MONITOR_ENDS = SIGUSR1,
};

struct running {
    pid_t monitor; /* 0 once an isolated command's has ended */
    int socket;
    uint32_t tag;
};

struct spawner {
    struct arena arena;
    struct spawner_terms terms;
    const struct title *title;
    int init;
    int guard; /* until it has the seccomp listener */
    int pid_counter;
    int oom_file;      /* our own OOM_SCORE_ADJ_FILE, or -1 */
    int oom_score_adj; /* what it holds */
    int children;      /* a signalfd */
    VEC(struct running) jobs;
    pid_t spare;      /* a monitor that has no command yet, or 0 */
    int spare_socket; /* on which it waits for one */
    uint32_t joins;
    long end_at; /* 0 while no end is in sight */
};

static bool report(const struct spawner *spawner, enum spawner_message type, uint32_t number,
                   int fd, struct error *err)
{
    return message_send_number(spawner->init, type, number, fd) ||
           error_set(err, "cannot report from the sandbox: %m; check the limit on open files");
}

static bool await(const struct spawner *spawner, struct message *message, struct error *err)
{
    return message_receive(spawner->init, message, 0) ||
           error_set(err, "cannot set up the sandbox: %m; check the limit on open files");
}

/* A /proc shows the pid namespace of whoever makes it. */
static bool make_namespaces(const struct spawner *spawner, struct error *err)
{
    /* uid 0 needs no capability to write the kernel's settings. */
    AUTO_CLOSE int proc =
        mounts_new("proc", NULL, NULL, (geteuid() ? PLAIN : READ_ONLY) | MOUNT_ATTR_NOEXEC);
    AUTO_CLOSE int network = -1;
    bool redirects;

    return report(spawner, SPAWNER_PROC, proc < 0 ? (uint32_t)errno : 0, proc, err) &&
           network_make(&network, &redirects, err) &&
           report(spawner, SPAWNER_NETWORK, redirects, network, err);
}

static bool confine(struct spawner *spawner, struct error *err)
{
    AUTO_CLOSE int listener = -1;
    struct message message;

    if (!await(spawner, &message, err))
        return false;
    AUTO_CLOSE int root = message.fd;
    message_get_bytes(&message, &spawner->terms, sizeof(spawner->terms));
    if (!namespaces_enter_root(root, err) ||
        !privileges_drop(UINT64_C(1) << CAP_CHECKPOINT_RESTORE, err) ||
        !privileges_filter_calls(spawner->terms.filter, &listener, err))
        return false;
    /* If this fails, the guard tells init. */
    if (listener >= 0)
        message_send_number(spawner->guard, SPAWNER_FILTERED, 0, listener);
    io_close(&spawner->guard);
    if (!await(spawner, &message, err))
        return false;
    AUTO_CLOSE int ruleset = message.fd;
    if (ruleset >= 0 && !landlock_enforce(ruleset, err))
        return false;
    /* Landlock lets commands reach only those abstract sockets that were made in their domain. */
    AUTO_CLOSE int tasks = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return report(spawner, SPAWNER_CONFINED, 0, tasks, err);
}

/* Its sbxsh holds this end too, until it hears something. */
static void hang_up(int socket)
{
    shutdown(socket, SHUT_RDWR);
    close(socket);
}

static void forget_spare(struct spawner *spawner)
{
    spawner->spare = 0;
    io_close(&spawner->spare_socket);
}

/* Fails with errno. */
static bool fork_spare(struct spawner *spawner)
{
    int pair[2];

    forget_spare(spawner);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return false;
    AUTO_CLOSE int ours = pair[0];
    AUTO_CLOSE int theirs = pair[1];
    pid_t pid = (pid_t)syscall(SYS_clone, MONITOR_ENDS, NULL, NULL, NULL, NULL);
    if (pid == 0)
        monitor_run(theirs, spawner->init, &spawner->terms.monitor, spawner->title);
    if (pid < 0)
        return false;
    spawner->spare = pid;
    spawner->spare_socket = io_take(&ours);
    return true;
}

/*
 * Only a dumpable process can open its own oom_score_adj, which a monitor must never be. So it
 * inherits the value. One that the kernel refuses stays as the session has it.
 */
static bool fork_spare_with(struct spawner *spawner, int oom_score_adj)
{
    if (oom_score_adj == spawner->oom_score_adj)
        return fork_spare(spawner);
    dprintf(spawner->oom_file, "%d", oom_score_adj);
    bool forked = fork_spare(spawner);
    int cause = errno;
    dprintf(spawner->oom_file, "%d", spawner->oom_score_adj);
    errno = cause;
    return forked;
}

static bool employ_spare(const struct spawner *spawner, int socket, pid_t wished)
{
    if (!spawner->spare)
        return false;
    namespaces_suggest_pid(spawner->pid_counter, wished);
    return message_send_number(spawner->spare_socket, SPAWNER_JOIN, 0, socket);
}

static void start_monitor(struct spawner *spawner, struct message *join)
{
    struct join_wishes wishes;

    message_get_bytes(join, &wishes, sizeof(wishes));
    uint32_t tag = message_get_number(join);
    int socket = join->fd;
    struct error err;

    spawner->joins++;
    if ((wishes.oom_score_adj == spawner->oom_score_adj &&
         employ_spare(spawner, socket, wishes.pid)) ||
        (fork_spare_with(spawner, wishes.oom_score_adj) &&
         employ_spare(spawner, socket, wishes.pid))) {
        VEC_PUSH(&spawner->arena, &spawner->jobs, (struct running){spawner->spare, socket, tag});
        forget_spare(spawner);
        return;
    }
    error_format(&err, ERROR_FAULT, "cannot start the command: %m; check the limit on processes");
    message_post_error(socket, INIT_FAILED, &err);
    hang_up(socket);
    message_send_number(spawner->init, SPAWNER_ENDED, tag, -1);
}

static void note_end(struct spawner *spawner, struct running *job, int status)
{
    /* As after `kill -9 -1`, which would have taken the parent of a plain shell too. */
    if (WIFSIGNALED(status)) {
        job_kill(job->monitor);
        message_post_number(job->socket, INIT_ENDED, W_EXITCODE(0, SIGKILL));
    }
    job->monitor = 0;
    if (spawner->terms.monitor.isolated) {
        spawner->end_at = clock_now() + STRAGGLER_GRACE_MS;
    } else {
        hang_up(job->socket);
        message_send_number(spawner->init, SPAWNER_ENDED, job->tag, -1);
        *job = spawner->jobs.items[--spawner->jobs.count];
    }
}

static void note_child(struct spawner *spawner, pid_t pid, int status)
{
    struct running *job = NULL;

    VEC_EACH (each, &spawner->jobs)
        job = each->monitor == pid ? each : job;
    if (!job && pid != spawner->spare)
        return;
    /* A command may stop a monitor, but its sbxsh must hear how it ends. */
    if (WIFSTOPPED(status))
        kill(pid, SIGCONT);
    else if (job)
        note_end(spawner, job, status);
    else
        forget_spare(spawner);
}

static bool has_monitors_at_work(const struct spawner *spawner)
{
    VEC_EACH (job, &spawner->jobs)
        if (job->monitor)
            return true;
    return false;
}

static void reap(struct spawner *spawner)
{
    struct signalfd_siginfo signals[4];
    size_t jobs = spawner->jobs.count;
    int status;

    while (read(spawner->children, signals, sizeof(signals)) == sizeof(signals))
        continue;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;)
        note_child(spawner, pid, status);
    if (!spawner->joins || has_monitors_at_work(spawner))
        return;
    /* The kernel has each orphan end with SIGCHLD, so this overlooks only the spare. */
    bool idle = waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) < 0;
    if (idle && spawner->terms.monitor.isolated)
        spawner->end_at = clock_now();
    else if (idle)
        message_send_number(spawner->init, SPAWNER_IDLE, spawner->joins, -1);
    /* It takes the place that limits.processes leaves for a monitor. */
    if (jobs && !spawner->terms.monitor.isolated)
        (void)fork_spare(spawner);
}

static bool serve(struct spawner *spawner, struct error *err)
{
    struct message message;

    while (!spawner->end_at || clock_until(spawner->end_at)) {
        struct pollfd events[] = {{spawner->init, POLLIN, 0}, {spawner->children, POLLIN, 0}};
        int timeout = spawner->end_at ? clock_until(spawner->end_at) : -1;
        if (poll(events, COUNT_OF(events), timeout) < 0 && errno != EINTR)
            return error_set(err, "cannot wait for the command: %m");
        if (events[0].revents && !await(spawner, &message, err))
            return false;
        if (events[0].revents && message.type == SPAWNER_END) {
            message_get_number(&message);
            return error_set(err, "%s", message_get_text(&message));
        }
        size_t jobs = spawner->jobs.count;
        if (events[0].revents)
            start_monitor(spawner, &message);
        /* Also after a fork that failed, which may leave the session idle. */
        if (events[1].revents || (events[0].revents && spawner->jobs.count == jobs))
            reap(spawner);
    }
    return true;
}

static bool prepare(struct spawner *spawner, struct error *err)
{
    sigset_t child;

    io_close_others(0, (int[]){spawner->init, spawner->guard, spawner->pid_counter}, 3);
    /* No command exists yet that could use this moment. */
    prctl(PR_SET_DUMPABLE, 1);
    spawner->oom_file = open(OOM_SCORE_ADJ_FILE, O_RDWR | O_CLOEXEC);
    if (prctl(PR_SET_DUMPABLE, 0) < 0)
        return error_set(err, "cannot start the sandbox: %m");
    spawner->oom_score_adj = attributes_read_oom_score_adj(spawner->oom_file);
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigaddset(&child, MONITOR_ENDS);
    spawner->children = signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC);
    return (spawner->children >= 0 && setsid() >= 0) ||
           error_set(err, "cannot start the sandbox: %m; check the limit on open files");
}

void spawner_run(int init, int guard, int pid_counter, const struct title *title)
{
    struct spawner spawner = {.init = init,
                              .guard = guard,
                              .pid_counter = pid_counter,
                              .title = title,
                              .spare_socket = -1};
    struct error err;

    title_set(title, "sbxsh-spawner");
    if (!prepare(&spawner, &err) || !make_namespaces(&spawner, &err) || !confine(&spawner, &err)) {
        message_post_error(init, SPAWNER_FAILED, &err);
        _exit(EXIT_FAULT);
    }
    (void)fork_spare(&spawner);
    bool good = serve(&spawner, &err);
    /* No sbxsh hears of the end while a process is left. This reaches only our own namespace. */
    if (getpid() == 1)
        kill(-1, SIGKILL);
    forget_spare(&spawner);
    while (waitpid(-1, NULL, __WALL) > 0)
        continue;
    VEC_EACH (job, &spawner.jobs) {
        if (!good && job->monitor)
            message_post_error(job->socket, INIT_FAILED, &err);
        hang_up(job->socket);
    }
    _exit(0);
}
