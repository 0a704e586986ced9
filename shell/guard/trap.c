#include "shell/guard/trap.h"

#include "backends/confine/procfs.h"
#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PIDFD_FOR_THREAD O_EXCL /* from Linux 6.9 */

enum {
    /* The kernel's own result for an interrupted call. SA_RESTART decides what becomes of it. */
    ERESTARTSYS = 512
};

bool trap_receive(struct trap *trap)
{
    trap->request = (struct seccomp_notif){0};
    if (ioctl(trap->listener, SECCOMP_IOCTL_NOTIF_RECV, &trap->request) < 0)
        return false;
    trap->waits = trap->evicted = trap->unrepeatable = false;
    return true;
}

void trap_answer(struct trap *trap, long result)
{
    struct seccomp_notif_resp response = {.id = trap->request.id};

    if (result == TRAP_CONTINUE)
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else if (result < 0)
        response.error = (int)result;
    else
        response.val = result;
    TEMP_FAILURE_RETRY(ioctl(trap->listener, SECCOMP_IOCTL_NOTIF_SEND, &response));
}

bool trap_is_current(const struct trap *trap)
{
    return !TEMP_FAILURE_RETRY(
        ioctl(trap->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &trap->request.id));
}

/* Takes the result of a system call that makes a descriptor. */
static int within_limit(const struct trap *trap, long fd)
{
    if (fd < trap->descriptor_limit)
        return fd < 0 ? -errno : (int)fd;
    close((int)fd);
    return -ENOBUFS;
}

static void forget(struct calling_thread *caller)
{
    if (caller->thread)
        close(caller->pidfd);
    caller->thread = 0;
}

void trap_forget(struct trap *trap)
{
    for (size_t i = 0; i < TRAP_CALLERS; i++)
        forget(&trap->callers[i]);
}

static size_t slot_of(const struct trap *trap)
{
    return trap->request.pid % TRAP_CALLERS;
}

static int meet(const struct trap *trap, struct calling_thread *caller)
{
    pid_t thread = (pid_t)trap->request.pid;
    pid_t process = tgkill(thread, thread, 0) == 0 ? thread : procfs_process_of(thread);
    int pidfd = pidfd_open(thread, PIDFD_FOR_THREAD);
    bool is_exact = pidfd >= 0 || process == thread;

    forget(caller);
    pidfd = within_limit(trap, pidfd < 0 && errno == EINVAL ? pidfd_open(process, 0) : pidfd);
    if (pidfd < 0)
        return pidfd;
    *caller = (struct calling_thread){thread, process, pidfd, is_exact, .name = 0};
    /* The id may have come round to one of init's own threads, which must not be noted. */
    if (trap_is_current(trap))
        return 0;
    forget(caller);
    return -ESRCH;
}

int trap_borrow(struct trap *trap, int fd)
{
    struct calling_thread *caller = &trap->callers[slot_of(trap)];

    if (caller->thread == (pid_t)trap->request.pid &&
        (caller->is_exact || tgkill(caller->process, caller->thread, 0) == 0)) {
        int copy = within_limit(trap, pidfd_getfd(caller->pidfd, fd, 0));
        if (copy != -ESRCH)
            return copy;
    }
    int result = meet(trap, caller);
    return result < 0 ? result : within_limit(trap, pidfd_getfd(caller->pidfd, fd, 0));
}

pid_t trap_process(const struct trap *trap)
{
    return trap->callers[slot_of(trap)].process;
}

/* The path of one of the calling thread's files in /proc. */
static void name_in_proc(struct trap *trap, const char *file, char path[static 64])
{
    struct calling_thread *caller = &trap->callers[slot_of(trap)];

    if (caller->name <= 0)
        caller->name = procfs_name_of(caller->pidfd);
    snprintf(path, 64, "/proc/%d/task/%d/%s", caller->name,
             caller->is_exact ? caller->name : caller->thread, file);
}

static int open_current_folder(struct trap *trap)
{
    char path[64];

    name_in_proc(trap, "cwd", path);
    int folder = open(path, O_PATH | O_CLOEXEC);
    /* The host's /proc has other numbers for threads. Nearly all share their process's folder. */
    if (folder < 0 && errno == ENOENT) {
        snprintf(path, sizeof(path), "/proc/%d/cwd", trap->callers[slot_of(trap)].name);
        folder = open(path, O_PATH | O_CLOEXEC);
    }
    return within_limit(trap, folder);
}

/* For a path that starts with a link to one of the caller's descriptors: that descriptor. */
static int descriptor_in(const struct trap *trap, const char **path)
{
    char own[32];
    const char *const folders[] = {"/proc/self/fd/", "/proc/thread-self/fd/", "/dev/fd/", own};
    char *rest;

    if (strncmp(*path, "/proc/", strlen("/proc/")) != 0 &&
        strncmp(*path, "/dev/", strlen("/dev/")) != 0)
        return -1;
    snprintf(own, sizeof(own), "/proc/%d/fd/", trap_process(trap));
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        if (strncmp(*path, folders[i], strlen(folders[i])) != 0)
            continue;
        const char *number = *path + strlen(folders[i]);
        long fd = strtol(number, &rest, 10);
        if (rest > number && fd >= 0 && fd <= INT_MAX && (!*rest || *rest == '/')) {
            *path = rest + strspn(rest, "/");
            return (int)fd;
        }
    }
    return -1;
}

int trap_open(struct trap *trap, const char *path)
{
    /* Any other link in /proc would be followed with our rights, and "self" would be init. */
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_MAGICLINKS};
    int fd = descriptor_in(trap, &path);
    AUTO_CLOSE int start = -1;

    if (*path != '/') {
        start = fd >= 0 ? trap_borrow(trap, fd) : open_current_folder(trap);
        if (start < 0 || !*path)
            return start == -EBADF ? -ENOENT : io_take(&start);
    }
    return within_limit(trap,
                        TEMP_FAILURE_RETRY(syscall(SYS_openat2, start, path, &how, sizeof(how))));
}

static int copied(ssize_t count, size_t size)
{
    if (count < 0)
        return -errno;
    return (size_t)count == size ? 0 : -EFAULT;
}

int trap_gather(const struct trap *trap, void *ours, size_t size, const struct iovec *theirs,
                size_t count)
{
    struct iovec local = {ours, size};

    if (!size)
        return 0;
    return copied(process_vm_readv((pid_t)trap->request.pid, &local, 1, theirs, count, 0), size);
}

int trap_read(const struct trap *trap, void *ours, uint64_t theirs, size_t size)
{
    return trap_gather(trap, ours, size, &(struct iovec){(void *)theirs, size}, 1);
}

/*
 * The caller can be killed just after the check, and its id given out again. If another command
 * gets it, nothing is gained. A new thread of init must not, or the write would land here.
 */
int trap_write(const struct trap *trap, uint64_t theirs, const void *ours, size_t size)
{
    struct iovec local = {(void *)ours, size};
    struct iovec remote = {(void *)theirs, size};
    int result = -ESRCH;

    pthread_mutex_lock(trap->births);
    if (trap_is_current(trap))
        result =
            copied(process_vm_writev((pid_t)trap->request.pid, &local, 1, &remote, 1, 0), size);
    pthread_mutex_unlock(trap->births);
    return result;
}

/*
 * A signal that is meant for the caller wakes it. The kernel then puts it back to sleep until the
 * answer comes, but now in a sleep that only SIGKILL ends, which shows as the state D.
 */
static bool has_signal(struct trap *trap)
{
    struct arena arena = {0};
    char path[64];

    name_in_proc(trap, "stat", path);
    const char *name_end = strrchr(proc_read(&arena, AT_FDCWD, path), ')');
    bool has = name_end && !strncmp(name_end, ") D", strlen(") D"));
    arena_free(&arena);
    return has;
}

int trap_check_wait(struct trap *trap, long timeout)
{
    trap->waits = true;
    if (!trap_is_current(trap))
        return -ESRCH;
    /* The kernel never restarts a call that has a timeout. */
    if (has_signal(trap))
        return timeout ? -EINTR : -ERESTARTSYS;
    return trap->evicted || (timeout && clock_now() > trap->began + timeout) ? -EAGAIN : 0;
}
