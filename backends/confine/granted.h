/* What a Landlock ruleset grants, by inode. A ruleset pins its inodes, so no number is reused. */
#pragma once

#include "lib/base/arena.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct granted_file {
    dev_t device;
    ino_t inode;
    uint64_t rights;
};

struct listed_folder {
    const char *path;
    dev_t device;
    ino_t inode;
    struct timespec changed;
};

/* Ready for use when zeroed. Two threads may add to it. */
struct granted {
    pthread_mutex_t lock;
    struct arena arena;
    VEC(struct granted_file) list;
    size_t sorted;                     /* how many there were when it last was */
    VEC(struct listed_folder) folders; /* whose entries it goes by */
    bool unsteady;                     /* it may change though none of those seems to */
};

/* Fails with errno. */
bool granted_note(struct granted *granted, int fd, uint64_t rights);

/* Before its entries are read. */
void granted_note_folder(struct granted *granted, const char *path, const struct stat *info);

/* Whether the same rights would be noted again from the tree `host`. */
bool granted_is_current(const struct granted *granted, int host);

/* Whether `held` has every right of `needed`. It sorts `held`. */
bool granted_include(struct granted *held, const struct granted *needed);

/* The rights on the file itself, whatever folders lie above it. It sorts `granted`. */
uint64_t granted_rights(struct granted *granted, dev_t device, ino_t inode);

void granted_free(struct granted *granted);
