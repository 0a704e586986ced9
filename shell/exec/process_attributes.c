#include "shell/exec/process_attributes.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

void attributes_take(struct attributes *attributes)
{
    struct sigaction action;

    *attributes = (struct attributes){
        .pid = getpid(), .umask = umask(0), .niceness = getpriority(PRIO_PROCESS, 0)};
    umask(attributes->umask);
    sigprocmask(SIG_BLOCK, NULL, &attributes->blocked);
    for (int number = 1; number < NSIG; number++)
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&attributes->ignored, number);
    for (unsigned kind = 0; kind < RLIM_NLIMITS; kind++)
        getrlimit(kind, &attributes->limits[kind]);
    sched_getaffinity(0, sizeof(attributes->cpus), &attributes->cpus);
}

static bool restore_limit(unsigned kind, const struct rlimit *wanted)
{
    struct rlimit now;

    if (getrlimit(kind, &now) < 0)
        return false;
    rlim_t most = MIN(wanted->rlim_max, now.rlim_max);
    struct rlimit limit = {MIN(wanted->rlim_cur, most), most};
    return (limit.rlim_cur == now.rlim_cur && most == now.rlim_max) || setrlimit(kind, &limit) == 0;
}

bool attributes_restore(const struct attributes *attributes, struct error *err)
{
    umask(attributes->umask);
    setpriority(PRIO_PROCESS, 0, attributes->niceness);
    sched_setaffinity(0, sizeof(attributes->cpus), &attributes->cpus);
    for (unsigned kind = 0; kind < RLIM_NLIMITS; kind++)
        if (!restore_limit(kind, &attributes->limits[kind]))
            return error_set(err, "cannot pass on the caller's limits: %m");
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&attributes->ignored, number) == 1)
            signal(number, SIG_IGN);
    sigprocmask(SIG_SETMASK, &attributes->blocked, NULL);
    return true;
}

bool attributes_allow(const struct attributes *ours, const struct attributes *wanted)
{
    for (unsigned kind = 0; kind < RLIM_NLIMITS; kind++)
        if (wanted->limits[kind].rlim_max > ours->limits[kind].rlim_max)
            return false;
    return wanted->niceness >= ours->niceness;
}

bool attributes_await(const struct attributes *attributes, struct pollfd *events, size_t count,
                      int seconds)
{
    sigset_t mask;

    sigfillset(&mask);
    for (const int *end = (const int[]){SIGHUP, SIGINT, SIGQUIT, SIGTERM, 0}; *end; end++)
        if (!sigismember(&attributes->blocked, *end))
            sigdelset(&mask, *end);
    return ppoll(events, count, seconds ? &(struct timespec){.tv_sec = seconds} : NULL, &mask) != 0;
}
