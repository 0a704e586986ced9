/*
 * A search walks the tree once, and carries down the set of positions in the pattern that the path
 * so far can have reached. So its cost follows the tree, however many "**" the pattern has.
 */
#include "lib/fs/glob.h"

#include "lib/base/io.h"
#include "lib/base/path.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <locale.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WILDCARDS "*?["

enum {
    PART_LIMIT = 63
};

/* Bit N is set where the pattern's first N parts match the path so far. */
typedef uint64_t positions;

struct search {
    struct glob_result *result;
    struct arena *arena;
    struct listings *listings;
    struct error *err;
    const struct glob_shape *shape;
    size_t entries;
};

static positions bit(size_t index)
{
    return (positions)1 << index;
}

/* "**" also matches no folder at all. */
static positions widen(const struct glob_shape *shape, positions at)
{
    for (size_t i = 0; i < shape->parts.count; i++)
        if (at & shape->any_depth & bit(i))
            at |= bit(i + 1);
    return at;
}

static positions advance(const struct glob_shape *shape, positions at, const char *name,
                         unsigned char type)
{
    positions next = type == DT_DIR ? at & shape->any_depth : 0;

    if (shape->prunes && (type != DT_DIR || !strcmp(name, ".git") || !strcmp(name, "node_modules")))
        at &= shape->literal;
    for (size_t i = 0; i < shape->parts.count; i++) {
        const char *part = shape->parts.items[i];
        if ((at & ~shape->any_depth & bit(i)) &&
            (shape->literal & bit(i) ? strcmp(part, name) : fnmatch(part, name, FNM_NOESCAPE)) == 0)
            next |= bit(i + 1);
    }
    return widen(shape, next);
}

static bool search_folder(struct search *search, struct stop stop, positions at);

static bool visit(struct search *search, struct stop *stop, positions at, struct listed *entry)
{
    if (++search->entries > GLOB_ENTRY_LIMIT)
        return error_set(search->err, "it has to search more than %d files; start it deeper",
                         GLOB_ENTRY_LIMIT);
    positions next = advance(search->shape, at, entry->name, entry->type);
    if (!(next & bit(search->shape->parts.count)))
        return !next || (entry->type != DT_DIR && entry->type != DT_LNK) ||
               search_folder(search, listings_enter(search->listings, stop, entry), next);
    VEC_PUSH(search->arena, &search->result->matches,
             path_join(search->arena, stop->listing->path, entry->name));
    return search->result->matches.count <= GLOB_MATCH_LIMIT ||
           error_set(search->err, "it matches more than %d paths; name their folder",
                     GLOB_MATCH_LIMIT);
}

/* Another's folder of mode 711 gives up each name that is asked for, and a command can guess. */
static bool search_unlisted(struct search *search, struct stop *stop, positions at)
{
    int fd = stop_descriptor(stop);
    struct stat info;
    /* Where it cannot be opened at all, the folder in the way is above; resolving finds it. */
    bool ours = fstat(fd, &info) < 0 || info.st_uid == geteuid();

    if (!ours && faccessat(fd, "", X_OK, AT_EMPTY_PATH | AT_EACCESS) < 0)
        return true;
    if (ours || (at & ~search->shape->literal)) {
        VEC_PUSH(search->arena, &search->result->unlisted,
                 arena_strdup(search->arena, stop->listing->path));
        return true;
    }
    for (size_t i = 0; i < search->shape->parts.count; i++) {
        const char *part = search->shape->parts.items[i];
        if ((at & bit(i)) && fstatat(fd, part, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
            !visit(search, stop, at,
                   &(struct listed){.name = part, .type = (unsigned char)IFTODT(info.st_mode)}))
            return false;
    }
    return true;
}

/*
 * Where only one name can lead on, to ask for it costs less than to list the folder. Returns false
 * if the folder is to be listed after all, as it is once several patterns have come to it.
 */
static bool probe(struct search *search, struct stop *stop, positions at, struct listed *found)
{
    struct listing *listing = stop->listing;
    struct stat info;

    if (listing->read || listing->probed || !stop->parent || (at & ~search->shape->literal) ||
        (at & (at - 1)))
        return false;
    listing->probed = true;
    if (search->listings->before_reading)
        search->listings->before_reading(search->listings->owner, stop);
    const char *name = search->shape->parts.items[__builtin_ctzll(at)];
    char path[2 * (NAME_MAX + 1)];
    if (snprintf(path, sizeof(path), "%s/%s", stop->name, name) >= (int)sizeof(path))
        return false;
    if (fstatat(stop_descriptor(stop->parent), path, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT || errno == ENOTDIR;
    *found = (struct listed){.name = name, .type = (unsigned char)IFTODT(info.st_mode)};
    return true;
}

static bool search_listing(struct search *search, struct stop *stop, positions at)
{
    const struct listing *listing = stop->listing;
    struct listed only = {0};

    if (probe(search, stop, at, &only))
        return !only.name || visit(search, stop, at, &only);
    listings_read(search->listings, stop);
    if (listing->cause == EACCES)
        return search_unlisted(search, stop, at);
    VEC_EACH (entry, &listing->entries)
        if (!visit(search, stop, at, entry))
            return false;
    errno = listing->cause;
    return errno == 0 || errno == ENOENT || errno == ENOTDIR || errno == ELOOP ||
           error_set(search->err, "cannot search %s: %m", listing->path);
}

static bool search_folder(struct search *search, struct stop stop, positions at)
{
    /* The sandbox has its own /proc and /dev. */
    bool done = !strcmp(stop.listing->path, "/proc") || !strcmp(stop.listing->path, "/dev") ||
                search_listing(search, &stop, at);

    stop_leave(&stop);
    return done;
}

static bool add_shape(struct glob_result *result, struct arena *arena, const char *base,
                      const char *pattern, struct error *err)
{
    struct glob_shape shape = {.base = base};
    char *rest = arena_strdup(arena, pattern);

    for (char *part; (part = strsep(&rest, "/"));) {
        bool literal = !strpbrk(part, WILDCARDS);
        if (!part[0] || !strcmp(part, "."))
            continue;
        if (literal && !shape.parts.count) {
            shape.base = path_join(arena, shape.base, part);
            continue;
        }
        if (!strcmp(part, "..") || shape.parts.count == PART_LIMIT)
            return error_set(err, "at most %d names, and no \"..\", may follow a wildcard",
                             PART_LIMIT - 1);
        shape.any_depth |= strcmp(part, "**") ? 0 : bit(shape.parts.count);
        shape.literal |= literal ? bit(shape.parts.count) : 0;
        VEC_PUSH(arena, &shape.parts, part);
    }
    VEC_PUSH(arena, &result->shapes, shape);
    return true;
}

/* Within a name, as in "a**b", the two stars match either in that name or across folders. */
static bool add_shapes(struct glob_result *result, struct arena *arena, const char *base,
                       const char *pattern, struct error *err)
{
    for (const char *at = pattern; (at = strstr(at, "**")); at += 2) {
        const char *after = at + strspn(at, "*");
        int before = (int)(at - pattern);
        if ((at == pattern || at[-1] == '/') && after == at + 2 && *after == '/')
            continue;
        if (strstr(after, "**"))
            return error_set(err, "no \"**\" may follow one that is part of a name");
        return add_shape(result, arena, base,
                         arena_printf(arena, "%.*s*%s", before, pattern, after), err) &&
               add_shape(result, arena, base,
                         arena_printf(arena, "%.*s*/**/*%s", before, pattern, after), err);
    }
    return add_shape(result, arena, base, pattern, err);
}

/* A folder's name already stands for all that is in it. */
static const char *without_tail(struct arena *arena, const char *pattern)
{
    size_t length = strlen(pattern);

    for (;;) {
        if (length && pattern[length - 1] == '/')
            length--;
        else if (length >= 2 && !strncmp(pattern + length - 2, "**", 2) &&
                 (length == 2 || pattern[length - 3] == '/'))
            length -= 2;
        else
            return arena_strndup(arena, pattern, length);
    }
}

/* "?" and a set match one character, not one byte. Returns the locale for restore_letters. */
static locale_t use_letters(const struct glob_shape *shape)
{
    VEC_EACH (part, &shape->parts)
        if (strpbrk(*part, "?["))
            return uselocale(newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL));
    return uselocale(NULL);
}

static void restore_letters(locale_t before)
{
    locale_t used = uselocale(before);

    if (used != before)
        freelocale(used);
}

static bool search_from(struct search search, const char *folder, positions at)
{
    locale_t before = use_letters(search.shape);
    bool done = search_folder(&search, listings_start(search.listings, folder), at);

    restore_letters(before);
    return done;
}

static int by_path(const void *left, const void *right)
{
    return path_compare(*(const char *const *)left, *(const char *const *)right);
}

static void sort_paths(string_list *paths)
{
    if (paths->count > 1)
        qsort(paths->items, paths->count, sizeof(*paths->items), by_path);
}

bool glob_prepare(struct glob_result *result, struct arena *arena, const char *base,
                  const char *pattern, struct error *err)
{
    pattern = without_tail(arena, pattern);
    *result = (struct glob_result){.literal = path_join(arena, base, pattern)};
    return !strpbrk(pattern, WILDCARDS) || add_shapes(result, arena, base, pattern, err);
}

bool glob_expand_with(struct glob_result *result, struct arena *arena, struct listings *listings,
                      const char *base, const char *pattern, struct error *err)
{
    bool done = glob_prepare(result, arena, base, pattern, err);
    const char *brace = strchr(pattern, '{');
    bool has_choice = brace && strchr(brace, ',') && strchr(brace, '}');
    bool is_plain = done && !result->shapes.count && !has_choice;
    struct stat info;

    if (is_plain || lstat(result->literal, &info) == 0)
        VEC_PUSH(arena, &result->matches, result->literal);
    else if (has_choice)
        return error_set(err, "braces are not expanded; write an entry for each choice");
    if (is_plain)
        result->literal = NULL;
    VEC_EACH (shape, &result->shapes)
        done = done && search_from((struct search){result, arena, listings, err, shape, 0},
                                   shape->base, widen(shape, bit(0)));
    sort_paths(&result->matches);
    sort_paths(&result->unlisted);
    return done;
}

void glob_prepare_find(struct glob_result *result, struct arena *arena, const char *base,
                       const char *name, int depth)
{
    *result = (struct glob_result){0};
    /* The deepest first, as it lists the folders that the others would have to ask. */
    for (; depth > 0; depth--) {
        struct glob_shape shape = {.base = base, .literal = bit((size_t)depth), .prunes = true};
        for (int i = 0; i < depth; i++)
            VEC_PUSH(arena, &shape.parts, "*");
        VEC_PUSH(arena, &shape.parts, name);
        VEC_PUSH(arena, &result->shapes, shape);
    }
}

void glob_find(struct glob_result *result, struct arena *arena, struct listings *listings,
               const char *base, const char *name, int depth)
{
    struct error ignored;

    glob_prepare_find(result, arena, base, name, depth);
    VEC_EACH (shape, &result->shapes)
        search_from((struct search){result, arena, listings, &ignored, shape, 0}, base, bit(0));
    sort_paths(&result->matches);
    sort_paths(&result->unlisted);
}

/* Each name on the way is taken for a folder. If one is a link, that gives too many positions. */
static positions positions_at(const struct glob_shape *shape, struct arena *arena, const char *path,
                              bool is_folder)
{
    char *rest = arena_strdup(arena, path_below(path, shape->base));
    positions at = widen(shape, bit(0));
    bool is_ascii = true;

    for (const char *letter = rest; *letter; letter++)
        is_ascii &= isascii((unsigned char)*letter) != 0;
    locale_t before = is_ascii ? uselocale(NULL) : use_letters(shape);
    for (const char *name; at && (name = strsep(&rest, "/"));)
        at = advance(shape, at, name, rest || is_folder ? DT_DIR : DT_REG);
    restore_letters(before);
    return at;
}

bool glob_may_gain(const struct glob_shape *shape, struct listings *listings, const char *path,
                   bool is_folder)
{
    struct arena *arena = &listings->arena;
    struct glob_result result = {0};
    struct error ignored;
    struct stat info;

    if (!path_within(path, shape->base) || !strcmp(path, shape->base))
        return false;
    positions at = positions_at(shape, arena, path, is_folder);
    if (!at || (at & bit(shape->parts.count)))
        return at;
    if (!is_folder)
        return lstat(path, &info) == 0 ? S_ISLNK(info.st_mode) : errno != ENOENT;
    return !search_from((struct search){&result, arena, listings, &ignored, shape, 0}, path, at) ||
           result.matches.count || result.unlisted.count;
}

bool glob_expand(struct glob_result *result, struct arena *arena, const char *base,
                 const char *pattern, struct error *err)
{
    struct listings listings = {0};
    bool done = glob_expand_with(result, arena, &listings, base, pattern, err);

    arena_free(&listings.arena);
    return done;
}
