/* Makes, shares and removes placeholders on the host. */
#pragma once

#include "lib/base/arena.h"
#include "lib/fs/placeholder.h"

struct placeholders {
    struct arena *arena;
    int host; /* the root of the host's tree */
    VEC(struct held_folder) folders;
    VEC(struct held_name) names;
    size_t claims; /* goes up whenever one may have been made */
};

/*
 * Claims a share in the placeholder at `path`, so that no other sbxsh removes it, and makes it if
 * the name is free. Succeeds with nothing made where the command could not make the name either.
 * Fails with errno.
 */
bool placeholders_hold(struct placeholders *held, const char *path,
                       const struct placeholder *placeholder);

/* Whether errno says that the disk is full. */
bool placeholders_lack_room(void);

/* Gives up the share in one, which must be uncovered. It may change the current folder. */
void placeholders_drop(struct placeholders *held, const char *path);

/* Gives up all shares, and removes what nobody else has one in. The view must be detached first. */
void placeholders_release(struct placeholders *held);
