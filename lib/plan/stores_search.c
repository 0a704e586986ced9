/*
 * Finds the places of stores.c in the homes and the XDG base folders.
 *
 * The list is long and a home has few of its names, so each base folder is listed once. A name
 * that is not there needs no rule: a folder that may hold a secret is a shadow directory, so what
 * the host makes there later is out of the view until a plan has seen it.
 */
#include "lib/base/path.h"
#include "lib/plan/parts.h"
#include "lib/plan/stores.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

/* The folders that places start from, by the XDG Base Directory Specification. */
static const struct base {
    const char *place;
    const char *variable;
} bases[] = {
    {".config", "XDG_CONFIG_HOME"},      {".local/share", "XDG_DATA_HOME"},
    {".local/state", "XDG_STATE_HOME"},  {".cache", "XDG_CACHE_HOME"},
    {STORES_RUNTIME, "XDG_RUNTIME_DIR"}, {"", NULL}, /* the home itself */
};

/* What people and editors add to the name of a copy. */
static const char *const copy_endings[] = {"~",     ".bak*", ".backup*", ".old",     ".orig",
                                           ".save", ".tmp*", "-backup*", ".sw[a-p]", ".un~"};

/* A base folder that is being looked through. */
struct search {
    struct builder *builder;
    const char *path;
    const char *variable;   /* that has moved it there, or NULL */
    struct listing listing; /* sorted, whatever the case */
    bool listed;            /* else any name may be there */
    bool plain;             /* `path` is real */
    bool thorough;          /* absent names need their rules too */
    bool shadowed;          /* some rule makes it a shadow directory */
};

static void hide_entry(struct search *search, const struct store *store, const char *name)
{
    struct builder *builder = search->builder;

    if (search->variable)
        stores_hide_moved(builder, store, search->variable, search->path, name);
    else
        stores_hide(builder, store, path_join(builder->arena, search->path, name), store->reason);
}

/* The first entry that starts with `length` letters of `name`, or where it would be. */
static size_t first_starting(const struct listing *listing, const char *name, size_t length)
{
    size_t low = 0;

    for (size_t high = listing->entries.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strncasecmp(listing->entries.items[middle].name, name, length) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_copy_ending(const char *ending)
{
    for (size_t i = 0; i < COUNT_OF(copy_endings); i++)
        if (fnmatch(copy_endings[i], ending, 0) == 0)
            return true;
    return false;
}

/* Where the listing tells all about a name, its rule takes no system call. */
static void hide_listed(struct search *search, const struct store *store, const char *name,
                        const struct listed *entry)
{
    struct builder *builder = search->builder;
    bool is_known = !entry || entry->type == DT_REG ||
                    (entry->type == DT_DIR && !store->shown && !(store->flags & STORE_FILE));

    if (entry && entry->type != DT_REG && (store->flags & STORE_ALWAYS) && !store->shown &&
        !(store->flags & STORE_FILE))
        stores_hide_linked(builder, path_join(builder->arena, search->path, name));
    is_known &= !(store->flags & (STORE_SOURCED | STORE_MIXED | STORE_PUBLIC));
    if (is_known && search->plain && !search->variable && !search->thorough)
        builder_add(builder, (struct rule){.kind = RULE_HIDE,
                                           .path = path_join(builder->arena, search->path, name),
                                           .reason = store->reason,
                                           .tier = store->shown ? TIER_HARNESS : TIER_COMMON,
                                           .absent = !entry});
    else
        hide_entry(search, store, name);
}

/* vim keeps ".NAME.swp" and the like beside a file, and emacs "#NAME#". */
static void look_for_side_files(struct search *search, const struct store *store, const char *name)
{
    const struct listing *listing = &search->listing;
    char start[NAME_MAX + 1];

    for (const char *mark = ".#"; *mark; mark++) {
        start[0] = *mark;
        size_t length = (size_t)(stpcpy(start + 1, name) - start);
        for (size_t i = first_starting(listing, start, length); i < listing->entries.count; i++) {
            const struct listed *entry = &listing->entries.items[i];
            if (strncasecmp(entry->name, start, length) != 0)
                break;
            const char *ending = entry->name + length;
            if (*mark == '#' ? !strcmp(ending, "#") : is_copy_ending(ending))
                hide_listed(search, store, entry->name, entry);
        }
    }
}

/* `name` is the store's place below the base folder. */
static void look_for(struct search *search, const struct store *store, const char *name)
{
    const struct listing *listing = &search->listing;
    size_t length = strcspn(name, "/*[");
    bool is_pattern = name[length] && name[length] != '/';
    bool is_present = false;
    bool may_be_present = !search->listed;

    for (size_t i = first_starting(listing, name, length); i < listing->entries.count; i++) {
        const struct listed *entry = &listing->entries.items[i];
        if (strncasecmp(entry->name, name, length) != 0)
            break;
        const char *ending = entry->name + length;
        bool is_same = !strcmp(entry->name, name);
        is_present |= is_same;
        may_be_present |= !ending[0];
        if (is_pattern ? fnmatch(name, entry->name, 0) == 0
                       : is_same || (!name[length] && is_copy_ending(ending)))
            hide_listed(search, store, entry->name, entry);
    }
    if (!name[length] && length < NAME_MAX)
        look_for_side_files(search, store, name);
    if (is_pattern || is_present)
        return;
    if (may_be_present) {
        hide_entry(search, store, name);
    } else if ((store->flags & STORE_ALWAYS) ||
               (!(store->flags & STORE_MIXED) && (search->thorough || !search->shadowed))) {
        hide_listed(search, store, name, NULL);
        search->shadowed |= !(store->flags & STORE_MIXED);
    }
}

static const struct base *base_of(const char *place)
{
    const struct base *base = bases;

    while (base->place[0] && (place[1] != base->place[1] || !path_within(place, base->place)))
        base++;
    return base;
}

static void search_base(struct builder *builder, const struct base *base, const char *path,
                        const char *variable)
{
    struct search search = {.builder = builder, .path = path, .variable = variable, .listed = true};
    struct resolved found;

    if (variable ? !stores_resolve_value(builder, &found, path)
                 : !builder_resolve(builder, &found, path))
        return;
    search.plain = !strcmp(found.path, path);
    /* A writable tree and a layer show new names at once, and sbxctl explains absent ones too. */
    search.thorough = grants_cover(builder, found.path) || !strcmp(base->place, ".cache") ||
                      builder->caller->dry_run;
    if (found.state != RESOLVED_ABSENT) {
        search.listing = *builder_entries(builder, found.path);
        search.listed = !search.listing.cause;
    }
    const struct store *store;
    for (size_t i = 0; (store = store_at(i)); i++)
        if (store->place && store->place[0] != '/' && base_of(store->place) == base)
            look_for(&search, store,
                     base->place[0] ? path_below(store->place, base->place) : store->place);
}

/* The base folder in each home, and wherever its variable has moved it. */
static void search_all(struct builder *builder, const struct base *base)
{
    struct arena *arena = builder->arena;
    string_list done = {0};

    if (!strcmp(base->place, STORES_RUNTIME))
        VEC_PUSH(arena, &done, arena_printf(arena, "/run/user/%u", builder->caller->uid));
    else
        VEC_EACH (home, &builder->homes)
            VEC_PUSH(arena, &done, path_join(arena, *home, base->place));
    VEC_EACH (path, &done)
        if (strcmp(base->place, STORES_RUNTIME) != 0 || default_deny_runtime_folder(builder, *path))
            search_base(builder, base, *path, NULL);
    string_list values =
        base->variable ? stores_values_of(builder, base->variable) : (string_list){0};
    VEC_EACH (value, &values) {
        const char *path = stores_value_as_path(builder, *value);
        if (path && builder_first_time(builder, &done, path))
            search_base(builder, base, path, base->variable);
    }
}

void stores_search(struct builder *builder)
{
    for (size_t i = 0; i < COUNT_OF(bases); i++)
        search_all(builder, &bases[i]);
}
