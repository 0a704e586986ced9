#include "shell/exec/process_attributes.h"

#include "lib/base/arena.h"
#include "lib/base/io.h"

#include <fcntl.h>
#include <linux/ioprio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/personality.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct traits take_traits(void)
{
    struct traits traits = {.personality = personality(0xffffffff),
                            .io_priority = (int)syscall(SYS_ioprio_get, IOPRIO_WHO_PROCESS, 0),
                            .scheduler = sched_getscheduler(0)};

    if (traits.scheduler != SCHED_OTHER)
        sched_getparam(0, &traits.priority);
    return traits;
}

/* As with the niceness, what the kernel refuses stays as the session has it. */
static void restore_traits(const struct traits *wanted)
{
    struct traits now = take_traits();

    if (now.personality != wanted->personality)
        personality((unsigned)wanted->personality);
    if (now.io_priority != wanted->io_priority)
        syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, wanted->io_priority);
    if (now.scheduler != wanted->scheduler || now.scheduler != SCHED_OTHER)
        sched_setscheduler(0, wanted->scheduler, &wanted->priority);
}

int attributes_read_oom_score_adj(int file)
{
    char text[16] = "";

    return pread(file, text, sizeof(text) - 1, 0) > 0 ? (int)strtol(text, NULL, 10) : 0;
}

void attributes_take(struct attributes *attributes)
{
    AUTO_CLOSE int oom_file = open(OOM_SCORE_ADJ_FILE, O_RDONLY | O_CLOEXEC);
    struct sigaction action;

    *attributes = (struct attributes){
        .pid = getpid(), .umask = umask(0), .niceness = getpriority(PRIO_PROCESS, 0)};
    umask(attributes->umask);
    attributes->oom_score_adj = attributes_read_oom_score_adj(oom_file);
    sigprocmask(SIG_BLOCK, NULL, &attributes->blocked);
    for (int number = 1; number < NSIG; number++)
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&attributes->ignored, number);
    for (unsigned kind = 0; kind < RLIM_NLIMITS; kind++)
        getrlimit(kind, &attributes->limits[kind]);
    sched_getaffinity(0, sizeof(attributes->cpus), &attributes->cpus);
    attributes->traits = take_traits();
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
    cpu_set_t cpus;

    umask(attributes->umask);
    setpriority(PRIO_PROCESS, 0, attributes->niceness);
    if (sched_getaffinity(0, sizeof(cpus), &cpus) < 0 || !CPU_EQUAL(&cpus, &attributes->cpus))
        sched_setaffinity(0, sizeof(attributes->cpus), &attributes->cpus);
    for (unsigned kind = 0; kind < RLIM_NLIMITS; kind++)
        if (!restore_limit(kind, &attributes->limits[kind]))
            return error_set(err, "cannot pass on the caller's limits: %m");
    restore_traits(&attributes->traits);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&attributes->ignored, number) == 1)
            signal(number, SIG_IGN);
    sigprocmask(SIG_SETMASK, &attributes->blocked, NULL);
    return true;
}

void attributes_lift_limits(const struct attributes *own, bool lift)
{
    static const unsigned kinds[] = {RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_DATA, RLIMIT_AS,
                                     RLIMIT_NPROC};

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const struct rlimit *limit = &own->limits[kinds[i]];
        if (limit->rlim_cur != limit->rlim_max)
            setrlimit(kinds[i], lift ? &(struct rlimit){limit->rlim_max, limit->rlim_max} : limit);
    }
}

bool attributes_allow(const struct attributes *ours, const struct attributes *wanted)
{
    for (unsigned kind = 0; kind < RLIM_NLIMITS; kind++)
        if (wanted->limits[kind].rlim_max > ours->limits[kind].rlim_max)
            return false;
    /* Without privileges there is no way out of SCHED_IDLE, or into a real-time class. */
    return wanted->niceness >= ours->niceness &&
           (ours->traits.scheduler != SCHED_IDLE || wanted->traits.scheduler == SCHED_IDLE) &&
           wanted->traits.priority.sched_priority <= ours->traits.priority.sched_priority;
}

const char *attributes_lowered(const struct attributes *ours, const struct attributes *wanted)
{
    static const char *const names[RLIM_NLIMITS] = {
        [RLIMIT_CPU] = "processor time", [RLIMIT_FSIZE] = "file size",
        [RLIMIT_DATA] = "data",          [RLIMIT_STACK] = "the stack",
        [RLIMIT_NOFILE] = "open files",  [RLIMIT_NPROC] = "processes",
        [RLIMIT_AS] = "address space",   [RLIMIT_MEMLOCK] = "locked memory"};

    for (unsigned kind = 0; kind < RLIM_NLIMITS; kind++)
        if (names[kind] && wanted->limits[kind].rlim_cur > ours->limits[kind].rlim_max)
            return names[kind];
    return NULL;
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
