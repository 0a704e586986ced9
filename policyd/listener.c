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
#include "policyd/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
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

static bool find_programs(struct door *door, struct error *err)
{
    struct arena *arena = &door->admission.arena;
    char self[PATH_MAX] = "";

    if (readlink("/proc/self/exe", self, sizeof(self) - 1) <= 0)
        return error_set(err, "cannot read /proc/self/exe: %m; mount /proc");
    door->self = arena_strdup(arena, self);
    door->proxy =
        path_join(arena, path_parent(arena, path_parent(arena, self)), "libexec/sbxsh/sbxproxy");
    return true;
}

static bool start_listening(struct door *door, struct error *err)
{
    const struct sockaddr_un address = {AF_UNIX, DAEMON_SOCKET};
    AUTO_CLOSE int folder = -1;

    if (!folder_make(&folder, RUN_FOLDER, FOLDER_PUBLIC, err))
        return false;
    /* A file of root's, since anyone could lock the folder. */
    door->lock = open(RUN_FOLDER "/lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (door->lock < 0 || flock(door->lock, LOCK_EX | LOCK_NB) < 0)
        return errno == EWOULDBLOCK ? error_set(err, "another sbxpolicyd is running")
                                    : error_set(err, "cannot lock " RUN_FOLDER "/lock: %m");
    unlink(DAEMON_SOCKET);
    door->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (door->socket < 0 ||
        bind(door->socket, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
        chmod(DAEMON_SOCKET, 0666) < 0 || listen(door->socket, BACKLOG) < 0)
        return error_set(err, "cannot listen at " DAEMON_SOCKET ": %m");
    return true;
}

static bool take_signals(struct door *door, struct error *err)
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
    door->signals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    return door->signals >= 0 || error_set(err, "cannot take over signals: %m");
}

bool door_open(struct door *door, struct error *err)
{
    struct rlimit files;

    /* Each caller that waits takes one. */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    *door = (struct door){.last_socket = getdtablesize() - SPARE_DESCRIPTORS};
    door->salt = text_draw(&door->admission.arena, 32);
    return find_programs(door, err) && take_signals(door, err) && start_listening(door, err);
}

static void refresh(struct door *door)
{
    if (!current_refresh(&door->current))
        return;
    current_report(&door->current);
    VEC_EACH (place, &door->admission.places)
        if (place->worker > 0)
            kill(place->worker, SIGHUP);
}

/* All that have come, as the kernel has one queue, in which a flood would stand before others. */
static void line_up(struct door *door)
{
    struct visitor visitor;
    socklen_t size = sizeof(visitor.peer);
    struct error err;

    for (int count = 0; count < 2 * BACKLOG; count++) {
        AUTO_HANG_UP int socket = visitor.socket = accept4(door->socket, NULL, NULL, SOCK_CLOEXEC);
        /* The caller stays in the queue, so poll would not wait. */
        if (socket < 0 && errno != EAGAIN)
            usleep(SHORTAGE_MS * 1000);
        if (socket < 0 || getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &visitor.peer, &size) < 0)
            return;
        visitor.enrolled = enrolment_of(visitor.peer.uid) != ENROLMENT_NONE;
        if (socket > door->last_socket) {
            error_format(&err, ERROR_FAULT,
                         "sbxpolicyd is out of descriptors; ask an admin to raise its limit");
        } else if (admission_line_up(&door->admission, &visitor)) {
            io_take(&socket);
            continue;
        } else {
            error_format(&err, ERROR_FAULT,
                         "sbxpolicyd has too many calls from this account (at most %d at once); "
                         "try again shortly",
                         visitor.enrolled ? ADMISSION_OPEN : ADMISSION_STRANGERS_OPEN);
        }
        worker_refuse(socket, &err);
    }
}

static _Noreturn void become_worker(struct door *door, const struct visitor *visitor)
{
    struct haste haste;

    haste_begin(&haste);
    io_close(&door->socket);
    io_close(&door->lock);
    VEC_EACH (allowance, &door->admission.allowances)
        VEC_EACH (other, &allowance->waiting)
            io_close(&other->socket);
    haste_end(&haste);
    worker_run(&(struct worker){.socket = visitor->socket,
                                .peer = visitor->peer,
                                .enrolled = visitor->enrolled,
                                .current = &door->current,
                                .signals = door->signals,
                                .proxy = door->proxy,
                                .salt = door->salt});
}

static void admit(struct door *door)
{
    struct visitor visitor;
    struct error err;

    if (!admission_next(&door->admission, &visitor, clock_now()))
        return;
    AUTO_HANG_UP int socket = visitor.socket;
    /* It has hung up. */
    if (poll(&(struct pollfd){socket, 0, 0}, 1, 0) == 1)
        return;
    refresh(door);
    pid_t pid = fork();
    if (pid == 0)
        become_worker(door, &visitor);
    if (pid > 0) {
        admission_seat(&door->admission, pid);
        return;
    }
    error_format(&err, ERROR_FAULT, "sbxpolicyd cannot start a process: %m; try again shortly");
    worker_refuse(socket, &err);
}

/* Returns whether to go on. */
static bool obey_signals(struct door *door)
{
    struct signalfd_siginfo info;

    while (read(door->signals, &info, sizeof(info)) == sizeof(info)) {
        door->starts_anew = info.ssi_signo == SIGUSR2;
        if (info.ssi_signo == SIGINT || info.ssi_signo == SIGTERM || door->starts_anew)
            return false;
        if (info.ssi_signo == SIGHUP)
            refresh(door);
    }
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) > 0;)
        admission_release(&door->admission, pid);
    return true;
}

bool door_serve(struct door *door, struct error *err)
{
    if (ftruncate(door->lock, 0) < 0 || dprintf(door->lock, "%d\n", getpid()) < 0)
        return error_set(err, "cannot write " RUN_FOLDER "/lock: %m");
    for (long due = 0;;) {
        struct pollfd events[] = {{door->signals, POLLIN, 0}, {door->socket, POLLIN, 0}};
        if (clock_until(due) == 0) {
            refresh(door);
            cgroup_sweep();
            due = clock_now() + CURRENT_REFRESH_MS;
        }
        int timeout = admission_delay(&door->admission, clock_now(), clock_until(due));
        if (poll(events, COUNT_OF(events), timeout) < 0 && errno != EINTR)
            return error_set(err, "cannot wait for callers: %m");
        if (events[0].revents && !obey_signals(door))
            return unlink(DAEMON_SOCKET) == 0 || errno == ENOENT ||
                   error_set(err, "cannot remove " DAEMON_SOCKET ": %m");
        if (events[1].revents)
            line_up(door);
        admit(door);
    }
}
