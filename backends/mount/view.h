/*
 * The sandbox's view of the files: a layout as mounts. It is built once, and from then on changed
 * in place, since running processes have their root and their current folders in it.
 *
 * Each update makes a new layout and compares it with the last. A mount whose facts are the same,
 * and that the kernel has not dropped, stays. Any other is made anew together with all below it,
 * out of sight, and then moved into place in one step, so that no process sees it without its
 * covers. While processes run it goes on top of the old mount, which may be someone's current
 * folder. Such a buried mount goes on getting covers, and is cleared away once the session is idle.
 *
 * All this is for init, whose current folder must be a /proc that shows it.
 */
#pragma once

#include "backends/mount/layers.h"
#include "backends/mount/layout.h"
#include "backends/mount/pins.h"

struct view {
    const struct plan *plan; /* the caller's to set, and to keep until the next update is over */
    int host;                /* the host's tree, out of a command's reach */
    int root;
    int proc;          /* the detached mount for STEP_PROC, which the first update takes */
    bool has_landlock; /* so nothing can be read on a mount that has been taken out of the view */
    struct staging staging;
    struct watch watch;
    struct layout layout;
    struct newcomers newcomers;
    struct layers layers;
    struct pins pins;

    /* These are for a later tree of the host than the first. */
    struct arena host_arena;
    const char *host_name; /* in the staging tmpfs */
    string_list differing; /* where it has other mounts than the first */

    struct arena drafts_arena;
    string_list
        drafts; /* new files that are covered for a moment, as they may replace hidden ones */

    struct arena busy_arena; /* of what lasts until the session is idle */
    VEC(struct buried) buried;
    string_list passed;    /* mounts of view_expose, by their names in the staging tmpfs */
    string_list remounted; /* where the host has mounted or unmounted something */
    bool untidy;
};

enum view_flags {
    VIEW_BUSY = 1,    /* processes run in it */
    VIEW_CHECKED = 2, /* the plan is current, so shadow directories may show the host's new files */
    VIEW_JOINING = 4, /* a command is about to start, and must find those at once */
};

/* Covers the /proc of the mount namespace, and takes `proc`. */
bool view_start(struct view *view, int proc, struct error *err);

/* Brings the view up to its plan and to the host. A failure means that a protection is missing. */
bool view_update(struct view *view, unsigned flags, struct error *err);

/* The first update mounts only the root, so that processes can enter it. This mounts the rest. */
bool view_fill(struct view *view, struct error *err);

/* Whether an update could make the view show this plan: the kind of its root cannot change. */
bool view_can_show(const struct view *view, const struct plan *plan);

/* Reads what the watch has, once, and at once puts back the covers that it names. */
bool view_read_watch(struct view *view);

/* For the next update: a newer, detached copy of the host's tree, and where its mounts differ from
 * those of the last and of the first. */
bool view_follow_host(struct view *view, int tree, const string_list *changed,
                      const string_list *differing, struct error *err);

/* Mounts one file of the host outside the view, where Landlock lets it be read. Returns the mount.
 */
int view_expose(struct view *view, int file, bool writable);
