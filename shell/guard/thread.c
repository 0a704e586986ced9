#include "shell/guard/thread.h"

#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    STACK_BYTES = 512 * 1024, /* the default follows `ulimit -s`, which may be vast */
    SLICE_NS = 500 * 1000,    /* the default is 700 us or more; a far shorter one slows calls */
};

static void on_interrupt(int number)
{
    (void)number;
}

bool thread_prepare(void)
{
    sigset_t blocked;

    /* Each further arena would reserve 64 MB, which `ulimit -v` may not allow. */
    mallopt(M_ARENA_MAX, 1);
    sigfillset(&blocked);
    sigdelset(&blocked, THREAD_INTERRUPT);
    return sigaction(THREAD_INTERRUPT, &(struct sigaction){.sa_handler = on_interrupt}, NULL) ==
               0 &&
           sigprocmask(SIG_SETMASK, &blocked, NULL) == 0;
}

/* From Linux 6.12, a thread with a shorter slice than the running one's takes its place on waking.
 */
void thread_hurry(void)
{
    /* The kernel's sched_attr, whose header clashes with libc's. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice, deadline, period;
    } attributes = {0};

    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) < 0)
        return;
    attributes.slice = SLICE_NS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

bool thread_start(pthread_t *thread, void *(*run)(void *data), void *data)
{
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int cause = pthread_create(thread, &attributes, run, data);
    pthread_attr_destroy(&attributes);
    errno = cause;
    return cause == 0;
}

void thread_await_holders(pthread_rwlock_t *lock)
{
    pthread_rwlock_wrlock(lock);
    pthread_rwlock_unlock(lock);
}
