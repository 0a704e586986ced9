#include "shell/init/init.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/wire/init.h"
#include "lib/wire/message.h"
#include "shell/exec/request.h"
#include "shell/init/job_table.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Placeholders go with the session, and must be gone two seconds after its last process. */
    IDLE_MS = 1000,
    /* For what an isolated shell leaves at work, such as the tee in `make > >(tee log)`. */
    STRAGGLER_GRACE_MS = 100,
};

struct init {
    struct arena arena;
    bool isolated;
    int supervisor;
    int children; /* a signalfd */
    struct sandbox sandbox;
    struct job_table job_table;
    bool busy;   /* it has another process */
    long end_at; /* 0 while no end is in sight */
};

static bool tell_supervisor(const struct init *init, enum init_message type, uint32_t number,
                            int fd, struct error *err)
{
    return message_send_number(init->supervisor, type, number, fd) ||
           error_set(err, "cannot report from the sandbox: %m; check the limit on open files");
}

static bool pass_listeners(struct init *init, struct error *err)
{
    VEC_EACH (listener, &init->sandbox.network.listeners) {
        AUTO_CLOSE int fd = io_take(&listener->fd);
        if (!tell_supervisor(init, INIT_LISTENER, listener->kind, fd, err))
            return false;
    }
    return tell_supervisor(init, INIT_BUILT, 0, -1, err);
}

static void close_creators_own(const struct creation *creation, struct arena *arena)
{
    descriptor_list kept = {0};

    VEC_PUSH(arena, &kept, creation->socket);
    VEC_PUSH(arena, &kept, creation->supervisor);
    VEC_PUSH(arena, &kept, creation->mounts);
    VEC_EACH (one, &creation->command->descriptors.list)
        VEC_PUSH(arena, &kept, one->fd);
    io_close_others(STDERR_FILENO + 1, kept.items, kept.count);
}

static bool prepare_process(struct init *init, const struct creation *creation, struct error *err)
{
    const struct attributes *attributes = &creation->command->attributes;
    rlim_t most = attributes->limits[RLIMIT_NOFILE].rlim_max;
    sigset_t child;

    close_creators_own(creation, &init->arena);
    /* Each folder with a placeholder takes a descriptor. */
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    umask(0);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&attributes->ignored, number) == 1)
            signal(number, SIG_DFL);
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    init->children = signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC);
    return (init->children >= 0 && setsid() >= 0) ||
           error_set(err, "cannot start the sandbox's first process: %m; check the limit on "
                          "open files");
}

static bool begin(struct init *init, const struct creation *creation, struct error *err)
{
    struct job_entry *first = job_table_add(&init->job_table, creation->socket);
    const struct identity identity = {creation->uid, creation->gid, creation->mounts};

    first->command = *creation->command;
    init->busy =
        prepare_process(init, creation, err) &&
        sandbox_build(&init->sandbox, &init->arena, &creation->command->plan, &identity, err) &&
        pass_listeners(init, err) && job_table_start(&init->job_table, first, true, err);
    return init->busy;
}

/* Returns whether the session goes on. An idle one that does not fit has no reason to. */
static bool take_command(struct init *init, int socket)
{
    struct job_table *job_table = &init->job_table;
    struct job_entry *entry = job_table_add(job_table, socket);
    plan_list running = job_table_plans(job_table, &entry->arena);
    struct error err;

    if (!request_receive(socket, &entry->command, &entry->arena, &err)) {
        job_table_remove(job_table, entry, &err);
        return true;
    }
    if (!sandbox_adapt(&init->sandbox, &entry->command.plan, &running, !init->busy)) {
        if (init->busy)
            job_table_remove(job_table, entry, NULL);
        return init->busy;
    }
    if (job_table_start(job_table, entry, !init->busy, &err)) {
        init->busy = true;
        init->end_at = 0;
    } else {
        job_table_remove(job_table, entry, &err);
    }
    return true;
}

static bool has_commands(const struct init *init)
{
    AUTO_CLOSEDIR DIR *processes = io_opendir(AT_FDCWD, "/proc", 0);

    for (const struct dirent *entry; processes && (entry = io_next_entry(processes));) {
        long pid = strtol(entry->d_name, NULL, 10);
        if (pid > 1 && pid != init->sandbox.guard.pid && kill((pid_t)pid, 0) == 0)
            return true;
    }
    return !processes;
}

static void reap(struct init *init)
{
    struct signalfd_siginfo signals[4];
    bool tidy = false;
    int status;
    pid_t pid;

    while (read(init->children, signals, sizeof(signals)) > 0)
        continue;
    while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0) {
        struct job_entry *entry = job_table_reap(&init->job_table, pid, status);
        tidy = entry != NULL;
        if (entry && init->isolated) {
            init->end_at = clock_now() + STRAGGLER_GRACE_MS;
        } else if (entry) {
            sandbox_tidy(&init->sandbox);
            job_table_tell(&init->job_table, entry);
            job_table_remove(&init->job_table, entry, NULL);
        }
    }
    if ((pid == 0 && has_commands(init)) || !init->busy)
        return;
    if (!tidy && !init->isolated)
        sandbox_tidy(&init->sandbox);
    init->busy = init->isolated;
    init->end_at = clock_now() + (init->isolated || init->sandbox.view.full ? 0 : IDLE_MS);
}

/* While no process runs the covers are left alone: the host may be removing the workspace. */
static bool serve(struct init *init, struct error *err)
{
    struct sandbox *sandbox = &init->sandbox;
    struct message message;

    while (!init->end_at || clock_until(init->end_at)) {
        struct pollfd events[] = {{init->supervisor, POLLIN, 0},
                                  {init->children, POLLIN, 0},
                                  {sandbox->events, POLLIN, 0},
                                  {init->busy ? sandbox->watch.fd : -1, POLLIN, 0}};
        int timeout = init->busy ? watch_timeout(&sandbox->watch) : -1;
        if (init->end_at && (timeout < 0 || timeout > clock_until(init->end_at)))
            timeout = clock_until(init->end_at);
        if (poll(events, COUNT_OF(events), timeout) < 0 && errno != EINTR)
            return error_set(err, "cannot wait for the command: %m");
        if (events[1].revents)
            reap(init);
        if (events[2].revents)
            events_serve(sandbox->events);
        if (init->busy && !watch_serve(&sandbox->watch, err))
            return error_set(err, "ended the session, as a protection was lost: %s", err->text);
        job_table_tell(&init->job_table, NULL);
        if (events[0].revents && !message_receive(init->supervisor, &message, 0) &&
            errno != EBADMSG)
            return error_set(err, "the session was ended from outside, and the command with it");
        if (events[0].revents && message.fd >= 0 && !take_command(init, message.fd))
            break;
    }
    return true;
}

static void end(struct init *init, const struct error *err)
{
    struct job_table *job_table = &init->job_table;

    /* As pid 1 of our own namespace, this reaches the sandbox's processes and no others. */
    if (getpid() == 1)
        kill(-1, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0)
        continue;
    if (init->busy) {
        sandbox_tidy(&init->sandbox);
        job_table_tell(job_table, job_table->entries.count ? job_table->entries.items[0] : NULL);
    }
    sandbox_remove(&init->sandbox);
    VEC_EACH (entry, &job_table->entries)
        if (err)
            message_post_error((*entry)->socket, INIT_FAILED, err);
}

void init_run(const struct creation *creation)
{
    struct init init = {.isolated = creation->isolated, .supervisor = creation->supervisor};
    struct error err;

    init.job_table = (struct job_table){.sandbox = &init.sandbox, .arena = &init.arena};
    end(&init, begin(&init, creation, &err) && serve(&init, &err) ? NULL : &err);
    /* Nobody waits for the exit, in which the kernel takes its time over inotify and namespaces. */
    publish_stop(&init.sandbox.publisher);
    close(init.supervisor);
    VEC_EACH (entry, &init.job_table.entries)
        close((*entry)->socket);
    _exit(0);
}
