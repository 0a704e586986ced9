/* A whole new content for a protected file, which the guard checks or shows before it saves it. */
#pragma once

#include "lib/base/arena.h"
#include "shell/guard/reports.h"
#include "shell/guard/trap.h"

struct content {
    const char *text; /* NULL if there is no file */
    mode_t mode;
};

struct edit {
    const char *path;
    struct content before, after;
};

typedef VEC(struct edit) edit_list;

/* These fail for what is not a regular file, is too large or holds a NUL. Absent is no failure. */
bool content_read(struct content *content, struct arena *arena, const char *path);
bool content_read_open(struct content *content, struct arena *arena, int fd);

/* Replaces the file by a new one, which no command has a descriptor of. Follows no link. */
bool content_save(struct arena *arena, const char *path, struct content content);

/* Whether git would see no difference. */
bool edit_is_idle(const struct edit *edit);

/*
 * Puts the edits up for approval with their diff, waits, and saves them. Returns 0, -EROFS after
 * adding why not to `report`, or what trap_check_wait does. `trap` may be NULL.
 */
long edits_ask(struct arena *arena, const edit_list *edits, const struct client *client,
               struct file_report *report, struct trap *trap);

/* The same, and sends the report of a refusal. */
long edits_propose(struct arena *arena, const edit_list *edits, const struct client *client,
                   struct file_report report, struct trap *trap);
