#include "lib/history/store.h"

#include "lib/base/io.h"
#include "lib/base/map.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#define LEDGER "ledger"
#define MAGIC "sbxsh history "

enum {
    CREDIT_LIMIT = 1 << 20,
    FLOOR_SECONDS = 60, /* after which other sessions or undo.keep may have lowered it */
    LEDGER_AT = 32,     /* after the magic, the version and a line end */
    WORKSPACE_AT = LEDGER_AT + sizeof(struct ledger),
};

const char *store_name(struct arena *arena, const char *workspace)
{
    return arena_printf(arena, "%016" PRIx64, path_hash(workspace));
}

static int open_folder(int parent, const char *name)
{
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* Returns the version, or 0 if it is no ledger. */
static long read_identity(int ledger, char workspace[static PATH_MAX])
{
    char first[LEDGER_AT + 1] = "";
    ssize_t length = pread(ledger, workspace, PATH_MAX - 1, WORKSPACE_AT);

    workspace[MAX(length, 0)] = '\0';
    return pread(ledger, first, LEDGER_AT, 0) == LEDGER_AT && !strncmp(first, MAGIC, strlen(MAGIC))
               ? strtol(first + strlen(MAGIC), NULL, 10)
               : 0;
}

static bool begin_ledger(int ledger, struct arena *arena, const char *workspace)
{
    size_t size = WORKSPACE_AT + strlen(workspace);
    char *bytes = arena_alloc(arena, size + 1);

    stpcpy(bytes, arena_printf(arena, MAGIC "%d\n", STORE_VERSION));
    stpcpy(bytes + WORKSPACE_AT, workspace);
    return io_write_all(ledger, bytes, size);
}

static bool check_ledger(int ledger, struct arena *arena, const char *workspace, struct error *err)
{
    char owner[PATH_MAX];

    if (lseek(ledger, 0, SEEK_END) == 0 && !begin_ledger(ledger, arena, workspace))
        return error_set(err, "cannot begin the history of %s: %m", workspace);
    long version = read_identity(ledger, owner);
    errno = EBADMSG;
    if (version > STORE_VERSION)
        return error_set(err, "the history of %s is of version %ld, and this sbxsh reads only %d",
                         workspace, version, STORE_VERSION);
    return (version == STORE_VERSION && !strcmp(owner, workspace)) ||
           error_set(err, "the history of %s is damaged; remove ~/.local/state/sbxsh/history/%s",
                     workspace, store_name(arena, workspace));
}

bool store_open(struct store *store, int all, const char *workspace, bool makes, struct error *err)
{
    struct arena arena = {0};
    const char *name = store_name(&arena, workspace);
    bool good = !makes || mkdirat(all, name, 0700) == 0 || errno == EEXIST;

    store->folder = good ? open_folder(all, name) : -1;
    store->ledger = store->folder < 0
                        ? -1
                        : openat(store->folder, LEDGER,
                                 O_RDWR | O_NOFOLLOW | O_CLOEXEC | (makes ? O_CREAT : 0), 0600);
    good = store->ledger >= 0 || error_set(err, "cannot open the history of %s: %m", workspace);
    if (good) {
        flock(store->ledger, LOCK_EX);
        good = check_ledger(store->ledger, &arena, workspace, err);
        flock(store->ledger, LOCK_UN);
    }
    if (!good)
        store_close(store);
    arena_free(&arena);
    return good;
}

void store_close(struct store *store)
{
    io_close(&store->folder);
    io_close(&store->ledger);
    store->credit = store->floor_holds_until = 0;
}

string_list store_list_workspaces(struct arena *arena, int all)
{
    string_list names = {0};
    string_list workspaces = {0};
    char workspace[PATH_MAX];

    spot_list(&names, arena, &(struct spot){all, "", NULL});
    VEC_EACH (name, &names) {
        AUTO_CLOSE int ledger = openat(all, path_join(arena, *name, LEDGER), O_RDONLY | O_CLOEXEC);
        if (read_identity(ledger, workspace) && workspace[0] == '/')
            VEC_PUSH(arena, &workspaces, arena_strdup(arena, workspace));
    }
    return workspaces;
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

bool store_list_parts(const struct store *store, struct arena *arena, part_list *parts,
                      int64_t from, int64_t until)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(store->folder, ".", 0);
    string_list names = {0};
    struct part *part = NULL;
    struct file_state state;

    for (struct dirent *entry; dir && (entry = io_next_entry(dir));) {
        char *end;
        int64_t began = (int64_t)strtoull(entry->d_name, &end, 16);
        if (*end == '-' && strchr(end, '.') && began >= from && began <= until)
            VEC_PUSH(arena, &names, arena_strdup(arena, entry->d_name));
    }
    if (!dir || errno)
        return false;
    if (names.count)
        qsort(names.items, names.count, sizeof(*names.items), by_text);
    VEC_EACH (name, &names) {
        const char *suffix = strchr(*name, '.');
        const char *stem = arena_strndup(arena, *name, (size_t)(suffix - *name));
        if (!part || strcmp(part->name, stem) != 0) {
            part = arena_alloc(arena, sizeof(*part));
            *part = (struct part){.name = stem, .step = strchr(stem, '-') + 1};
            VEC_PUSH(arena, parts, part);
        }
        part->has_originals |= !strcmp(suffix, ORIGINALS_SUFFIX);
        part->has_leavings |= !strcmp(suffix, LEAVINGS_SUFFIX);
        if (!strcmp(suffix, JOURNAL_SUFFIX) && state_read(&state, store->folder, *name))
            part->alive = state.modified;
    }
    return true;
}

struct ledger store_read_ledger(const struct store *store)
{
    struct ledger ledger;

    if (pread(store->ledger, &ledger, sizeof(ledger), LEDGER_AT) != sizeof(ledger))
        ledger = (struct ledger){0};
    return ledger;
}

static struct ledger lock_ledger(const struct store *store)
{
    flock(store->ledger, LOCK_EX);
    return store_read_ledger(store);
}

static bool unlock_ledger(const struct store *store, const struct ledger *ledger)
{
    bool saved = pwrite(store->ledger, ledger, sizeof(*ledger), LEDGER_AT) == sizeof(*ledger);

    flock(store->ledger, LOCK_UN);
    return saved;
}

void store_note_missed(struct store *store)
{
    struct ledger ledger = lock_ledger(store);

    ledger.missed = time_of_day();
    unlock_ledger(store, &ledger);
}

void store_flag_part(const struct store *store, struct arena *arena, const struct part *part,
                     off_t flag, int64_t alive)
{
    AUTO_CLOSE int journal =
        openat(store->folder, journal_name(arena, part->name), O_WRONLY | O_CLOEXEC);

    if (pwrite(journal, &(uint32_t){1}, sizeof(uint32_t), flag) > 0)
        futimens(journal, (struct timespec[]){{.tv_nsec = UTIME_OMIT},
                                              {alive / NANOSECONDS, alive % NANOSECONDS}});
}

/* The room that a file or a folder of contents takes. With `removes`, it is then free. */
static int64_t sweep(int parent, const char *name, bool removes)
{
    struct stat info;

    if (fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;
    int64_t bytes = info.st_blocks * S_BLKSIZE;
    AUTO_CLOSEDIR DIR *dir = S_ISDIR(info.st_mode) ? io_opendir(parent, name, O_NOFOLLOW) : NULL;
    for (struct dirent *entry; dir && (entry = io_next_entry(dir));)
        bytes += sweep(dirfd(dir), entry->d_name, removes);
    if (removes)
        unlinkat(parent, name, dir ? AT_REMOVEDIR : 0);
    return bytes;
}

/* The journal goes first, so that none is left to promise contents that are gone. */
static int64_t sweep_part(const struct store *store, struct arena *arena, const struct part *part)
{
    int64_t bytes = sweep(store->folder, journal_name(arena, part->name), true);

    bytes += sweep(store->folder, content_folder(arena, part->name, CONTENT_LEAVING), true);
    return bytes + sweep(store->folder, content_folder(arena, part->name, CONTENT_ORIGINAL), true);
}

/* A part, with the room that it takes. */
struct measured {
    struct part *part;
    int64_t leavings;
    int64_t rest;
    bool goes;
};

struct eviction {
    struct store *store;
    struct arena arena;
    VEC(struct measured) parts;
    struct ledger *ledger;
};

static void measure(struct eviction *eviction, const part_list *parts)
{
    struct store *store = eviction->store;
    struct arena *arena = &eviction->arena;

    eviction->ledger->used = store->floor[0] = store->floor[1] = 0;
    store->floor_holds_until = time_of_day() + FLOOR_SECONDS * NANOSECONDS;
    VEC_EACH (part, parts) {
        const char *name = (*part)->name;
        struct measured one = {*part,
                               .rest = sweep(store->folder, journal_name(arena, name), false)};
        if (one.part->has_leavings)
            one.leavings =
                sweep(store->folder, content_folder(arena, name, CONTENT_LEAVING), false);
        if (one.part->has_originals) {
            one.rest += sweep(store->folder, content_folder(arena, name, CONTENT_ORIGINAL), false);
            store->floor[0] += one.rest;
            store->floor[1] += one.part->alive >= store->session ? one.rest : 0;
        }
        eviction->ledger->used += one.leavings + one.rest;
        VEC_PUSH(arena, &eviction->parts, one);
    }
}

static void evict_leavings(struct eviction *eviction, int64_t goal)
{
    struct arena *arena = &eviction->arena;
    const int store = eviction->store->folder;

    VEC_EACH (one, &eviction->parts) {
        if (eviction->ledger->used <= goal || !one->part->has_leavings ||
            journal_is_live(one->part, arena, store))
            continue;
        sweep(store, content_folder(arena, one->part->name, CONTENT_LEAVING), true);
        eviction->ledger->used -= one->leavings;
        one->leavings = 0;
    }
}

/* A later part shows that earlier ones have gone. For the other way round, one is flagged. */
static void drop_parts(struct eviction *eviction)
{
    struct arena *arena = &eviction->arena;
    struct ledger *ledger = eviction->ledger;
    struct map staying = {0};

    VEC_EACH (one, &eviction->parts) {
        const struct part *earlier = map_get(&staying, one->part->step);
        map_put(&staying, arena, one->part->step, one->goes ? NULL : one->part);
        if (!one->goes)
            continue;
        if (earlier)
            store_flag_part(eviction->store, arena, earlier,
                            offsetof(struct journal_head, incomplete), earlier->alive);
        ledger->used -= sweep_part(eviction->store, arena, one->part);
        ledger->dropped = MAX(ledger->dropped, one->part->alive);
    }
}

/* Drops nothing unless that brings the store down to `bound`, and then goes on to `goal`. */
static void evict_parts(struct eviction *eviction, bool originals, int64_t bound, int64_t goal)
{
    int64_t left = eviction->ledger->used;

    for (int with_originals = 0; with_originals <= originals && left > bound; with_originals++)
        VEC_EACH (one, &eviction->parts) {
            if (left <= goal || one->part->has_originals != with_originals ||
                (with_originals && one->part->alive >= eviction->store->session) ||
                journal_is_live(one->part, &eviction->arena, eviction->store->folder))
                continue;
            left -= one->leavings + one->rest;
            one->goes = true;
        }
    if (left <= bound)
        drop_parts(eviction);
}

/*
 * To measure the store takes time. So a tenth more than is needed goes, and it is not measured
 * again while nearly all of it is known to stay.
 */
static void make_room(struct store *store, struct ledger *ledger, int64_t bound, enum claim claim)
{
    struct eviction eviction = {.store = store, .ledger = ledger};
    int64_t goal = bound - store->limit / 10;
    int64_t floor = store->floor[claim != CLAIM_LEAVING];
    part_list parts = {0};

    if (floor + floor / 64 > bound && time_of_day() < store->floor_holds_until)
        return;
    /* An undo holds this lock while it reads contents. */
    AUTO_CLOSE int lock = open_folder(store->folder, ".");
    if (flock(lock, LOCK_EX | LOCK_NB) == 0 &&
        store_list_parts(store, &eviction.arena, &parts, 0, INT64_MAX)) {
        measure(&eviction, &parts);
        evict_leavings(&eviction, goal);
        evict_parts(&eviction, claim != CLAIM_LEAVING, bound, goal);
    }
    arena_free(&eviction.arena);
}

int64_t store_content_limit(const struct store *store)
{
    return store->limit - store->limit / 16;
}

bool store_claim(struct store *store, int64_t bytes, enum claim claim, bool evicts)
{
    if (bytes && bytes <= store->credit) {
        store->credit -= bytes;
        return true;
    }
    int64_t bound = (claim == CLAIM_JOURNAL ? store->limit : store_content_limit(store)) - bytes;
    struct ledger ledger = lock_ledger(store);
    ledger.used -= store->credit;
    store->credit = 0;
    if (ledger.used > bound && evicts && claim != CLAIM_OVERDRAFT)
        make_room(store, &ledger, bound, claim);
    bool fits = ledger.used <= bound || claim == CLAIM_OVERDRAFT;
    if (fits) {
        int64_t spare = claim == CLAIM_OVERDRAFT ? CREDIT_LIMIT
                                                 : store_content_limit(store) - ledger.used - bytes;
        store->credit = MAX(MIN(spare, MIN(store->limit / 64, CREDIT_LIMIT)), 0);
        ledger.used += bytes + store->credit;
    }
    ledger.limit = store->limit;
    ledger.keep = store->keep;
    unlock_ledger(store, &ledger);
    return fits;
}

static void expire(const struct store *store, struct arena *arena)
{
    int64_t keep = store_read_ledger(store).keep;
    int64_t oldest = time_of_day() - keep;
    int64_t freed = 0;
    int64_t dropped = 0;
    part_list parts = {0};

    if (keep <= 0 || flock(store->folder, LOCK_EX | LOCK_NB) < 0 ||
        !store_list_parts(store, arena, &parts, 0, oldest))
        return;
    VEC_EACH (part, &parts)
        if ((*part)->alive < oldest && !journal_is_live(*part, arena, store->folder)) {
            freed += sweep_part(store, arena, *part);
            dropped = MAX(dropped, (*part)->alive);
        }
    if (!freed)
        return;
    struct ledger ledger = lock_ledger(store);
    ledger.used = MAX(ledger.used - freed, 0);
    ledger.dropped = MAX(ledger.dropped, dropped);
    unlock_ledger(store, &ledger);
}

void store_expire_all(int all)
{
    struct arena arena = {0};
    string_list workspaces = store_list_workspaces(&arena, all);
    struct error ignored; /* whoever uses that store is told */

    VEC_EACH (workspace, &workspaces) {
        struct store store;
        if (store_open(&store, all, *workspace, false, &ignored))
            expire(&store, &arena);
        store_close(&store);
    }
    arena_free(&arena);
}
