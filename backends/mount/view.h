/* The sandbox's view of the files: a plan's steps as mounts. For the namespaces' first process. */
#pragma once

#include "backends/mount/placeholders.h"
#include "backends/mount/shadow.h"
#include "backends/mount/spare_files.h"
#include "backends/mount/staging.h"

#include <time.h>

struct view {
    const struct plan *plan;
    struct arena *arena;
    int host; /* the host's tree, which lies beneath the view and out of a command's reach */
    int root;
    struct staging staging;
    const char **staging_names; /* for each step that is of our making */
    struct spare_files spare_files;
    struct placeholders placeholders;
    /* For each step: the disk had no room for a placeholder at or below it. Landlock then lets
     * nothing be made there for as long as the view lasts. `full` is the first such folder. */
    bool *cramped;
    const char *full;
    struct timespec born;
    uint64_t fenced;     /* the rights that Landlock governs too; 0 if there is none */
    shadow_list shadows; /* only if there is none */
    int host_proc;       /* a detached copy, while it may be needed; else -1 */
    bool shows_host_proc;
};

/* Builds the view and makes it this process's root. Call view_leave even if this fails. */
bool view_enter(struct view *view, struct arena *arena, const struct plan *plan, uint64_t fenced,
                struct error *err);

/* Mounts `name` in the folder `fd`, or `fd` itself for "", read-only at `path`. Fails with errno.
 */
bool view_bind(struct view *view, int fd, const char *name, const char *path);

/*
 * Mounts again what the kernel dropped when the host replaced or removed a file. A name that is now
 * free gets its placeholder if `hold`; else *waiting is set.
 */
bool view_mend(struct view *view, bool hold, bool *waiting, struct error *err);

/* In a view that is in use: mounts a step that is new, or no longer in sight. Fails with errno. */
bool view_add(struct view *view, const struct step *step, bool is_new);

/* If the step lies in a closed folder, lets what the host now has along the way not seem deleted.
 */
bool view_open_way(struct view *view, const struct step *step);

/* Takes away the mounts on one name, so that it can be renamed or removed. Ends up in "/". */
bool view_uncover(struct view *view, const char *path);

/* Takes the view down, so that names which were mount points can be changed on the host. */
void view_leave(struct view *view);

/* Whether the step's mount sits on a file of the host, which can make the kernel drop it. */
bool view_guards(const struct view *view, const struct step *step);
