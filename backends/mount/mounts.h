/* Detached mounts, as descriptors. Failures set errno. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/mount.h>

enum {
    PLAIN = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV,
    READ_ONLY = PLAIN | MOUNT_ATTR_RDONLY,
};

/* A copy of the mounts at and below `name` in the folder `fd`, or `fd` itself for "". */
int mounts_clone(int fd, const char *name, unsigned attributes);

/* A new file system, with one option unless `key` is NULL. */
int mounts_new(const char *type, const char *key, const char *value, unsigned attributes);

bool mounts_attach(int tree, int target);

/* Takes away all our mounts on one name. The current folder must be a /proc. */
void mounts_detach(int folder, const char *name);

/* Whether the mount that the folder `fd` lies on has been unmounted. */
bool mounts_is_detached(int fd);

/* Names the mount whose root `fd` is; 0 if it is the root of none. */
uint64_t mounts_id(int fd);

/* A number for a file on the mount that `fd` reaches it by. It changes when either does. */
uint64_t mounts_identify(int fd);
