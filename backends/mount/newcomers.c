#include "backends/mount/newcomers.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/fs/recorder.h"
#include "lib/plan/drafts.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    WAIT_MS = 200,
    PLANNING_SECONDS = 5,
    TEXT_LIMIT = 32 << 10, /* only so much of two files is compared */
    SHORTEST_LINE = 8,     /* shorter ones match by chance */
};

static int by_key(const void *left, const void *right)
{
    uint64_t one = ((const struct newcomer *)left)->key;
    uint64_t other = ((const struct newcomer *)right)->key;

    return (one > other) - (one < other);
}

void newcomers_begin(struct newcomers *newcomers)
{
    arena_free(&newcomers->earlier_arena);
    newcomers->earlier_arena = newcomers->arena;
    newcomers->arena = (struct arena){0};
    newcomers->earlier.items = newcomers->waiting.items;
    newcomers->earlier.count = newcomers->waiting.count;
    newcomers->waiting = (__typeof__(newcomers->waiting)){0};
    newcomers->due = 0;
    newcomers->needs_check = false;
    if (newcomers->earlier.count)
        qsort(newcomers->earlier.items, newcomers->earlier.count, sizeof(struct newcomer), by_key);
}

bool newcomers_may_show(const struct newcomers *newcomers)
{
    return newcomers->waiting.count || (newcomers->due && !clock_until(newcomers->due));
}

static void list_again(struct newcomers *newcomers, long when)
{
    newcomers->due = newcomers->due ? MIN(newcomers->due, when) : when;
}

static bool must_wait(struct newcomers *newcomers, uint64_t key, bool patient)
{
    struct newcomer entry = {key, clock_now(), newcomers->asked};
    const struct newcomer *known = newcomers->earlier.count
                                       ? bsearch(&entry, newcomers->earlier.items,
                                                 newcomers->earlier.count, sizeof(entry), by_key)
                                       : NULL;

    if (known)
        entry = *known;
    if (patient ? entry.seen_at + WAIT_MS <= newcomers->checked_at
                : entry.asked < newcomers->answered)
        return false;
    newcomers->needs_check |= !patient;
    VEC_PUSH(&newcomers->arena, &newcomers->waiting, entry);
    list_again(newcomers, entry.seen_at + WAIT_MS);
    return true;
}

bool newcomers_must_wait(struct newcomers *newcomers, const char *path, bool patient)
{
    return must_wait(newcomers, path_hash(path), patient);
}

bool newcomers_predates_plan(const struct plan *plan, int folder, const char *name)
{
    struct stat info;

    return fstatat(folder, name, &info, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) == 0 &&
           !stamp_is_racy(&info, &plan->began);
}

static bool examine(int folder, const char *name, struct statx *info)
{
    return statx(folder, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT,
                 STATX_BASIC_STATS | STATX_BTIME, info) == 0;
}

/* The same after a rename, but not for a new file that is given the number of a removed one. */
static uint64_t identify(const struct statx *info)
{
    struct statx_timestamp made = info->stx_mask & STATX_BTIME ? info->stx_btime : info->stx_mtime;

    return (info->stx_ino * 0x9e3779b97f4a7c15) ^
           ((uint64_t)made.tv_sec * 1000000000 + made.tv_nsec);
}

static const struct covered *find_covered(const struct newcomers *newcomers, uint64_t identity)
{
    for (size_t i = 0; i < MIN(newcomers->covered_count, COUNT_OF(newcomers->covered)); i++)
        if (newcomers->covered[i].identity == identity)
            return &newcomers->covered[i];
    return NULL;
}

/* Under that path, as this file or, for an `identity` of 0, as any. */
static bool was_covered(const struct newcomers *newcomers, const char *path, uint64_t identity)
{
    uint64_t hash = path_hash(path);

    for (size_t i = 0; i < MIN(newcomers->covered_count, COUNT_OF(newcomers->covered)); i++)
        if (newcomers->covered[i].path == hash &&
            (!identity || newcomers->covered[i].identity == identity))
            return true;
    return false;
}

bool newcomers_may_be_back(struct newcomers *newcomers, const struct shadowed *folder,
                           const char *path, bool patient)
{
    struct statx info;

    if (!was_covered(newcomers, path, 0) || string_list_has(&folder->secrets, path))
        return false;
    if (!examine(folder->fd, path_name(path), &info))
        return true;
    bool replaced = !was_covered(newcomers, path, identify(&info)) &&
                    labs(time(NULL) - info.stx_ctime.tv_sec) < PLANNING_SECONDS &&
                    !string_list_has(&folder->plan->found_clean, path);
    return (patient || replaced) &&
           must_wait(newcomers, path_hash(path) ^ identify(&info), patient);
}

void newcomers_note_covered(struct newcomers *newcomers, int host, const char *path)
{
    struct statx info;

    if (examine(host, path + 1, &info) && !was_covered(newcomers, path, identify(&info)))
        newcomers->covered[newcomers->covered_count++ % COUNT_OF(newcomers->covered)] =
            (struct covered){path_hash(path), identify(&info)};
}

/* Returns the length, which is 0 for all but a readable file. */
static size_t read_start(int folder, const char *name, char text[static TEXT_LIMIT])
{
    struct statx info;

    if (!examine(folder, name, &info) || !S_ISREG(info.stx_mode))
        return 0;
    AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, TEXT_LIMIT);
    return length < 0 ? 0 : (size_t)length;
}

/* Whether `text` has a line that a cleaned copy leaves out, or most of a file that is hidden. */
static bool repeats(const struct shadowed *folder, const char *secret, const char *text,
                    size_t length)
{
    const struct step *step = plan_step_at(folder->plan, secret);
    char original[TEXT_LIMIT];
    size_t shared = 0;

    if (strcmp(step->path, secret) != 0)
        return false;
    size_t size = read_start(folder->fd, path_name(secret), original);
    size_t shown = step->text ? strlen(step->text) : 0;
    for (size_t at = 0, line; at < size; at += line + 1) {
        const char *end = memchr(original + at, '\n', size - at);
        line = end ? (size_t)(end - original) - at : size - at;
        if (line >= SHORTEST_LINE && !(shown && memmem(step->text, shown, original + at, line)) &&
            memmem(text, length, original + at, line))
            shared += line + 1;
    }
    explicit_bzero(original, size);
    return shared > (shown ? 0 : size / 2);
}

static bool repeats_secret(const struct shadowed *folder, const char *name)
{
    char text[TEXT_LIMIT];
    size_t length = read_start(folder->fd, name, text);
    bool found = false;

    VEC_EACH (secret, &folder->secrets)
        found = found || (length >= SHORTEST_LINE && repeats(folder, *secret, text, length));
    explicit_bzero(text, length);
    return found;
}

bool newcomers_suspect(struct newcomers *newcomers, const struct shadowed *folder, const char *path,
                       bool thorough)
{
    const char *name = path_name(path);
    bool named = drafts_has_name(name, &folder->secrets);
    struct statx info;

    if ((!named && !thorough) || string_list_has(&folder->secrets, path))
        return false;
    /* It has gone, and nothing is known of what may have its name by the time of the mount. */
    if (!examine(folder->fd, name, &info)) {
        list_again(newcomers, clock_now() + DRAFT_SECONDS * 1000L);
        return true;
    }
    long age = time(NULL) - info.stx_ctime.tv_sec;
    if (labs(age) >= DRAFT_SECONDS)
        return false;
    const struct covered *covered = find_covered(newcomers, identify(&info));
    /* The plan has read .bashrc.bak. Of a draft it may have read only the start. */
    if (info.stx_size && string_list_has(&folder->plan->found_clean, path) &&
        !strstr(name, "tmp") && fnmatch("*[0-9A-Z]*", name, 0) != 0)
        named = false;
    if (!named && !(covered && covered->path != path_hash(path)) &&
        !(thorough && !covered && repeats_secret(folder, name)))
        return false;
    list_again(newcomers, clock_now() + (DRAFT_SECONDS - age) * 1000);
    return true;
}
