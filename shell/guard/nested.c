#include "shell/guard/nested.h"

#include "backends/confine/privileges.h"
#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "shell/guard/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Marks count down from here, since a hard limit can only be lowered. */
#define FIRST_MARK (RLIM_INFINITY - 1)
#define LEAST_MARK (RLIM_INFINITY / 2)

enum {
    DOMAIN_LIMIT = 256,
    SWEEP_EVERY = 8, /* new domains, between two searches for those with no process left */
    SWEEP_MS = 2000, /* for which a domain is spared: a search can miss a process that forks */
};

struct domain {
    struct domain *next;
    rlim_t mark;
    int ruleset; /* kept to know it again */
    pid_t maker;
    long seen;  /* by clock_now */
    int result; /* of entering it, and then of starting each child */
    pthread_t thread;
    sem_t asked;
    sem_t answered;
    void *(*run)(void *data); /* for the next child; NULL to end the thread */
    void *data;
    pthread_t child;
};

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) < 0)
        continue;
}

static void *keep_domain(void *data)
{
    struct domain *domain = data;

    domain->result = unshare(CLONE_FS) == 0 && chdir("/") == 0 &&
                             syscall(SYS_landlock_restrict_self, domain->ruleset, 0) == 0
                         ? 0
                         : -errno;
    sem_post(&domain->answered);
    for (await(&domain->asked); domain->run; await(&domain->asked)) {
        domain->result = thread_start(&domain->child, domain->run, domain->data) ? 0 : -ENOMEM;
        sem_post(&domain->answered);
    }
    return NULL;
}

/* Starts a thread in the domain, or in none for NULL. The lock is held. */
static int start_in(struct domain *domain, const struct trap *trap, pthread_t *thread,
                    void *(*run)(void *data), void *data)
{
    int result;

    pthread_mutex_lock(&trap->context->births);
    if (domain) {
        domain->run = run;
        domain->data = data;
        sem_post(&domain->asked);
        await(&domain->answered);
        *thread = domain->child;
        result = domain->result;
    } else {
        result = thread_start(thread, run, data) ? 0 : -ENOMEM;
    }
    pthread_mutex_unlock(&trap->context->births);
    return result;
}

static void end_domain(struct domain *domain)
{
    domain->run = NULL;
    sem_post(&domain->asked);
    pthread_join(domain->thread, NULL);
    close(domain->ruleset);
    free(domain);
}

/* 0 for a thread that has gone. */
static rlim_t hard_limit_of(pid_t thread)
{
    struct rlimit limit;

    return prlimit(thread, RLIMIT_LOCKS, NULL, &limit) == 0 ? limit.rlim_max : 0;
}

static bool is_mark(rlim_t limit)
{
    return limit >= LEAST_MARK && limit <= FIRST_MARK;
}

static struct domain *find(const struct nested *nested, rlim_t mark)
{
    struct domain *domain = nested->domains;

    while (domain && domain->mark != mark)
        domain = domain->next;
    return domain;
}

/* Ends the domains that no process has been seen in for a while. */
static void sweep(struct nested *nested, const struct process_table *table)
{
    AUTO_CLOSEDIR DIR *processes = io_opendir(table->proc, ".", 0);
    long now = clock_now();

    if (!processes)
        return;
    for (const struct dirent *entry; (entry = io_next_entry(processes));) {
        pid_t process = process_table_id(table, entry->d_name);
        struct domain *domain = process > 0 ? find(nested, hard_limit_of(process)) : NULL;
        if (domain)
            domain->seen = now;
    }
    long oldest = nested->count < DOMAIN_LIMIT ? now - SWEEP_MS : now;
    for (struct domain **link = &nested->domains; *link;) {
        struct domain *domain = *link;
        if (domain->seen >= oldest) {
            link = &domain->next;
            continue;
        }
        *link = domain->next;
        nested->count--;
        end_domain(domain);
    }
    nested->sweep_at = nested->count + SWEEP_EVERY;
}

/* A mark is a whole process's, and Go and libpsx make the same call once in each thread. */
static bool repeats(const struct domain *domain, const struct trap *trap, int ruleset)
{
    return domain && domain->maker == trap->caller->process &&
           syscall(SYS_kcmp, getpid(), getpid(), KCMP_FILE, domain->ruleset, ruleset) == 0;
}

/* The lock is held. */
static int add_domain(struct nested *nested, struct trap *trap, int *ruleset)
{
    rlim_t limit = hard_limit_of(trap->caller->thread);
    struct domain *outer = find(nested, limit);

    if (repeats(outer, trap, *ruleset))
        return 0;
    if (limit != RLIM_INFINITY && !outer)
        return -EPERM;
    struct domain *domain = nested->count < DOMAIN_LIMIT ? malloc(sizeof(*domain)) : NULL;
    if (!domain)
        return -ENOMEM;
    *domain = (struct domain){.next = nested->domains,
                              .mark = FIRST_MARK - nested->serial++,
                              .ruleset = *ruleset,
                              .maker = trap->caller->process,
                              .seen = clock_now()};
    sem_init(&domain->asked, 0, 0);
    sem_init(&domain->answered, 0, 0);
    int result = start_in(outer, trap, &domain->thread, keep_domain, domain);
    if (result) {
        free(domain);
        return result;
    }
    io_take(ruleset);
    await(&domain->answered);
    nested->in_use = true;
    result = domain->result;
    if (!result && prlimit(trap->caller->thread, RLIMIT_LOCKS,
                           &(struct rlimit){domain->mark, domain->mark}, NULL) < 0)
        result = -errno;
    if (result) {
        end_domain(domain);
        return result;
    }
    nested->domains = domain;
    nested->count++;
    return 0;
}

long nested_restrict(struct nested *nested, struct trap *trap)
{
    AUTO_CLOSE int ruleset = caller_borrow(trap->caller, (int)trap->request.data.args[0]);

    /* With no ruleset, the call only sets flags or fails. */
    if (ruleset < 0)
        return ruleset == -EBADF ? TRAP_CONTINUE : ruleset;
    pthread_mutex_lock(&nested->lock);
    if (nested->count >= nested->sweep_at || nested->count == DOMAIN_LIMIT)
        sweep(nested, &trap->context->processes);
    int result = trap_is_current(trap) ? add_domain(nested, trap, &ruleset) : -ESRCH;
    pthread_mutex_unlock(&nested->lock);
    return result ? result : TRAP_CONTINUE;
}

bool nested_binds(const struct nested *nested, const struct trap *trap)
{
    return nested->in_use && is_mark(hard_limit_of(trap->caller->thread));
}

long nested_keep_mark(struct nested *nested, const struct trap *trap)
{
    return nested_binds(nested, trap) ? -EPERM : TRAP_CONTINUE;
}

struct errand {
    const struct trap *trap;
    long (*task)(void *data);
    void *data;
    long result;
    sem_t done;
};

static void *run_errand(void *data)
{
    struct errand *errand = data;

    if (unshare(CLONE_FS) == 0 && privileges_use(errand->trap->capabilities)) {
        umask(errand->trap->umask);
        errand->result = errand->task(errand->data);
    } else {
        errand->result = -errno;
    }
    sem_post(&errand->done);
    return NULL;
}

long nested_run(struct nested *nested, struct trap *trap, long (*task)(void *data), void *data)
{
    rlim_t limit = nested->in_use ? hard_limit_of(trap->caller->thread) : RLIM_INFINITY;
    struct errand errand = {.trap = trap, .task = task, .data = data};
    pthread_t thread;

    /* A limit of 0 may also be the command's own choice. */
    if (!limit && !trap_is_current(trap))
        return -ESRCH;
    if (!is_mark(limit))
        return task(data);
    sem_init(&errand.done, 0, 0);
    pthread_mutex_lock(&nested->lock);
    struct domain *domain = find(nested, limit);
    int result = domain ? start_in(domain, trap, &thread, run_errand, &errand) : -EACCES;
    pthread_mutex_unlock(&nested->lock);
    if (result)
        return result;
    while (sem_wait(&errand.done) < 0)
        if (trap->interruptible)
            pthread_kill(thread, THREAD_INTERRUPT);
    pthread_join(thread, NULL);
    return errand.result;
}
