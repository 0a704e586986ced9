/*
 * Access to a workspace's files, for keeping and restoring them. A path here starts at the
 * workspace, as in "/src/main.c", and no link is ever followed. Failures set errno.
 */
#pragma once

#include "lib/base/arena.h"

#include <stdint.h>

#define NANOSECONDS INT64_C(1000000000)

struct workspace {
    const char *path; /* the real one */
    int root;
    int beside;      /* the same folder on the store's mount, since no hard link leaves a mount */
    int descriptors; /* our own /proc/self/fd */
};

/* What a name holds. Times are nanoseconds since 1970. All is 0 if the name is absent. */
struct file_state {
    uint32_t mode;
    uint32_t links;
    uint64_t inode;
    int64_t size;
    int64_t modified;
    int64_t changed;
    int64_t born; /* 0 if the file system does not say */
};

/* A name in an open folder. */
struct spot {
    int folder;
    const char *name;
    const char *path;
};

int64_t time_of_day(void);

/* The caller closes spot.folder, which is -1 on failure. */
struct spot workspace_find(const struct workspace *workspace, struct arena *arena,
                           const char *path);

const char *workspace_real_path(const struct workspace *workspace, struct arena *arena,
                                const char *path);

/* The other way; NULL for a path that lies elsewhere. The result points into `real`. */
const char *workspace_path_of(const struct workspace *workspace, const char *real);

/* An absent name is no failure. The name "" stands for `folder` itself, which may be any file. */
bool state_read(struct file_state *state, int folder, const char *name);

/* Whether the two look the same, though one may be a restored copy of the other. */
bool state_is_like(const struct file_state *one, const struct file_state *other);

/* Whether both are states of one file. File systems use the numbers of inodes again. */
bool state_is_of_file(const struct file_state *one, const struct file_state *other);

/* Whether it is the very same file, untouched. */
bool state_is_same(const struct file_state *one, const struct file_state *other);

const char *spot_read_link(struct arena *arena, const struct spot *spot);
bool spot_list(string_list *names, struct arena *arena, const struct spot *spot);
bool spot_set_mode(const struct workspace *workspace, const struct spot *spot, uint32_t mode);

/* Opens a regular file, and never waits. With `insists`, also one whose mode shuts its owner out.
 */
int spot_open(const struct workspace *workspace, const struct spot *spot, int access, bool insists);

enum writers {
    WRITERS_NONE, /* and none can come until `file` is closed */
    WRITERS_SOME,
    WRITERS_UNKNOWN,
};

/* Whether any process has the file open or mapped for writing. Block or ignore SIGIO first. */
enum writers file_find_writers(int file);

/* Whether none has it open at all. As above, no writer can then come until `file` is closed. */
bool file_is_unused(int file);

/* Into an empty file: the content with its holes, by reflink if possible. */
bool file_copy(int to, int from);
