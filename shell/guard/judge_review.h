/*
 * Takes a change that may concern a protected name or git through these steps.
 *
 *     held.c           settles the writes that were being held, so that this change sees them
 *     git_rollback.c   ends or extends the transaction of a running git
 *     ruling.c         says what the rules say
 *     judge_review.c   lets it by, refuses and reports it, checks a copy, holds it, or asks
 *
 * The functions need judge->lock and the rules.
 */
#pragma once

#include "shell/guard/git_rollback.h"

/* In change->memo, from judge_before to judge_after or judge_wait. NULL for most changes. */
struct memo {
    enum {
        MEMO_LOCKED, /* judge->lock is held */
        MEMO_HELD,   /* a held write awaits approval */
        MEMO_GIT,    /* so do a transaction's changes */
        MEMO_EDITS,  /* and these */
    } kind;
    struct arena arena;
    struct transaction *transaction;
    struct transaction *outer; /* see transaction_around */
    bool begins;               /* see transaction_is_due */
    edit_list edits;
    struct file_report about;
    const char *draft; /* to be removed once the edits are saved */
};

struct review {
    struct judge *judge;
    struct change *change;
    struct memo memo;
    struct ruling ruling;
    struct content source; /* see source_content */
};

/* Answers as judge_before does. See transaction_is_due for `applies`. */
long review_locked(struct review *review, bool applies);

/* Tells of a change that has failed, if one of our mounts is why. `transaction` may be NULL. */
void review_failure(struct judge *judge, struct transaction *transaction,
                    const struct change *change);
