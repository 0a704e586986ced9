#include "shell/guard/trap.h"

#include "backends/confine/privileges.h"
#include "lib/base/clock.h"
#include "lib/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    /* The kernel's own result for an interrupted call. SA_RESTART decides what becomes of it. */
    ERESTARTSYS = 512,
    TEXT_PIECE = 4096, /* divides every page size, so a piece is readable whole or not at all */
};

bool trap_loses_answers(const char *release, const char *version)
{
    /* The first release with the fix, in each series that Debian has. */
    static const char *const mended[][2] = {{"6.1.", "6.1.156"}, {"6.12.", "6.12.53"}};
    const char *debian = strstr(version, " Debian ");

    /* Debian 12 calls all of its kernels 6.1.0, and has the true number in the version. */
    if (debian && !strncmp(release, "6.1.0-", strlen("6.1.0-")))
        release = debian + strlen(" Debian ");
    for (size_t i = 0; i < COUNT_OF(mended); i++)
        if (!strncmp(release, mended[i][0], strlen(mended[i][0])))
            return strverscmp(release, mended[i][1]) < 0;
    return strverscmp(release, "6.18") < 0;
}

void trap_begin(struct trap *trap, const struct seccomp_notif *request)
{
    trap->request = *request;
    trap->began = clock_now();
    trap->caller = NULL;
    trap->interruptible = trap->waits = trap->evicted = trap->unrepeatable = false;
}

void trap_expect_delay(struct trap *trap, bool interruptible)
{
    trap->interruptible = interruptible;
    trap->on_slow(trap->owner);
}

int trap_find_caller(struct trap *trap)
{
    trap->caller = &trap->callers[trap->request.pid % TRAP_CALLERS];
    trap->caller->table = &trap->context->processes;
    return caller_find(trap->caller, (pid_t)trap->request.pid, trap->began);
}

int trap_use(struct trap *trap, uint32_t capabilities)
{
    if (trap->capabilities != capabilities && !privileges_use(capabilities))
        return -errno;
    trap->capabilities = capabilities;
    return 0;
}

/*
 * Before Linux 6.18, a caller that a signal has woken, but that has not run since, drops the answer
 * and makes its call again. A request to add a descriptor returns only when the caller has run, and
 * from then on no signal wakes it. This one names a number too high to be had, and so adds none.
 */
static void hold_still(const struct trap *trap)
{
    struct seccomp_notif_addfd request = {.id = trap->request.id,
                                          .flags = SECCOMP_ADDFD_FLAG_SETFD,
                                          .srcfd = (uint32_t)trap->listener,
                                          .newfd = INT_MAX};

    TEMP_FAILURE_RETRY(ioctl(trap->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request));
}

bool trap_answers_slowly(const struct trap *trap)
{
    return trap->unrepeatable && trap->context->loses_answers;
}

void trap_answer(struct trap *trap, long result)
{
    struct seccomp_notif_resp response = {.id = trap->request.id};

    if (result == TRAP_ANSWERED)
        return;
    if (trap_answers_slowly(trap))
        hold_still(trap);
    if (result == TRAP_CONTINUE)
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else if (result < 0)
        response.error = (int)result;
    else
        response.val = result;
    TEMP_FAILURE_RETRY(ioctl(trap->listener, SECCOMP_IOCTL_NOTIF_SEND, &response));
}

long trap_give(struct trap *trap, int fd, bool close_on_exec, bool at_once)
{
    /* If a signal cuts short the request that also answers, the caller is told that it got 0. */
    at_once = at_once && !trap->interruptible && !trap->context->loses_answers;
    struct seccomp_notif_addfd request = {.id = trap->request.id,
                                          .flags = at_once ? SECCOMP_ADDFD_FLAG_SEND : 0,
                                          .srcfd = (uint32_t)fd,
                                          .newfd_flags = close_on_exec ? O_CLOEXEC : 0};
    long given = TEMP_FAILURE_RETRY(ioctl(trap->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request));

    given = given < 0 ? -errno : given;
    /* Nor can a suspend be kept from cutting it short. The caller must not write to descriptor 0.
     */
    if (at_once && (given == -EINPROGRESS || given == -ENOENT))
        tgkill(trap->caller->process, trap->caller->thread, SIGKILL);
    close(fd);
    if (given < 0)
        return given;
    trap->unrepeatable = false; /* this has held the caller still */
    return at_once ? TRAP_ANSWERED : given;
}

bool trap_is_current(const struct trap *trap)
{
    return !TEMP_FAILURE_RETRY(
        ioctl(trap->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &trap->request.id));
}

void trap_forget(struct trap *trap)
{
    for (size_t i = 0; i < TRAP_CALLERS; i++)
        caller_forget(&trap->callers[i]);
    /* The current folder would keep its volume from being unmounted. */
    if (chdir("/") < 0)
        return;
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

int trap_read_text(const struct trap *trap, char *ours, uint64_t theirs, size_t size)
{
    /* Most are short, and copying costs by the byte. */
    for (size_t done = 0, most = 256; done < size; most = size) {
        size_t piece = MIN(MIN(most, size - done), TEXT_PIECE - (theirs + done) % TEXT_PIECE);
        int result = trap_read(trap, ours + done, theirs + done, piece);
        if (result || memchr(ours + done, '\0', piece))
            return result;
        done += piece;
    }
    return -ENAMETOOLONG;
}

/*
 * The caller can be killed just after the check, and its id given out again. If another command
 * gets it, nothing is gained. A new thread of the guard must not, or the write would land here.
 */
int trap_write(const struct trap *trap, uint64_t theirs, const void *ours, size_t size)
{
    struct iovec local = {(void *)ours, size};
    struct iovec remote = {(void *)theirs, size};
    int result = -ESRCH;

    pthread_mutex_lock(&trap->context->births);
    if (trap_is_current(trap))
        result =
            copied(process_vm_writev((pid_t)trap->request.pid, &local, 1, &remote, 1, 0), size);
    pthread_mutex_unlock(&trap->context->births);
    return result;
}

int trap_check_wait(struct trap *trap, long timeout)
{
    trap->waits = true;
    if (!trap_is_current(trap))
        return -ESRCH;
    /* The kernel never restarts a call that has a timeout. */
    if (caller_has_signal(trap->caller))
        return timeout ? -EINTR : -ERESTARTSYS;
    return trap->evicted || (timeout && clock_now() > trap->began + timeout) ? -EAGAIN : 0;
}
