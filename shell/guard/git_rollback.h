/*
 * Makes git's update of a work tree complete or change nothing.
 *
 * git takes a file that it cannot replace for a warning: it moves HEAD all the same, and the next
 * commit reverts that file. But it holds index.lock throughout, and gives up if it cannot rename
 * that. So the guard keeps a journal of what the holder of the lock replaces. If one of its changes
 * is refused, the rename fails and the journal is played back.
 *
 * Its changes to protected files are put off until that rename. By then it is known whether they
 * change anything, and all of them fit in one request for approval.
 *
 * `git apply` takes no lock, and removes every old file before it writes the first new one. Its
 * journal is played back at the first refusal, and its later changes fail.
 *
 * `git stash -u` has `git clean` remove the untracked files, with no lock, before `git reset` takes
 * one. So that journal is kept until the reset has ended.
 *
 * With --recurse-submodules, children update each submodule while the lock is held. The journal
 * takes in their files too, and the submodule's index and HEAD.
 *
 * A hidden tracked file looks changed, so git rewrites it with what the index has. It is told that
 * it has done so, and fails in the end only if the file's entry would change.
 *
 * None of this is trusted: each step back is ruled on like a command's change.
 * All but rollback_ask need judge->lock and the rules.
 */
#pragma once

#include "lib/change/ruling.h"
#include "shell/guard/edits.h"
#include "shell/guard/git_transaction.h"

/* Whether the change is the rename or removal of the lock. */
bool rollback_is_end(const struct transaction *transaction, const struct change *change);

/* For that change. Returns 0 to let it be made, -EROFS, or 1 if rollback_ask must come first. */
long rollback_end(struct judge *judge, struct transaction *transaction,
                  const struct change *change);

/* Returns 0, or what trap_check_wait does. */
long rollback_ask(struct judge *judge, const struct change *change, struct trap *trap);

/* Whether the refusal is lifted: the first checkout into an empty folder brings its own names. */
bool rollback_is_first(struct arena *arena, const struct judge *judge,
                       const struct transaction *transaction, const struct change *change,
                       const struct ruling *ruling);

/* Answers git's attempt to remove or rewrite a hidden tracked file, if that is what this is. */
bool rollback_spare_hidden(struct judge *judge, struct transaction *transaction,
                           struct change *change);

/* Puts off a refused change and answers it, if it can. */
bool rollback_defer(struct judge *judge, struct transaction *transaction, struct change *change,
                    const struct ruling *ruling);

/* Whether the process believes that it has removed a file which is still there. */
bool rollback_has_deferred(const struct judge *judge, pid_t process);

/* Ahead of an allowed change. Returns 0, or the errno with which it is to fail. */
long rollback_record(struct transaction *transaction, const struct change *change);

/* The same for a change that is made for the transaction in one of its submodules. */
void rollback_record_inner(struct transaction *transaction, const struct change *change);

/* After either has failed. */
void rollback_forget(struct transaction *transaction);

/* Dooms the transaction and reports that. False if git can do without this change. */
bool rollback_refuse(struct judge *judge, struct transaction *transaction,
                     const struct change *change, struct file_report report);
