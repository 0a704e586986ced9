/*
 * A layout is the list of mounts that a plan calls for, given what the host has now.
 *
 * Most come straight from the plan's steps. But a mount over a secret is not enough: the kernel
 * drops it when the host replaces the file, and an absent one has nothing to mount on. So a
 * read-only folder that holds a secret, or may come to, is shown as a shadow directory: a folder of
 * our own, with each of the host's other entries mounted in it. Whatever the host then puts under
 * the secret's name is not in the view at all.
 */
#pragma once

#include "backends/mount/newcomers.h"
#include "backends/mount/watch.h"
#include "lib/plan/plan.h"

/* Where several fall on one path, the first of these stands. */
enum node_origin {
    NODE_SHADOW, /* a shadow directory */
    NODE_STEP,
    NODE_SECRET, /* hides a secret that was absent for the plan, and has no shadow directory */
    NODE_PATCH,  /* shows the host's files anew, as the mount above would */
    NODE_ENTRY,  /* of a shadow directory */
};

/* What a mount was made from. One whose node has the same facts in the next layout can stay. */
struct node_facts {
    uint64_t device;
    uint64_t inode;
    uint64_t changed;
    uint64_t text;
    uint64_t mode;
};

struct node {
    struct step step; /* its parent is the nearest node above that is present */
    enum node_origin origin;
    bool absent; /* the host has nothing there, so it has no mount */
    bool is_folder;
    struct node_facts facts;

    /* For the view to fill in. */
    const char *staging; /* the name of what it shows, if that is of our making */
    uint64_t mount;      /* the kernel's id */
    bool lingers;        /* it is absent, but the mount of what the host used to have there stays */
    bool buries;         /* it lies on mounts that nobody uses now, and is to be made anew */
};

struct layout {
    struct arena arena;
    VEC(struct node) nodes; /* in path_compare's order; the first is for "/" */
    string_list crowded;    /* folders with too many entries for a shadow directory */
    string_list unlayered;  /* layers that the view could not put on the host's files */
    const char *swapped;    /* a path of the plan in which a link has appeared since, or NULL */
};

struct layout_request {
    const struct plan *plan; /* must last as long as the layout */
    int host;
    string_list patches;
    const struct layout *last;
    bool frozen;  /* shadow directories keep the last layout's entries, whatever the host has now */
    bool busy;    /* processes run in the view */
    bool patient; /* no command is about to start, so new names can wait */
    struct newcomers *newcomers;
    struct watch *watch;
};

/* Free its arena even if this fails. */
bool layout_make(struct layout *layout, const struct layout_request *request, struct error *err);

/* The node at just this path, or NULL. */
struct node *layout_find(const struct layout *layout, const char *path);

/* Where the nodes below `node` end. */
struct node *layout_after(const struct layout *layout, const struct node *node);

/* Whether it keeps what the host has at its path out of sight. */
bool node_hides(const struct node *node);
