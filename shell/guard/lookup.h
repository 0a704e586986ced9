/*
 * Resolves a caller's path as the kernel would for that caller, and names what it found.
 *
 * The guard has the caller's root and rights, so the kernel can do most of this. What differs is
 * /proc: "self" would be the guard, and the links to other processes' files would be followed
 * with the guard's right to trace them. So a path with no link in it takes one system call, and any
 * other is walked a name at a time.
 *
 * Results are descriptors, which no later change of a name can redirect. Functions return 0 or a
 * negative errno.
 */
#pragma once

#include "shell/guard/place.h"

enum lookup_goal {
    LOOKUP_NAME,   /* the folder that holds the last name, as for mkdir, unlink and rename */
    LOOKUP_LINK,   /* also the file, which may be a link unless the path ends with a slash */
    LOOKUP_FOLLOW, /* the file that a last link leads to */
};

struct lookup {
    struct arena *arena; /* for the names in the place */
    int start;           /* where a relative path begins; keep it open as long as the place */
    const char *path;
    enum lookup_goal goal;
    bool creates;     /* a last name that is absent, or has a slash after it, ends the lookup */
    uint64_t resolve; /* as for openat2 */
};

/* Returns the descriptor for lookup.start: a copy of the caller's, or its folder for AT_FDCWD. */
int lookup_open_start(struct trap *trap, int fd);

/* Close the place afterwards, whatever the result. */
int lookup_place(struct trap *trap, const struct lookup *lookup, struct place *place);

/* The place of one of the caller's descriptors, or of its current folder for AT_FDCWD. */
int lookup_descriptor(struct trap *trap, int fd, struct place *place);

/* Whether two descriptors are of files on one mount. */
bool lookup_share_mount(int left, int right);

/*
 * For a file that was reached through a descriptor: finds it again by its name in the view, so that
 * the view's mounts apply. Returns false, and changes nothing, if it is not there.
 */
bool lookup_in_view(struct trap *trap, struct place *place, struct arena *arena);
