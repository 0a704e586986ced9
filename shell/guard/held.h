/*
 * Writes whose content must be judged. The guard sees a file being opened, but not what is written.
 * So the command gets a file in memory in its place, and when it has closed that, the guard checks
 * a copy of the content and puts it in the real file, or asks for approval first.
 *
 * The guard does not see the close either. The command's descriptor carries a flock, which the
 * kernel drops with its last copy. A thread for each file watches for that, and so that nobody gets
 * ahead of it: each later change settles the closed files first, a lease makes readers of git's
 * files wait, and the call's client does not exit.
 *
 * All but held_wait need judge->lock and the rules.
 */
#pragma once

#include "lib/change/ruling.h"
#include "shell/guard/edits.h"
#include "shell/guard/judge_state.h"

/* Answers an open: sets change->descriptor and returns 0, or returns a negative errno. */
long held_open(struct judge *judge, struct change *change, const struct ruling *ruling, bool asks);

/* A file in memory with that content. Sets change->descriptor, and returns ours or -1. */
int held_stand_in(const struct judge *judge, struct change *change, struct content content);

/* Settles git's files ahead of a change. True if that must wait for an approval; see held_wait. */
bool held_settle(struct judge *judge, const struct change *change);

/*
 * For a lock or draft that is being renamed: takes its content, if it is held, and holds it no
 * longer. The text is NULL for what cannot be checked.
 */
bool held_take(struct judge *judge, struct arena *arena, const char *path, struct content *content);

/* Sleeps a little. Returns what trap_check_wait does. */
long held_wait(struct trap *trap);
