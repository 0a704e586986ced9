/*
 * One run of git that is changing a work tree: when it begins, and which changes are a part of it.
 * git_rollback.h says what becomes of them. All but transaction_is_due need judge->lock and the
 * rules.
 */
#pragma once

#include "shell/guard/git_journal.h"
#include "shell/guard/judge_state.h"

/* A protected file that git believes it has removed or written. */
struct deferred {
    const char *path;
    const char *reason;
    int copy; /* the new content, in memory; -1 for none */
    bool askable;
};

struct transaction {
    LIST_ENTRY(transaction) link;
    pid_t process;
    pid_t stash;        /* for `git clean`, the `git stash` that runs it; else 0 */
    int pidfd;          /* of that, or else of the process */
    const char *lock;   /* NULL for `git apply` and `git clean` */
    const char *folder; /* that holds the lock, or else the files */
    bool has_locked;
    string_list fresh; /* the empty work trees, if there is no index yet */
    pid_t worker;      /* the last process that was found to help it, and the last that did not */
    pid_t stranger;
    pid_t inner; /* the same for the processes that update its submodules */
    pid_t not_inner;
    struct git_journal journal;
    VEC(struct deferred) deferred;
    const char *spared; /* the first hidden file that git believes it has changed, or NULL */
    bool doomed;
    struct file_report refusal; /* the first, if it is doomed */
};

/* By a few string comparisons, mostly: whether the change may begin a transaction or a work tree.
 */
bool transaction_is_due(struct judge *judge, const struct change *change, bool *applies);

/* Call it after such a change has been made; for `applies`, before. */
void transaction_begin(struct judge *judge, const struct change *change, bool applies);

/* The one that the change is a part of, or NULL. */
struct transaction *transaction_find(struct judge *judge, const struct change *change);

/* The outermost one for which the process updates a submodule, or NULL. */
struct transaction *transaction_around(struct judge *judge, pid_t process);

/* Whether a change to the path would be put back. Objects and references are git's to keep in
 * order. */
bool transaction_covers(const struct transaction *transaction, const char *path);

/* The one that this very process has begun, or NULL. */
struct transaction *transaction_of(const struct judge *judge, pid_t process);

void transaction_drop_deferred(struct transaction *transaction);

/* Frees it. */
void transaction_finish(struct judge *judge, struct transaction *transaction);
