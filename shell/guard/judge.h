/*
 * The one place where each change to the files is seen, before and after it is made.
 *
 * These functions run on several threads at once, in the view, with the account's rights to files.
 * During a rename, a link or a bind, no command can change any name; during other changes, none can
 * rename.
 */
#pragma once

#include "lib/change/change.h"
#include "lib/plan/plan.h"
#include "lib/policy/codec.h"
#include "shell/guard/judge_state.h"
#include "shell/guard/trap.h"

enum {
    JUDGE_DONE = 1, /* the judge has made the change itself, and set change->result */
    JUDGE_WAIT = 2, /* call judge_wait with no lock held, resolve the paths anew, and ask again */
};

void judge_start(struct judge *judge, const struct process_table *processes);

/* In init: writes what judge_update reads. */
void judge_encode(struct codec *codec, const struct plan *plan);

/* In the guard's main thread, while changes go on. The codec's arena is freed afterwards. */
void judge_update(struct judge *judge, struct codec *codec);

/* Returns 0 to let the change be made, a negative errno to refuse it, or one of the above. */
long judge_before(struct judge *judge, struct change *change);

/* Returns 0 to be asked again, or the call's answer. See trap_check_wait. */
long judge_wait(struct judge *judge, struct change *change, struct trap *trap);

/* On the same thread, for each change that judge_before let by: also if it failed, as on a
 * read-only mount. */
void judge_after(struct judge *judge, struct change *change);

/* Puts a change on record, unless it has failed or is to the sandbox's own /tmp, /dev or /proc. */
void judge_record(struct judge *judge, const struct change *change);

/* Whether the process has been told that it removed a file which is still there, and may make it.
 */
bool judge_has_deferred(struct judge *judge, pid_t process);
