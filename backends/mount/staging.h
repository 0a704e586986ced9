/*
 * One private tmpfs that holds every file and folder of our own making, and on which the view
 * itself is mounted. Failures set errno.
 */
#pragma once

#include "lib/plan/plan.h"

#include <sys/stat.h>

/* Landlock lets whatever is mounted below this folder be read, and nothing else. */
#define STAGING_ANCHOR "shown"
#define STAGING_ROOT STAGING_ANCHOR "/root"
/* Where a mount gets those below it, before any process can see it. */
#define STAGING_BENCH "bench"
/* Files that all empty covers share. The first cannot be opened. */
#define STAGING_CLOSED "closed"
#define STAGING_EMPTY "empty"
/* What staging_make_at is writing, or has failed to move. */
#define STAGING_DRAFT "draft"

struct staging {
    int root;
    dev_t device;
    unsigned made;
};

/* Mounts it on the folder `place`, as only an attached mount can be cloned from. */
bool staging_start(struct staging *staging, int place);

/* A name that has not been used. */
const char *staging_name(struct staging *staging, struct arena *arena);

/*
 * Makes what `step` puts in place, and returns its name. `original` describes what the host has at
 * the step's path, in the tree `host`, for the kinds that stand in for that.
 */
const char *staging_make(struct staging *staging, struct arena *arena, const struct step *step,
                         int host, const struct stat *original);

/* The same for a file, which then takes the place of whatever has that name, in one step. */
bool staging_make_at(struct staging *staging, const char *name, const struct step *step, int host,
                     const struct stat *original);

/* Each makes a link, or something to mount on, with the folders above it. */
bool staging_make_link(struct staging *staging, const char *name, const char *target);
bool staging_make_point(struct staging *staging, const char *name, bool is_folder);

/* Makes what hides that name in the folders that an overlay has below this one. */
bool staging_make_whiteout(struct staging *staging, const char *name);

/* Removes such a thing, and the folders that were made for it alone. */
void staging_remove(struct staging *staging, const char *name);

/* Mounts a detached tree at a new name, and takes it away again. */
bool staging_attach(struct staging *staging, const char *name, int tree);
void staging_detach(struct staging *staging, const char *name);

/* Puts a closed stand-in into the folder `name` for each entry of the host's `path`. */
bool staging_fill(struct staging *staging, struct arena *scratch, const char *name, int host,
                  const char *path);
