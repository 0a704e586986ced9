/*
 * Notices when the host changes a name that the view depends on. Each layout of the view names
 * those afresh, between watch_begin and watch_end, and always before it looks at them.
 */
#pragma once

#include "lib/base/arena.h"

enum watch_flags {
    WATCH_URGENT = 1,  /* the kernel drops a mount with the name, so every moment counts */
    WATCH_CONTENT = 2, /* a write to the file counts too */
};

struct watch {
    int fd;             /* readable when watch_read has work; -1 if inotify is used up */
    int host;           /* the tree that paths lie in */
    struct arena arena; /* of the two search trees */
    void *folders;      /* struct watched_folder, by path */
    void *names;        /* struct watched_name, by watch and name */
    VEC(int) watches;
    VEC(int) earlier; /* those of the last layout, until watch_end */

    bool has_urgent;
    bool used_up; /* the kernel has refused a watch */
    bool blind;   /* for that or another cause, some change would go unreported */

    /* What has happened, for the caller to clear. */
    bool changed;
    bool urgent;
};

void watch_start(struct watch *watch);
void watch_begin(struct watch *watch, int host);

/* The name, and each folder on the way to it. The current folder must be a /proc. */
void watch_path(struct watch *watch, const char *path, unsigned flags);

/* The same, and every entry of that folder. */
void watch_folder(struct watch *watch, const char *path);

void watch_end(struct watch *watch);

/* `path` is an urgent name. `draft` is NULL, or a new file beside it that looks like its next
 * version. */
typedef void watch_alarm(void *data, const char *path, const char *draft);

/* Reads once, and returns whether there may be more. */
bool watch_read(struct watch *watch, watch_alarm *alarm, void *data);
