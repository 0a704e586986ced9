#include "lib/base/no_linger.h"

#include "lib/base/io.h"

static void interrupt(int number)
{
    (void)number;
}

void haste_begin(struct haste *haste)
{
    const struct timeval moment = {.tv_usec = 200};
    sigset_t alarm;

    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, &haste->action);
    sigprocmask(SIG_UNBLOCK, &alarm, &haste->mask);
    setitimer(ITIMER_REAL, &(struct itimerval){moment, moment}, &haste->timer);
}

void haste_end(const struct haste *haste)
{
    setitimer(ITIMER_REAL, &haste->timer, NULL);
    sigprocmask(SIG_SETMASK, &haste->mask, NULL);
    sigaction(SIGALRM, &haste->action, NULL);
}

void haste_close(int *socket)
{
    struct haste haste;

    if (*socket < 0)
        return;
    haste_begin(&haste);
    io_close(socket);
    haste_end(&haste);
}
