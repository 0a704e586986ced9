/*
 * Remembers for a moment what the nested repositories above a folder point to, since a program that
 * makes one file there mostly makes many, and to ask costs a look at each folder on the way up.
 *
 * An answer that is out of date gives nothing away: what it lets a command write, the command could
 * have written in that very folder a moment earlier. So it must be the very folder. A path will not
 * do, as another session can move a repository there, and nor will an inode's number, which is used
 * again at once. A file handle has the inode's generation too.
 */
#pragma once

#include "lib/change/ruling.h"
#include "lib/names/git_nested.h"

#include <stdatomic.h>

enum {
    GIT_CACHE_SLOTS = 16,
    GIT_CACHE_HANDLE_BYTES = 48,
};

/* Empty when zeroed. Each process uses one slot. */
struct git_cache {
    struct git_cache_slot {
        atomic_bool in_use;
        pid_t process;
        long expires; /* by clock_now */
        unsigned char handle[GIT_CACHE_HANDLE_BYTES];
        struct arena arena;
        const char *folder;
        struct git_named named;
    } slots[GIT_CACHE_SLOTS];
};

/* As ruling_of. It needs no lock. */
struct ruling git_cache_ruling(struct git_cache *cache, struct arena *arena,
                               const struct plan *plan, const struct change *change);
