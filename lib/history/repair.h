/*
 * The single changes that an undo makes. Each is recorded ahead, as a command's would be, and what
 * it replaces is kept, so an undo can be undone and loses nothing if it is killed. Each is also
 * held to the rules for names; see protection.h.
 *
 * Those that can fail return the reason, or NULL.
 */
#pragma once

#include "lib/history/hooks.h"
#include "lib/history/writer.h"

struct repair {
    struct query *query;
    struct rewind *rewind;
    int64_t began;
    struct writer writer;
    size_t count;             /* of names that have been changed */
    struct map restored;      /* see hooks.h */
    struct file_state sealed; /* what the last change left */
};

/* Whether it may go there. Ask before removing what is in its way. */
const char *repair_check(struct repair *repair, const struct spot *spot,
                         const struct replacement *replacement);

/* With all that is below it. */
const char *repair_remove(struct repair *repair, const struct spot *spot);

/* Replaces whatever is there. A folder is made empty, and open to its owner alone. */
const char *repair_put(struct repair *repair, const struct spot *spot,
                       const struct replacement *replacement);

/* For a file with other names, which must see the content too. */
const char *repair_overwrite(struct repair *repair, const struct spot *spot,
                             const struct replacement *replacement);

const char *repair_link(struct repair *repair, const struct spot *from, const struct spot *to);

/* `to` is absent. */
const char *repair_move(struct repair *repair, const struct spot *from, const struct spot *to);

/* As an mtime: the one that it has. */
#define SAME_TIME INT64_MIN

/* Sets the mode, the mtime of a file or folder, and the attributes if those are not NULL. */
const char *repair_adjust(struct repair *repair, const struct spot *spot,
                          const struct file_state *wanted, const char *attributes);

/* Lets its owner list and change a folder. */
void repair_unlock(struct repair *repair, const struct spot *spot);
