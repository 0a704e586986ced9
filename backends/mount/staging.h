/* One private tmpfs that holds every file and folder of our own making. Failures set errno. */
#pragma once

#include "lib/plan/plan.h"

#include <sys/stat.h>

struct staging {
    struct arena *arena;
    int root;
    dev_t device;
    unsigned made;
    const char *empty[3]; /* one empty file for each mode: closed, private and public */
};

/*
 * Makes what `step` puts in place, and returns its name in the staging tmpfs. `original` describes
 * what the host has at the step's path, in the tree `host`, for the kinds that stand in for that.
 */
const char *staging_make(struct staging *staging, const struct step *step, int host,
                         const struct stat *original);

/* Makes a link, or something to mount on, at `name` in the staging tmpfs, with the folders above
 * it. */
bool staging_make_link(struct staging *staging, const char *name, const char *target);
bool staging_make_point(struct staging *staging, const char *name, bool is_folder);

/* Removes a link or such a place. */
bool staging_remove(struct staging *staging, const char *name);

/* Puts a closed stand-in into the staging tmpfs's folder `name` for each entry of the host's
 * `path`. */
bool staging_fill(struct staging *staging, struct arena *scratch, const char *name, int host,
                  const char *path);
