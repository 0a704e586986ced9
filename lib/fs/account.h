/*
 * The caller's entries in passwd and group. A static program cannot load the name service's
 * modules, so getent is asked about an id that the file does not list.
 */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>

enum {
    ACCOUNT_FILE_LIMIT = 64 << 20,
    /* The fields of a line. */
    ACCOUNT_NAME = 0,
    ACCOUNT_ID = 2,
    PASSWD_HOME = 5,
};

struct account_entry {
    const char *line; /* without its end; NULL if nobody knows the id */
    bool in_file;
};

/* `database` is "passwd" or "group". Fails, with errno, only where the answer cannot be known. */
bool account_find(struct account_entry *entry, struct arena *arena, const char *database,
                  unsigned id);

/* The home of the user with that id or name, or NULL. */
const char *account_home(struct arena *arena, unsigned uid);
const char *account_home_of(struct arena *arena, const char *name);

/* A field of the line, counted from 0; NULL if there is none. */
const char *account_field(struct arena *arena, const char *line, int index);

/* The first line of `text`, which may be NULL and is cut into lines, whose field is `id`. */
const char *account_line(char *text, int index, const char *id);

/* What getent prints. Returns NULL, with errno, if it cannot be run. */
char *account_getent(struct arena *arena, const char *const *argv);
