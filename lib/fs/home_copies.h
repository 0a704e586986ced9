/*
 * Keeps the private home's copies of the real one's files current. A copy follows its original
 * until the account changes it. Commands can change anything in that folder at any time, so no link
 * in it is ever followed, and no file in it is read.
 */
#pragma once

#include "lib/base/map.h"

#include <sys/stat.h>

struct home_copy {
    const char *name;   /* below the home */
    const char *source; /* the original's path */
    struct stat info;   /* the original's */
    const char *text;   /* to hold in the place of the original's, or NULL */
};

struct home_copies {
    struct arena *arena;
    int state; /* the folder above `files`, locked; -1 if nothing is to be changed */
    int files;
    const char *record; /* as it was read */
    VEC(struct copied *) list;
    struct map by_name;
    const char *failed;
    int cause;
};

/* Waits until no other session is at work in `folder`. With `dry_run` nothing is changed. */
void home_copies_start(struct home_copies *copies, struct arena *arena, const char *folder,
                       bool dry_run);

/* Moves in the caches that release 0.1.0 kept in `folder`, starting with the project `first`. */
void home_copies_take_old_caches(struct home_copies *copies, const char *folder, const char *first);

/* Whether the private home has a folder of that name with something in it; a file of its own. */
bool home_copies_has_entries(const struct home_copies *copies, const char *name);
bool home_copies_has_own(const struct home_copies *copies, const char *name);

/* Whether this version of the original has been put before. */
bool home_copies_is_current(const struct home_copies *copies, const struct home_copy *copy);

/* A folder comes before what is in it. */
void home_copies_put(struct home_copies *copies, const struct home_copy *copy);

/* For a file that is mounted instead, so that its mount point goes when the original does. */
void home_copies_note_mount(struct home_copies *copies, const char *name);

/* Removes the unchanged copies that were not put. Returns a name that failed, with errno; or NULL.
 */
const char *home_copies_finish(struct home_copies *copies);
