/* What a Landlock ruleset grants, by inode. A ruleset pins its inodes, so no number is reused. */
#pragma once

#include "lib/base/arena.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct granted_file {
    dev_t device;
    ino_t inode;
    uint64_t rights;
};

/* Ready for use when zeroed. Two threads may add to it. */
struct granted {
    pthread_mutex_t lock;
    struct arena arena;
    VEC(struct granted_file) list;
};

/* Fails with errno. */
bool granted_note(struct granted *granted, int fd, uint64_t rights);

/* Whether `held` has every right of `needed`. It sorts `held`. */
bool granted_include(struct granted *held, const struct granted *needed);

void granted_free(struct granted *granted);
