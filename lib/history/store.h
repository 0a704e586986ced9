/*
 * The history of one workspace: a folder of journals and kept contents, which all sessions on that
 * workspace share. A ledger counts the room that they have taken. It may count too much, and is
 * corrected whenever it says that the store is full.
 *
 * Room is made in this order, the oldest first in each:
 *
 *     1. leavings, which a session's commands wrote and then replaced
 *     2. parts that hold no originals
 *     3. the parts of earlier sessions, but never for the sake of a leaving
 *
 * So nothing that a session does can push out what was there when it began.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/history/journal.h"

#include <sys/types.h>

enum {
    STORE_VERSION = 1
};

struct ledger {
    int64_t used;
    int64_t limit; /* undo.maxSize and undo.keep, as the last writer had them */
    int64_t keep;
    int64_t dropped; /* the end of the newest part that made room or expired */
    int64_t missed;  /* the last time that a part could not be begun */
};

struct store {
    int folder;
    int ledger;
    int64_t limit;   /* bytes */
    int64_t keep;    /* nanoseconds */
    int64_t session; /* when it began */
    int64_t credit;  /* taken in the ledger, and not yet used */

    /* The room that no eviction could free when it was last measured, for leavings and for the
     * rest. */
    int64_t floor[2];
    int64_t floor_holds_until;
};

typedef VEC(struct part *) part_list;

/* The name of a workspace's store in the folder that holds them all. */
const char *store_name(struct arena *arena, const char *workspace);

/* Sets the two descriptors. Without `makes`, an absent store fails with errno ENOENT. */
bool store_open(struct store *store, int all, const char *workspace, bool makes, struct error *err);
void store_close(struct store *store);

/* The workspaces that have a store. */
string_list store_list_workspaces(struct arena *arena, int all);

/* Those that began between the two times, the oldest first. Sets errno. */
bool store_list_parts(const struct store *store, struct arena *arena, part_list *parts,
                      int64_t from, int64_t until);

struct ledger store_read_ledger(const struct store *store);
void store_note_missed(struct store *store);

/* Sets the flag at that offset in struct journal_head, and when the part was last alive. */
void store_flag_part(const struct store *store, struct arena *arena, const struct part *part,
                     off_t flag, int64_t alive);

enum claim {
    CLAIM_LEAVING,
    CLAIM_ORIGINAL,
    CLAIM_JOURNAL,
    CLAIM_OVERDRAFT, /* for an undo, which must keep all that it replaces and evict nothing */
};

/* The most that contents may take. The rest is for journals. */
int64_t store_content_limit(const struct store *store);

/* Takes room. With `evicts` it makes room if need be. */
bool store_claim(struct store *store, int64_t bytes, enum claim claim, bool evicts);

/* Removes what has been kept long enough from every store, each by its own ledger. */
void store_expire_all(int all);
