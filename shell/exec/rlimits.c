#include "shell/exec/rlimits.h"

#include "backends/confine/procfs.h"
#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/policy/policy.h"
#include "lib/wire/init.h"
#include "lib/wire/message.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    COUNT_EVERY_MS = 1000,
    GRACE_MS = 2000, /* between SIGTERM and SIGKILL */
};

/* Of those in /proc, the spawner and a monitor are ours. */
static long task_limit(const struct rlimits *rlimits)
{
    return rlimits->processes + 2;
}

static bool lower(unsigned kind, long most)
{
    struct rlimit now;

    return getrlimit(kind, &now) == 0 &&
           setrlimit(kind, &(struct rlimit){MIN(now.rlim_cur, (rlim_t)most),
                                            MIN(now.rlim_max, (rlim_t)most)}) == 0;
}

/* A socket pair names its maker to whoever holds an end, in any pid namespace. */
static bool enlist(int socket, bool *memory_is_bound)
{
    struct message answer;
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return false;
    AUTO_CLOSE int ours = pair[0];
    bool sent = message_send_number(socket, INIT_ENLIST, 0, pair[1]);
    io_close(&pair[1]);
    if (!sent || !message_receive(ours, &answer, 0))
        return false;
    *memory_is_bound = message_get_number(&answer) != 0;
    return true;
}

/*
 * The kernel counts RLIMIT_NPROC in each user namespace, so it holds for the session as a whole.
 * RLIMIT_DATA leaves out address space that is only reserved, of which node takes gigabytes.
 */
bool rlimits_impose(const struct rlimits *rlimits, int socket, struct error *err)
{
    bool memory_is_bound = false;

    if ((rlimits->enlists && !enlist(socket, &memory_is_bound)) ||
        (rlimits->processes && !lower(RLIMIT_NPROC, task_limit(rlimits) + rlimits->unseen_tasks)) ||
        (rlimits->memory && !memory_is_bound && !lower(RLIMIT_DATA, rlimits->memory)))
        return error_set(err, "cannot put the command under its limits: %m");
    return true;
}

struct watchdog watchdog_start(const struct rlimits *rlimits, int socket)
{
    long now = clock_now();

    return (struct watchdog){.rlimits = rlimits,
                             .socket = socket,
                             .deadline = rlimits->timeout ? now + rlimits->timeout * 1000 : 0,
                             .count_at = rlimits->processes ? now + COUNT_EVERY_MS : 0};
}

int watchdog_timeout(const struct watchdog *watchdog)
{
    long due = watchdog->deadline && watchdog->count_at
                   ? MIN(watchdog->deadline, watchdog->count_at)
                   : MAX(watchdog->deadline, watchdog->count_at);

    return due ? clock_until(due) : -1;
}

/* The host's /proc has everyone's processes, and another number for the spawner. */
static bool proc_is_ours(void)
{
    return procfs_number("self/status", "PPid") == 1;
}

static long count_tasks(void)
{
    AUTO_CLOSEDIR DIR *processes = io_opendir(AT_FDCWD, "/proc", 0);
    char path[NAME_MAX + sizeof("/task")];
    struct stat info;
    long count = 0;

    for (const struct dirent *entry; processes && (entry = io_next_entry(processes));) {
        snprintf(path, sizeof(path), "%s/task", entry->d_name);
        if (isdigit((unsigned char)path[0]) && fstatat(dirfd(processes), path, &info, 0) == 0)
            count += (long)info.st_nlink - 2;
    }
    return count;
}

/* The kernel keeps no record of a fork that an rlimit refused. */
static void count(struct watchdog *watchdog, long just_ended)
{
    watchdog->count_at = clock_now() + COUNT_EVERY_MS;
    if (count_tasks() + just_ended < task_limit(watchdog->rlimits))
        return;
    if (proc_is_ours())
        message_post_number(watchdog->socket, INIT_LIMIT, LIMIT_PROCESSES);
    watchdog->count_at = 0;
}

void watchdog_serve(struct watchdog *watchdog, const struct job *job)
{
    if (watchdog->count_at && !clock_until(watchdog->count_at))
        count(watchdog, 0);
    if (!watchdog->deadline || clock_until(watchdog->deadline))
        return;
    if (watchdog->timed_out) {
        kill(job->pid, SIGKILL);
        watchdog->deadline = 0;
        return;
    }
    message_post_number(watchdog->socket, INIT_LIMIT, LIMIT_TIMEOUT);
    job_signal(job, SIGTERM);
    kill(-job->pid, SIGCONT);
    watchdog->timed_out = true;
    watchdog->deadline = clock_now() + GRACE_MS;
}

int watchdog_finish(struct watchdog *watchdog, int status)
{
    if (watchdog->count_at && status != 0)
        count(watchdog, 1);
    if (!watchdog->timed_out)
        return status;
    job_kill(getpid());
    /* Work that was cut short must not pass for a success. */
    return status != 0 ? status : W_EXITCODE(0, SIGTERM);
}
