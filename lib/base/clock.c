#include "lib/base/clock.h"

#include <time.h>

long clock_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int clock_until(long deadline)
{
    long left = deadline - clock_now();

    return left > 0 ? (int)left : 0;
}
