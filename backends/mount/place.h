/* Puts the nodes of a layout in place, for view.c, which decides which ones need it. */
#pragma once

#include "backends/mount/view.h"

/* A folder of the host's that a newer mount lies on, and that a process may still be in. */
struct buried {
    const char *path;
    int fd;
};

/* One update. The view's layout is still the old one. */
struct pass {
    struct view *view;
    struct layout *layout;
    bool busy;
    int base; /* the mount below which nodes are being placed, and its path */
    const char *base_path;
};

/* `base` is the folder at `base_path`, which `path` lies within. */
int place_open_below(int base, const char *base_path, const char *path);

int place_open(int root, const char *path);

/* The host, or a command, has changed the name since the layout was made. The watch will tell. */
bool place_is_gone(void);

/* Where the node lies in a folder of our making, its name in the staging tmpfs; else NULL. */
const char *place_name_in_staging(struct layout *layout, const struct node *node);

/* There nobody but init can take a mount point away. */
bool place_is_in_own_folder(const struct layout *layout, const struct node *node);

/* The detached mount that a node puts in place. */
int place_make_mount(struct view *view, struct layout *layout, struct node *node);

/* If the node lies in a closed folder, lets what the host has along the way not seem deleted. */
bool place_open_way(struct pass *pass, const struct node *node);

void place_unmount(struct arena *arena, int base, const char *base_path, const char *path);

/* Unmounts a node of the pass's layout, and removes what was made for it. */
void place_remove(const struct pass *pass, const struct node *node);

/* The topmost mount at `path` in the view, unless a process has something open there. */
bool place_unmount_unused(struct arena *arena, int root, const char *path);

/* Fails, with errno for the cause. */
bool place_explain(struct error *err, const struct node *node);

/* Whether the mount of `old`, which may be NULL, would serve for `node`. */
bool place_is_alike(const struct node *old, const struct node *node);

/* Mounts all nodes below one, on its mount `tree`, which no process can see yet. */
bool place_below(struct pass *pass, struct node *node, int tree, struct error *err);

/* Mounts one node. One that is `in_sight` of running processes comes with all below it. */
bool place_node(struct pass *pass, struct node *node, bool in_sight, struct error *err);
