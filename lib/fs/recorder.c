#include "lib/fs/recorder.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/variables.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A file system stamps changes by a clock that ticks no faster than this. */
enum {
    TICK_MS = 20,
    COARSE_TICK_MS = 2000, /* where times have no fraction of a second */
};

static bool keeps(const struct recorder *recorder)
{
    return recorder && recorder->keeps;
}

void recorder_start(struct recorder *recorder)
{
    recorder_free(recorder);
    recorder->keeps = true;
    clock_gettime(CLOCK_REALTIME, &recorder->started);
}

void recorder_free(struct recorder *recorder)
{
    arena_free(&recorder->arena);
    *recorder = (struct recorder){0};
}

void recorder_fail(struct recorder *recorder, const char *path)
{
    /* Any process that owns a file can take a lease on it, and so bring about the last. */
    bool could_not_look = errno == ENOMEM || errno == EIO || errno == EMFILE || errno == ENFILE ||
                          errno == EWOULDBLOCK;

    if (!recorder || recorder->failure || !could_not_look)
        return;
    recorder->failure = errno;
    recorder->failed_path = arena_strdup(&recorder->arena, path);
    errno = recorder->failure;
}

const char *recorder_variable(struct recorder *recorder, const string_list *variables,
                              const char *name)
{
    if (keeps(recorder))
        map_add(&recorder->variables, &recorder->arena, name);
    return variables_get(variables, name);
}

/* No name starts with "=", and the hash keeps a secret out of the record. */
static const char *value_key(struct arena *arena, const char *value)
{
    return arena_printf(arena, "=%" PRIx64, path_hash(value));
}

void recorder_value(struct recorder *recorder, const char *value)
{
    if (keeps(recorder))
        map_add(&recorder->variables, &recorder->arena, value_key(&recorder->arena, value));
}

bool recorder_has_variable(const struct recorder *recorder, struct arena *arena, const char *name,
                           const char *value)
{
    return map_get(&recorder->variables, name) ||
           map_get(&recorder->variables, value_key(arena, value));
}

/* The answers as texts. `cause` is the errno of a look that failed, or 0. */

static const char *describe_stat(struct arena *arena, int cause, const struct stat *info)
{
    if (cause)
        return cause == ENOENT ? "absent" : arena_printf(arena, "error %d", cause);
    return arena_printf(arena, "%o %u %u", info->st_mode, info->st_uid, info->st_gid);
}

static const char *describe_stamp(struct arena *arena, int cause, const struct stat *info)
{
    if (cause || !S_ISREG(info->st_mode))
        return describe_stat(arena, cause, info);
    return arena_printf(arena, "%ju %ju %jd %jd.%ld", (uintmax_t)info->st_dev,
                        (uintmax_t)info->st_ino, (intmax_t)info->st_size,
                        (intmax_t)info->st_ctim.tv_sec, info->st_ctim.tv_nsec);
}

/* A path may hold any byte but NUL, so each comes after its length. */
static const char *describe_paths(struct arena *arena, const char *start, const string_list *paths)
{
    size_t size = strlen(start) + 1;

    VEC_EACH (path, paths)
        size += strlen(*path) + sizeof(" 18446744073709551615:");
    char *text = arena_alloc(arena, size);
    char *end = stpcpy(text, start);
    VEC_EACH (path, paths)
        end += snprintf(end, size - (size_t)(end - text), " %zu:%s", strlen(*path), *path);
    return text;
}

static const char *describe_resolved(struct arena *arena, int cause, const struct resolved *found,
                                     const char *path)
{
    const char *end =
        describe_stat(arena, cause ?: (found->state == RESOLVED_ABSENT ? ENOENT : 0), &found->info);
    bool is_plain = found->path == path && !found->links.count; /* so present or absent */
    string_list texts = {0};

    if (cause || is_plain)
        return end;
    VEC_PUSH(arena, &texts, found->path);
    VEC_EACH (link, &found->links) {
        VEC_PUSH(arena, &texts, link->path);
        VEC_PUSH(arena, &texts, arena_printf(arena, "%u %s", link->owner, link->target));
    }
    return describe_paths(arena, arena_printf(arena, "%d %s", found->state, end), &texts);
}

static const char *describe_listing(struct arena *arena, const struct listing *listing)
{
    const char *start = arena_printf(arena, "%d", listing->cause);
    size_t size = strlen(start) + 1;

    VEC_EACH (entry, &listing->entries)
        size += strlen("/t") + strlen(entry->name);
    char *text = arena_alloc(arena, size);
    char *end = stpcpy(text, start);
    VEC_EACH (entry, &listing->entries) {
        *end++ = '/';
        *end++ = (char)('a' + entry->type);
        end = stpcpy(end, entry->name);
    }
    return text;
}

static const char *describe_matches(struct arena *arena, bool done,
                                    const struct glob_result *result)
{
    const char *unlisted = describe_paths(arena, done ? "" : "error", &result->unlisted);

    return describe_paths(arena, arena_printf(arena, "%s;", unlisted), &result->matches);
}

static int cause_of(bool succeeded)
{
    return succeeded ? 0 : errno;
}

static void keep(struct recorder *recorder, struct look look)
{
    look.path = arena_strdup(&recorder->arena, look.path);
    recorder->unsure |= look.path[0] != '/';
    VEC_PUSH(&recorder->arena, &recorder->looks, look);
}

/* Returns whether the look succeeded, with its errno set again. */
static bool conclude(struct recorder *recorder, const char *path, int cause)
{
    errno = cause;
    recorder_fail(recorder, path);
    return !cause;
}

bool recorder_stat(struct recorder *recorder, const char *path, struct stat *info, int flags)
{
    struct stat unwanted;

    info = info ?: &unwanted;
    int cause = cause_of(fstatat(AT_FDCWD, path, info, flags) == 0);
    if (keeps(recorder))
        keep(recorder, (struct look){LOOK_STAT, flags, path,
                                     .answer = describe_stat(&recorder->arena, cause, info)});
    return conclude(recorder, path, cause);
}

static const char *describe_access(struct arena *arena, int cause)
{
    return cause ? describe_stat(arena, cause, NULL) : "allowed";
}

bool recorder_access(struct recorder *recorder, const char *path, int mode)
{
    int cause = cause_of(faccessat(AT_FDCWD, path, mode, AT_EACCESS) == 0);

    if (keeps(recorder))
        keep(recorder, (struct look){LOOK_ACCESS, mode, path,
                                     .answer = describe_access(&recorder->arena, cause)});
    return conclude(recorder, path, cause);
}

bool recorder_resolve(struct recorder *recorder, struct resolved *found, struct arena *arena,
                      const char *path)
{
    int cause = cause_of(resolve_path(found, arena, path));

    if (keeps(recorder))
        keep(recorder,
             (struct look){LOOK_RESOLVE, 0, path,
                           .answer = describe_resolved(&recorder->arena, cause, found, path)});
    return conclude(recorder, path, cause);
}

const char *recorder_folder(struct recorder *recorder, struct arena *arena, const char *path)
{
    struct resolved found;

    return recorder_resolve(recorder, &found, arena, path) ? resolved_folder(&found) : NULL;
}

static long milliseconds_between(const struct timespec *from, const struct timespec *to)
{
    return (to->tv_sec - from->tv_sec) * 1000 + (to->tv_nsec - from->tv_nsec) / 1000000;
}

bool stamp_is_racy(const struct stat *info, const struct timespec *since)
{
    long tick = info->st_ctim.tv_nsec ? TICK_MS : COARSE_TICK_MS;
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return milliseconds_between(&info->st_ctim, since) <= tick &&
           milliseconds_between(&now, &info->st_ctim) <= tick;
}

bool recorder_stamp(struct recorder *recorder, const char *path)
{
    struct stat info;
    int cause = cause_of(stat(path, &info) == 0);

    if (keeps(recorder)) {
        recorder->unsure |=
            !cause && S_ISREG(info.st_mode) && stamp_is_racy(&info, &recorder->started);
        keep(recorder, (struct look){LOOK_STAMP, !cause && S_ISREG(info.st_mode), path,
                                     .answer = describe_stamp(&recorder->arena, cause, &info)});
    }
    return conclude(recorder, path, cause);
}

char *recorder_read(struct recorder *recorder, struct arena *arena, const char *path, size_t limit,
                    size_t *length)
{
    if (keeps(recorder) && !recorder_stamp(recorder, path))
        return NULL;
    char *text = io_read_file(arena, AT_FDCWD, path, limit, length);
    if (!text)
        recorder_fail(recorder, path);
    return text;
}

const struct listing *recorder_list(struct recorder *recorder, struct listings *listings,
                                    const char *path)
{
    struct listing *listing = listings_sorted(listings, path);

    if (keeps(recorder) && !listing->recorded)
        keep(recorder, (struct look){LOOK_LIST, 0, path,
                                     .answer = describe_listing(&recorder->arena, listing)});
    listing->recorded = true;
    conclude(recorder, path, listing->cause);
    return listing;
}

bool recorder_glob(struct recorder *recorder, struct glob_result *result, struct arena *arena,
                   struct listings *listings, const char *base, const char *pattern,
                   struct error *err)
{
    bool done = glob_expand_with(result, arena, listings, base, pattern, err);

    if (keeps(recorder) && result->literal)
        keep(recorder, (struct look){LOOK_GLOB, 0, base, arena_strdup(&recorder->arena, pattern),
                                     describe_matches(&recorder->arena, done, result)});
    return done;
}

void recorder_find(struct recorder *recorder, struct glob_result *result, struct arena *arena,
                   struct listings *listings, const char *base, const char *name, int depth)
{
    glob_find(result, arena, listings, base, name, depth);
    if (keeps(recorder))
        keep(recorder, (struct look){LOOK_GLOB, depth, base, arena_strdup(&recorder->arena, name),
                                     describe_matches(&recorder->arena, true, result)});
}

static off_t size_of(const char *path)
{
    struct stat info;

    if (lstat(path, &info) < 0 || !S_ISREG(info.st_mode))
        return 0;
    return info.st_size >= SAME_SIZE_LEAST && info.st_size <= SAME_SIZE_MOST ? info.st_size : 0;
}

/* `others` has a path on each line. */
static string_list list_same_size(struct arena *arena, const struct listing *listing,
                                  const char *others)
{
    char *rest = arena_strdup(arena, others);
    string_list paths = {0};
    VEC(off_t) sizes = {0};
    string_list found = {0};

    for (const char *path; (path = strsep(&rest, "\n"));) {
        VEC_PUSH(arena, &paths, path);
        VEC_PUSH(arena, &sizes, size_of(path));
    }
    VEC_EACH (entry, &listing->entries) {
        const char *path = path_join(arena, listing->path, entry->name);
        off_t size = entry->type == DT_REG ? size_of(path) : 0;
        for (size_t i = 0; size && i < sizes.count; i++)
            if (sizes.items[i] == size && !string_list_has(&paths, path)) {
                VEC_PUSH(arena, &found, path);
                break;
            }
    }
    return found;
}

string_list recorder_same_size(struct recorder *recorder, struct arena *arena,
                               const struct listing *listing, const char *others)
{
    string_list found = list_same_size(arena, listing, others);

    if (keeps(recorder))
        keep(recorder,
             (struct look){LOOK_SIZES, 0, listing->path, arena_strdup(&recorder->arena, others),
                           describe_paths(&recorder->arena, "", &found)});
    return found;
}

static bool found_absent(const struct look *look)
{
    const char *absent = describe_stat(NULL, ENOENT, NULL);

    /* Past a link, describe_resolved starts with the state's digit. */
    return !strcmp(look->answer, absent) ||
           (look->kind == LOOK_RESOLVE && look->answer[0] == '0' + RESOLVED_ABSENT &&
            look->answer[1] == ' ');
}

static void add_real_path(struct map *paths, struct arena *arena, const char *path)
{
    struct resolved found;

    /* "absent/../file" leads nowhere, and says nothing of the file. */
    if (path[0] == '/' && resolve_path(&found, arena, path) &&
        (found.state == RESOLVED_PRESENT || access(found.path, F_OK) < 0))
        map_add(paths, arena, found.path);
}

struct map recorder_list_missed(const struct recorder *recorder, struct arena *arena)
{
    struct listings listings = {0};
    struct map missed = {0};

    VEC_EACH (look, &recorder->looks) {
        struct glob_result result = {0};
        if (found_absent(look))
            add_real_path(&missed, arena, look->path);
        else if (look->kind == LOOK_GLOB &&
                 strcmp(look_again(look, &listings.arena, &listings, &result), look->answer) != 0)
            VEC_EACH (match, &result.matches)
                add_real_path(&missed, arena, *match);
    }
    arena_free(&listings.arena);
    return missed;
}

const char *look_again(const struct look *look, struct arena *arena, struct listings *listings,
                       struct glob_result *matches)
{
    const char *path = look->path;
    struct resolved found;
    struct error ignored;
    struct stat info;

    switch (look->kind) {
    case LOOK_STAT:
        return describe_stat(arena, cause_of(fstatat(AT_FDCWD, path, &info, look->flags) == 0),
                             &info);
    case LOOK_ACCESS:
        return describe_access(arena,
                               cause_of(faccessat(AT_FDCWD, path, look->flags, AT_EACCESS) == 0));
    case LOOK_RESOLVE:
        return describe_resolved(arena, cause_of(resolve_path(&found, arena, path)), &found, path);
    case LOOK_STAMP:
        return describe_stamp(arena, cause_of(stat(path, &info) == 0), &info);
    case LOOK_LIST:
        return describe_listing(arena, listings_sorted(listings, path));
    case LOOK_SIZES: {
        string_list same = list_same_size(arena, listings_sorted(listings, path), look->pattern);
        return describe_paths(arena, "", &same);
    }
    case LOOK_GLOB:
        break;
    }
    if (look->flags)
        glob_find(matches, arena, listings, path, look->pattern, look->flags);
    bool done =
        look->flags || glob_expand_with(matches, arena, listings, path, look->pattern, &ignored);
    return describe_matches(arena, done, matches);
}
