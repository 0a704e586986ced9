#include "lib/base/no_linger.h"

#include "lib/base/io.h"

static void interrupt(int number)
{
    (void)number;
}

void no_linger_begin(struct no_linger *no_linger)
{
    const struct timeval moment = {.tv_usec = 200};
    sigset_t alarm;

    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, &no_linger->action);
    sigprocmask(SIG_UNBLOCK, &alarm, &no_linger->mask);
    setitimer(ITIMER_REAL, &(struct itimerval){moment, moment}, &no_linger->timer);
}

void no_linger_end(const struct no_linger *no_linger)
{
    setitimer(ITIMER_REAL, &no_linger->timer, NULL);
    sigprocmask(SIG_SETMASK, &no_linger->mask, NULL);
    sigaction(SIGALRM, &no_linger->action, NULL);
}

void no_linger_close(int *socket)
{
    struct no_linger no_linger;

    if (*socket < 0)
        return;
    no_linger_begin(&no_linger);
    io_close(socket);
    no_linger_end(&no_linger);
}
