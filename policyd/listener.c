#include "policyd/listener.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/no_linger.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/daemon/enrolment.h"
#include "lib/daemon/folders.h"
#include "lib/daemon/places.h"
#include "policyd/cgroup.h"
#include "policyd/dispatch.h"

#include <bsd/libutil.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BACKLOG = 128, /* short, since behind a flood a caller waits until all before it are sorted */
    SPARE_DESCRIPTORS = 64, /* for reading the policy */
    SHORTAGE_MS = 50,
};

static bool find_programs(struct listener *listener, struct error *err)
{
    struct arena *arena = &listener->rate_limit.arena;
    char self[PATH_MAX] = "";

    if (readlink("/proc/self/exe", self, sizeof(self) - 1) <= 0)
        return error_set(err, "cannot read /proc/self/exe: %m; mount /proc");
    listener->self = arena_strdup(arena, self);
    listener->proxy =
        path_join(arena, path_parent(arena, path_parent(arena, self)), "libexec/sbxsh/sbxproxy");
    return true;
}

static bool start_listening(struct listener *listener, struct error *err)
{
    const struct sockaddr_un address = {AF_UNIX, DAEMON_SOCKET};
    AUTO_CLOSE int folder = -1;

    if (!folder_make(&folder, RUN_FOLDER, FOLDER_PUBLIC, err))
        return false;
    /* A file of root's, since anyone could lock the folder. */
    listener->pid_file = pidfile_open(RUN_FOLDER "/lock", 0600, NULL);
    if (!listener->pid_file)
        return errno == EEXIST ? error_set(err, "another sbxpolicyd is running")
                               : error_set(err, "cannot lock " RUN_FOLDER "/lock: %m");
    unlink(DAEMON_SOCKET);
    listener->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener->socket < 0 ||
        bind(listener->socket, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
        chmod(DAEMON_SOCKET, 0666) < 0 || listen(listener->socket, BACKLOG) < 0)
        return error_set(err, "cannot listen at " DAEMON_SOCKET ": %m");
    return true;
}

static bool take_signals(struct listener *listener, struct error *err)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGUSR2);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    listener->signals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    return listener->signals >= 0 || error_set(err, "cannot take over signals: %m");
}

bool listener_open(struct listener *listener, struct error *err)
{
    struct rlimit files;

    /* Each caller that waits takes one. */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    *listener = (struct listener){.last_socket = getdtablesize() - SPARE_DESCRIPTORS};
    listener->salt = text_draw(&listener->rate_limit.arena, 32);
    return find_programs(listener, err) && take_signals(listener, err) &&
           start_listening(listener, err);
}

static void refresh(struct listener *listener)
{
    if (!active_policy_refresh(&listener->current))
        return;
    active_policy_settle(&listener->current);
    VEC_EACH (place, &listener->rate_limit.places)
        if (place->worker > 0)
            kill(place->worker, SIGHUP);
}

/* All that have come, as the kernel has one queue, in which a flood would stand before others. */
static void line_up(struct listener *listener)
{
    struct peer peer;
    socklen_t size = sizeof(peer.peer);
    struct error err;

    for (int count = 0; count < 2 * BACKLOG; count++) {
        AUTO_HANG_UP int socket = peer.socket = accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC);
        /* The caller stays in the queue, so poll would not wait. */
        if (socket < 0 && errno != EAGAIN)
            usleep(SHORTAGE_MS * 1000);
        if (socket < 0 || getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer.peer, &size) < 0)
            return;
        peer.enrolled = enrolment_of(peer.peer.uid) != ENROLMENT_NONE;
        if (socket > listener->last_socket) {
            error_format(&err, ERROR_FAULT,
                         "sbxpolicyd is out of descriptors; ask an admin to raise its limit");
        } else if (rate_limit_line_up(&listener->rate_limit, &peer)) {
            io_take(&socket);
            continue;
        } else {
            error_format(&err, ERROR_FAULT,
                         "sbxpolicyd has too many calls from this account (at most %d at once); "
                         "try again shortly",
                         peer.enrolled ? RATE_LIMIT_OPEN : RATE_LIMIT_STRANGERS_OPEN);
        }
        worker_refuse(socket, &err);
    }
}

static _Noreturn void become_worker(struct listener *listener, const struct peer *peer)
{
    struct no_linger no_linger;

    no_linger_begin(&no_linger);
    io_close(&listener->socket);
    pidfile_close(listener->pid_file);
    VEC_EACH (allowance, &listener->rate_limit.allowances)
        VEC_EACH (other, &allowance->waiting)
            io_close(&other->socket);
    no_linger_end(&no_linger);
    dispatch_run(&(struct worker){.socket = peer->socket,
                                  .peer = peer->peer,
                                  .enrolled = peer->enrolled,
                                  .current = &listener->current,
                                  .signals = listener->signals,
                                  .proxy = listener->proxy,
                                  .salt = listener->salt});
}

static void admit(struct listener *listener)
{
    struct peer peer;
    struct error err;

    if (!rate_limit_next(&listener->rate_limit, &peer, clock_now()))
        return;
    AUTO_HANG_UP int socket = peer.socket;
    /* It has hung up. */
    if (poll(&(struct pollfd){socket, 0, 0}, 1, 0) == 1)
        return;
    refresh(listener);
    pid_t pid = fork();
    if (pid == 0)
        become_worker(listener, &peer);
    if (pid > 0) {
        rate_limit_seat(&listener->rate_limit, pid);
        return;
    }
    error_format(&err, ERROR_FAULT, "sbxpolicyd cannot start a process: %m; try again shortly");
    worker_refuse(socket, &err);
}

/* Returns whether to go on. */
static bool obey_signals(struct listener *listener)
{
    struct signalfd_siginfo info;

    while (read(listener->signals, &info, sizeof(info)) == sizeof(info)) {
        listener->starts_anew = info.ssi_signo == SIGUSR2;
        if (info.ssi_signo == SIGINT || info.ssi_signo == SIGTERM || listener->starts_anew)
            return false;
        if (info.ssi_signo == SIGHUP)
            refresh(listener);
    }
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) > 0;)
        rate_limit_release(&listener->rate_limit, pid);
    return true;
}

bool listener_serve(struct listener *listener, struct error *err)
{
    if (pidfile_write(listener->pid_file) < 0)
        return error_set(err, "cannot write " RUN_FOLDER "/lock: %m");
    for (long due = 0;;) {
        struct pollfd events[] = {{listener->signals, POLLIN, 0}, {listener->socket, POLLIN, 0}};
        if (clock_until(due) == 0) {
            refresh(listener);
            cgroup_sweep();
            due = clock_now() + CURRENT_REFRESH_MS;
        }
        int timeout = rate_limit_delay(&listener->rate_limit, clock_now(), clock_until(due));
        if (poll(events, COUNT_OF(events), timeout) < 0 && errno != EINTR)
            return error_set(err, "cannot wait for callers: %m");
        if (events[0].revents && !obey_signals(listener))
            return unlink(DAEMON_SOCKET) == 0 || errno == ENOENT ||
                   error_set(err, "cannot remove " DAEMON_SOCKET ": %m");
        if (events[1].revents)
            line_up(listener);
        admit(listener);
    }
}
