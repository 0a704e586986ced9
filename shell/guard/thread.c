#include "shell/guard/thread.h"

#include <errno.h>
#include <malloc.h>

enum {
    STACK_BYTES = 512 * 1024 /* the default follows `ulimit -s`, which may be vast */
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
