/*
 * Mounts for STEP_LAYER: an overlay of a lasting folder of ours on the host's.
 *
 * Between the two lie two folders in the staging tmpfs. One has a whiteout for each name that has a
 * rule, so that nothing which the host puts there later is ever in the overlay. The one above it
 * has the mount points for those rules.
 *
 * Two overlays must not share an upper folder, so each session locks a numbered slot for itself.
 */
#pragma once

#include "backends/mount/layout.h"
#include "backends/mount/staging.h"

/* Ready when zeroed. */
struct layers {
    struct arena arena;
    VEC(struct layer_slot) slots;
    VEC(struct overlay) overlays;
    VEC(int) marked; /* work folders, for layers_tidy */
};

/* Returns the detached mount, or -1 with errno. Adds to `unlayered` if the host's files are left
 * out. */
int layers_mount(struct layers *layers, struct staging *staging, int host, struct layout *layout,
                 const struct node *node);

/* Has the overlays forget the names that they have looked up, and so see what the host has now. */
void layers_refresh(struct layers *layers, const struct layout *layout);

/* Does what the next session would otherwise have to do at its start. For when nobody waits. */
void layers_tidy(struct layers *layers);

/* Lets the next session have the slots. No process may be left. */
void layers_release(struct layers *layers);

/* Makes something to mount on at `path` below the folder `root`, following no link. Sets errno. */
bool layers_make_point(struct arena *arena, int root, const char *path, bool is_folder);
