/* What the parts of the judge share: judge.c, judge_review.c, held.c and git_rollback.c. */
#pragma once

#include "lib/plan/plan.h"
#include "shell/guard/caller.h"
#include "shell/guard/git_cache.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

enum {
    JUDGE_KNOWN_PROCESSES = 64,
    JUDGE_FRESH_TREES = 8,
};

struct judge {
    const struct process_table *processes;
    struct steps *steps;

    pthread_rwlock_t rules_lock; /* taken before `lock` */
    struct arena rules_arena;
    struct plan plan;

    /*
     * Guards the rest. It is also held from the check to the change for git's names, so that a
     * folder cannot become a repository while a hook is being made in it.
     */
    pthread_mutex_t lock;
    atomic_int busy; /* entries in the two lists; while it is 0, most changes need no lock */
    LIST_HEAD(, held) held;
    LIST_HEAD(, transaction) transactions;
    char *fresh[JUDGE_FRESH_TREES]; /* folders that were empty when they got a .git */
    size_t fresh_count;             /* of all that there have been */
    pid_t last_reported;
    unsigned reports; /* about that process */

    _Atomic pid_t known[JUDGE_KNOWN_PROCESSES];  /* each has been asked whether it is `git apply` */
    _Atomic pid_t spared[JUDGE_KNOWN_PROCESSES]; /* each is a `git clean` that has left a name */
    struct git_cache folders;
};
