/* Landlock's interface, with the parts that are newer than Debian 12's kernel headers. */
#pragma once

#include <errno.h>
#include <linux/landlock.h>
#include <stdbool.h>
#include <stdint.h>

#define FS_TRUNCATE (1ULL << 14)
#define FS_RESOLVE_UNIX (1ULL << 16)
#define SCOPE_ABSTRACT_SOCKET (1ULL << 0)
#define SCOPE_SIGNAL (1ULL << 1)

struct ruleset_attributes {
    uint64_t handled_access_fs;
    uint64_t handled_access_net;
    uint64_t scoped;
};

enum {
    ABI_REFER = 2,
    ABI_TRUNCATE = 3,
    ABI_SCOPES = 6,
    ABI_SOCKETS = 9
};

/* For the errno of asking for the version: not built, switched off, or refused by a container. */
static inline bool landlock_is_absent(int cause)
{
    return cause == ENOSYS || cause == EOPNOTSUPP || cause == EPERM;
}
