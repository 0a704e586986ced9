#include "lib/fs/glob.h"

#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <locale.h>
#include <stdint.h>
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
    string_list parts;
    positions any_depth; /* the parts that are "**" */
    positions literal;
    size_t entries;
};

static positions bit(size_t index)
{
    return (positions)1 << index;
}

/* "**" also matches no folder at all. */
static positions widen(const struct search *search, positions at)
{
    for (size_t i = 0; i < search->parts.count; i++)
        if (at & search->any_depth & bit(i))
            at |= bit(i + 1);
    return at;
}

static positions advance(const struct search *search, positions at, const char *name,
                         unsigned char type)
{
    positions next = type == DT_DIR ? at & search->any_depth : 0;

    for (size_t i = 0; i < search->parts.count; i++) {
        const char *part = search->parts.items[i];
        if ((at & ~search->any_depth & bit(i)) &&
            (search->literal & bit(i) ? strcmp(part, name) : fnmatch(part, name, FNM_NOESCAPE)) ==
                0)
            next |= bit(i + 1);
    }
    return widen(search, next);
}

static bool search_folder(struct search *search, struct stop stop, positions at);

static bool visit(struct search *search, struct stop *stop, positions at, struct listed *entry)
{
    if (++search->entries > GLOB_ENTRY_LIMIT)
        return error_set(search->err, "it has to search more than %d files; start it deeper",
                         GLOB_ENTRY_LIMIT);
    positions next = advance(search, at, entry->name, entry->type);
    if (!(next & bit(search->parts.count)))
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
    if (ours || (at & ~search->literal)) {
        VEC_PUSH(search->arena, &search->result->unlisted,
                 arena_strdup(search->arena, stop->listing->path));
        return true;
    }
    for (size_t i = 0; i < search->parts.count; i++) {
        const char *part = search->parts.items[i];
        if ((at & bit(i)) && fstatat(fd, part, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
            !visit(search, stop, at,
                   &(struct listed){.name = part, .type = (unsigned char)IFTODT(info.st_mode)}))
            return false;
    }
    return true;
}

static bool search_listing(struct search *search, struct stop *stop, positions at)
{
    const struct listing *listing = stop->listing;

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

static bool search_pattern(struct search search, const char *base, const char *pattern)
{
    char *rest = arena_strdup(search.arena, pattern);

    for (char *part; (part = strsep(&rest, "/"));) {
        bool literal = !strpbrk(part, WILDCARDS);
        if (!part[0] || !strcmp(part, "."))
            continue;
        if (literal && !search.parts.count) {
            base = path_join(search.arena, base, part);
            continue;
        }
        if (!strcmp(part, "..") || search.parts.count == PART_LIMIT)
            return error_set(search.err, "at most %d names, and no \"..\", may follow a wildcard",
                             PART_LIMIT - 1);
        search.any_depth |= strcmp(part, "**") ? 0 : bit(search.parts.count);
        search.literal |= literal ? bit(search.parts.count) : 0;
        VEC_PUSH(search.arena, &search.parts, part);
    }
    return search_folder(&search, listings_start(search.listings, base), widen(&search, bit(0)));
}

/* Within a name, as in "a**b", the two stars match either in that name or across folders. */
static bool search_readings(const struct search *search, const char *base, const char *pattern)
{
    for (const char *at = pattern; (at = strstr(at, "**")); at += 2) {
        const char *after = at + strspn(at, "*");
        int before = (int)(at - pattern);
        if ((at == pattern || at[-1] == '/') && after == at + 2 && *after == '/')
            continue;
        if (strstr(after, "**"))
            return error_set(search->err, "no \"**\" may follow one that is part of a name");
        return search_pattern(*search, base,
                              arena_printf(search->arena, "%.*s*%s", before, pattern, after)) &&
               search_pattern(*search, base,
                              arena_printf(search->arena, "%.*s*/**/*%s", before, pattern, after));
    }
    return search_pattern(*search, base, pattern);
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

bool glob_expand_with(struct glob_result *result, struct arena *arena, struct listings *listings,
                      const char *base, const char *pattern, struct error *err)
{
    struct stat info;

    *result = (struct glob_result){0};
    pattern = without_tail(arena, pattern);
    const char *literal = path_join(arena, base, pattern);
    const char *brace = strchr(pattern, '{');
    bool wild = strpbrk(pattern, WILDCARDS) != NULL;
    bool exists = (wild || brace) && lstat(literal, &info) == 0;

    if (brace && strchr(brace, ',') && strchr(brace, '}') && !exists)
        return error_set(err, "braces are not expanded; write an entry for each choice");
    if (!wild || exists)
        VEC_PUSH(arena, &result->matches, literal);
    if (!wild)
        return true;

    /* "?" and a set match one character, not one byte. */
    locale_t letters = strpbrk(pattern, "?[") ? newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL) : NULL;
    locale_t before = uselocale(letters);
    bool done = search_readings(
        &(struct search){.result = result, .arena = arena, .listings = listings, .err = err}, base,
        pattern);
    uselocale(before);
    if (letters)
        freelocale(letters);
    return done;
}

bool glob_expand(struct glob_result *result, struct arena *arena, const char *base,
                 const char *pattern, struct error *err)
{
    struct listings listings = {0};
    bool done = glob_expand_with(result, arena, &listings, base, pattern, err);

    arena_free(&listings.arena);
    return done;
}
