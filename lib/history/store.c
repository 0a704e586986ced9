#include "lib/history/store.h"

#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#define LEDGER "ledger"
#define MAGIC "sbxsh history "

enum {
    CREDIT_LIMIT = 1 << 20,
    LEDGER_AT = 32, /* after the magic, the version and a line end */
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

bool store_list_parts(const struct store *store, struct arena *arena, part_list *parts)
{
    string_list names = {0};
    struct part *part = NULL;
    struct file_state state;

    if (!spot_list(&names, arena, &(struct spot){store->folder, "", NULL}))
        return false;
    if (names.count)
        qsort(names.items, names.count, sizeof(*names.items), by_text);
    VEC_EACH (name, &names) {
        const char *suffix = strchr(*name, '.');
        if (!suffix)
            continue;
        const char *stem = arena_strndup(arena, *name, (size_t)(suffix - *name));
        if (!part || strcmp(part->name, stem) != 0) {
            part = arena_alloc(arena, sizeof(*part));
            part->name = stem;
            VEC_PUSH(arena, parts, part);
        }
        part->has_originals |= !strcmp(*name, content_folder(arena, stem, CONTENT_ORIGINAL));
        part->has_leavings |= !strcmp(*name, content_folder(arena, stem, CONTENT_LEAVING));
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

static const char *journal_name(struct arena *arena, const struct part *part)
{
    return arena_printf(arena, "%s" JOURNAL_SUFFIX, part->name);
}

bool store_is_live(const struct store *store, struct arena *arena, const struct part *part)
{
    AUTO_CLOSE int journal = openat(store->folder, journal_name(arena, part), O_RDONLY | O_CLOEXEC);

    return journal >= 0 && flock(journal, LOCK_SH | LOCK_NB) < 0;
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
static int64_t sweep_part(const struct store *store, struct arena *arena, const struct part *part,
                          bool removes)
{
    int64_t bytes = sweep(store->folder, journal_name(arena, part), removes);

    bytes += sweep(store->folder, content_folder(arena, part->name, CONTENT_LEAVING), removes);
    return bytes +
           sweep(store->folder, content_folder(arena, part->name, CONTENT_ORIGINAL), removes);
}

struct eviction {
    const struct store *store;
    struct arena arena;
    part_list parts;
    struct ledger *ledger;
};

static void evict_leavings(struct eviction *eviction, int64_t goal)
{
    struct arena *arena = &eviction->arena;

    VEC_EACH (part, &eviction->parts)
        if (eviction->ledger->used > goal && (*part)->has_leavings &&
            !store_is_live(eviction->store, arena, *part))
            eviction->ledger->used -=
                sweep(eviction->store->folder,
                      content_folder(arena, (*part)->name, CONTENT_LEAVING), true);
}

/* Drops nothing unless that brings the store down to `bound`, and then goes on to `goal`. */
static void evict_parts(struct eviction *eviction, bool originals, int64_t bound, int64_t goal)
{
    struct arena *arena = &eviction->arena;
    struct ledger *ledger = eviction->ledger;
    part_list chosen = {0};
    int64_t left = ledger->used;

    for (int with_originals = 0; with_originals <= originals && left > bound; with_originals++)
        VEC_EACH (part, &eviction->parts) {
            if (left <= goal || (*part)->has_originals != with_originals ||
                (with_originals && (*part)->alive >= eviction->store->session) ||
                store_is_live(eviction->store, arena, *part))
                continue;
            left -= sweep_part(eviction->store, arena, *part, false);
            VEC_PUSH(arena, &chosen, *part);
        }
    if (left > bound)
        return;
    VEC_EACH (part, &chosen) {
        ledger->used -= sweep_part(eviction->store, arena, *part, true);
        ledger->dropped = MAX(ledger->dropped, (*part)->alive);
    }
}

/* A tenth more than is needed goes, since to measure the store takes time. */
static void make_room(const struct store *store, struct ledger *ledger, int64_t bound,
                      enum claim claim)
{
    struct eviction eviction = {.store = store, .ledger = ledger};
    int64_t goal = bound - store->limit / 10;

    /* An undo holds this lock while it reads contents. */
    AUTO_CLOSE int lock = open_folder(store->folder, ".");
    if (flock(lock, LOCK_EX | LOCK_NB) == 0 &&
        store_list_parts(store, &eviction.arena, &eviction.parts)) {
        ledger->used = 0;
        VEC_EACH (part, &eviction.parts)
            ledger->used += sweep_part(store, &eviction.arena, *part, false);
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
    int64_t freed = 0;
    part_list parts = {0};

    if (keep <= 0 || flock(store->folder, LOCK_EX | LOCK_NB) < 0 ||
        !store_list_parts(store, arena, &parts))
        return;
    VEC_EACH (part, &parts)
        if ((*part)->alive < time_of_day() - keep && !store_is_live(store, arena, *part))
            freed += sweep_part(store, arena, *part, true);
    if (!freed)
        return;
    struct ledger ledger = lock_ledger(store);
    ledger.used = MAX(ledger.used - freed, 0);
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
