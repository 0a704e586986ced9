/* Follows a path as the kernel would, and remembers the links on the way. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>
#include <sys/stat.h>

enum resolved_state {
    RESOLVED_PRESENT,
    RESOLVED_ABSENT,  /* `path` is where it would be made */
    RESOLVED_BLOCKED, /* `path` is a file, or a link of a loop, that stands in the way */
    RESOLVED_SHUT,    /* `path` is a folder that we may not enter */
};

struct resolved_link {
    const char *path;
    const char *target;
    uid_t owner;
};

struct resolved {
    enum resolved_state state;
    const char *path;
    struct stat info; /* unless absent */
    VEC(struct resolved_link) links;
};

/* `path` is absolute. Fails, with errno, only where the answer cannot be known. */
bool resolve_path(struct resolved *found, struct arena *arena, const char *path);

/* For asking on behalf of someone who could enter: a shut folder is taken to be empty. */
void resolve_shut_as_absent(struct resolved *found, const char *path);

/* The real path of a folder, or NULL if there is none. */
const char *resolve_folder(struct arena *arena, const char *path);
/* The same for a path that has been resolved. */
const char *resolved_folder(const struct resolved *found);

/* Takes the next name off `rest`, passing over "." and repeated slashes. NULL at the end. */
const char *resolve_next_name(struct arena *arena, const char **rest);

/* Whether an absolute path has no ".", no ".." and no slash too many. */
bool resolve_is_plain(const char *path);
