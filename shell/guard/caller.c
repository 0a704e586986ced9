#include "shell/guard/caller.h"

#include "lib/base/io.h"
#include "lib/base/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <unistd.h>

#define PIDFD_FOR_THREAD O_EXCL /* from Linux 6.9 */

enum {
    MOST_LEVELS = 33 /* of pid namespaces */
};

/* A line of ids in a file of /proc: one for each pid namespace, from that of /proc inward. */
struct ids {
    pid_t at[MOST_LEVELS];
    size_t count;
};

static struct ids read_ids(int folder, const char *file, const char *label)
{
    struct arena arena = {0};
    struct ids ids = {.count = 0};
    char *rest = strstr(proc_read(&arena, folder, file), label);

    for (rest = rest ? rest + strlen(label) : ""; *rest == '\t' && ids.count < MOST_LEVELS;)
        ids.at[ids.count++] = (pid_t)strtol(rest, &rest, 10);
    arena_free(&arena);
    return ids;
}

bool process_table_open(struct process_table *table, int proc)
{
    struct rlimit files;
    struct ids own = read_ids(proc, "self/status", "\nNSpid:");

    *table = (struct process_table){
        .proc = proc, .own_descriptors = openat(proc, "self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC)};
    if (!own.count || table->own_descriptors < 0 || getrlimit(RLIMIT_NOFILE, &files) < 0)
        return false;
    table->depth = own.count - 1;
    table->descriptor_limit = (int)(MIN(files.rlim_cur, INT_MAX) / 4 * 3);
    return true;
}

pid_t process_table_id(const struct process_table *table, const char *name)
{
    char path[NAME_MAX + sizeof("/status")];
    pid_t id = (pid_t)strtol(name, NULL, 10);

    if (!id || !table->depth)
        return id;
    snprintf(path, sizeof(path), "%s/status", name);
    struct ids ids = read_ids(table->proc, path, "\nNSpid:");
    return ids.count > table->depth ? ids.at[table->depth] : 0;
}

/* Takes the result of a system call that makes a descriptor. */
static int within_limit(const struct caller_handles *caller, int fd)
{
    if (fd < caller->table->descriptor_limit)
        return fd < 0 ? -errno : fd;
    close(fd);
    return -ENOBUFS;
}

void caller_forget(struct caller_handles *caller)
{
    if (caller->thread) {
        io_close(&caller->pidfd);
        io_close(&caller->folder);
        io_close(&caller->status);
    }
    caller->thread = 0;
}

static pid_t process_of(const struct process_table *table, pid_t thread)
{
    char name[32];

    if (tgkill(thread, thread, 0) == 0)
        return thread;
    snprintf(name, sizeof(name), "%d/status", thread);
    struct ids ids = table->depth ? (struct ids){0} : read_ids(table->proc, name, "\nTgid:");
    if (ids.count)
        return ids.at[0];
    /* A process is older than its threads. */
    for (pid_t process = thread; process > 0; process--)
        if (tgkill(process, thread, 0) == 0)
            return process;
    return -1;
}

/* A pidfd does not follow its number to a new thread, and so tells whether the old one lives. */
static bool is_alive(const struct caller_handles *caller)
{
    return pidfd_send_signal(caller->pidfd, 0, NULL, 0) == 0 &&
           (caller->is_exact || tgkill(caller->process, caller->thread, 0) == 0);
}

int caller_find(struct caller_handles *caller, pid_t thread, long now)
{
    /* No id comes round again within a millisecond. If one did, the handles would only fail. */
    if (caller->thread == thread && (caller->seen == now || is_alive(caller))) {
        caller->seen = now;
        return 0;
    }
    caller_forget(caller);
    pid_t process = process_of(caller->table, thread);
    int pidfd = pidfd_open(thread, PIDFD_FOR_THREAD);
    bool is_exact = pidfd >= 0 || process == thread;

    pidfd = within_limit(caller, pidfd < 0 && errno == EINVAL ? pidfd_open(process, 0) : pidfd);
    if (pidfd < 0)
        return pidfd;
    *caller =
        (struct caller_handles){caller->table, thread, process, pidfd, is_exact, -1, -1, now, 0};
    return 0;
}

int caller_borrow(struct caller_handles *caller, int fd)
{
    return within_limit(caller, pidfd_getfd(caller->pidfd, fd, 0));
}

/*
 * With the host's /proc and no pidfds for threads, this is the main thread's folder. Nearly all
 * threads share its current folder and umask.
 */
static int folder_in_proc(struct caller_handles *caller)
{
    const struct process_table *table = caller->table;
    char name[32];

    if (caller->folder >= 0)
        return caller->folder;
    snprintf(name, sizeof(name), "self/fdinfo/%d", caller->pidfd);
    snprintf(name, sizeof(name), "%d",
             table->depth ? read_ids(table->proc, name, "\nPid:").at[0] : caller->thread);
    caller->folder = within_limit(caller, openat(table->proc, name, O_PATH | O_CLOEXEC));
    return caller->folder;
}

static int open_in_proc(struct caller_handles *caller, const char *name, int flags)
{
    int folder = folder_in_proc(caller);

    return folder < 0 ? folder : within_limit(caller, openat(folder, name, flags | O_CLOEXEC));
}

int caller_open_folder(struct caller_handles *caller)
{
    return open_in_proc(caller, "cwd", O_PATH);
}

/* Finds one of the first lines of the file status. The name in the very first has no newline. */
static int read_status(struct caller_handles *caller, const char *label, char value[static 8])
{
    char text[160];

    if (caller->status < 0)
        caller->status = open_in_proc(caller, "status", O_RDONLY);
    if (caller->status < 0)
        return caller->status;
    ssize_t length = pread(caller->status, text, sizeof(text) - 1, 0);
    if (length < 0)
        return -errno;
    text[length] = '\0';
    const char *line = strstr(text, label);
    if (!line)
        return -ESRCH;
    *stpncpy(value, line + strlen(label), 7) = '\0';
    return 0;
}

int caller_umask(struct caller_handles *caller)
{
    char value[8];
    int result = read_status(caller, "\nUmask:\t", value);

    return result ? result : (int)strtol(value, NULL, 8);
}

/*
 * A signal that is meant for the caller wakes it. The kernel then puts it back to sleep until the
 * answer comes, but now in a sleep that only SIGKILL ends, which shows as the state D.
 */
bool caller_has_signal(struct caller_handles *caller)
{
    char state[8] = "";

    return read_status(caller, "\nState:\t", state) == 0 && state[0] == 'D';
}

static pid_t id_of(struct caller_handles *caller, const char *label, bool innermost)
{
    struct ids ids = read_ids(folder_in_proc(caller), "status", label);

    return ids.count ? ids.at[innermost ? ids.count - 1 : 0] : -ESRCH;
}

pid_t caller_own_id(struct caller_handles *caller)
{
    if (caller->own_id <= 0)
        caller->own_id = id_of(caller, "\nNStgid:", true);
    return caller->own_id;
}

int caller_name_in_proc(struct caller_handles *caller, bool thread, char name[static 32])
{
    bool innermost = !caller->table->is_in_view;
    pid_t process = id_of(caller, "\nNStgid:", innermost);

    if (thread)
        snprintf(name, 32, "%d/task/%d", process, id_of(caller, "\nNSpid:", innermost));
    else
        snprintf(name, 32, "%d", process);
    return MIN(process, 0);
}

/* The highest number that the limit allows is nearly always free. */
bool caller_has_room(struct caller_handles *caller)
{
    struct rlimit files;

    if (prlimit(caller->thread, RLIMIT_NOFILE, NULL, &files) < 0)
        return true;
    for (int fd = (int)MIN(files.rlim_cur, INT_MAX); fd-- > 0;) {
        AUTO_CLOSE int copy = pidfd_getfd(caller->pidfd, fd, 0);
        if (copy < 0)
            return true;
    }
    return false;
}
