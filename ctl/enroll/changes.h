/*
 * Changes to the system that can be taken back. Each is whole or not made, so that a run which is
 * killed leaves no half-written file, and each is told to the user.
 */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

#include <pwd.h>

struct changes {
    struct arena *arena;
    struct error *err; /* set by each function here that returns false */
    VEC(struct undo) undos;
    unsigned told;
    void (*after_undoing)(struct changes *changes); /* may be NULL */
};

/* Insists on root, and waits until no other enrol or unenrol runs. The lock lasts until exit. */
bool changes_begin(struct changes *changes, const char *command);

/* Prints one line about a change that was made. It is true, for use in a chain of steps. */
bool changes_tell(struct changes *changes, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Whether the file exists with just that text. */
bool changes_file_holds(struct arena *arena, const char *path, const char *text);

/* These do nothing where things are so already. Files and their new folders are for all to read. */
bool changes_write(struct changes *changes, const char *path, const char *text);
bool changes_remove(struct changes *changes, const char *path);

/* Runs `words`, as root if `as` is NULL. `undo` may be NULL. */
bool changes_run(struct changes *changes, const struct passwd *as, const char *const *words,
                 const char *const *undo);

/* Has a failure run this command, once the changes that follow are undone. */
void changes_on_undo(struct changes *changes, const struct passwd *as, const char *const *words);

/* Logs the error, takes back every change, last first, and returns the exit status. */
int changes_fail(struct changes *changes);
