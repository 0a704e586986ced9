/*
 * Hides the places of stores.c, both where they usually are and where variables have moved them.
 *
 * The list is long and a home has few of its names, so each base folder is listed once. A name
 * that is not there needs no rule: Landlock grants a folder that holds a secret entry by entry, so
 * what the host makes there later is unreadable until a command's plan has seen it.
 */
#include "lib/base/doubt.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/plan/parts.h"
#include "lib/plan/stores.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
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
static const char *const copy_endings[] = {"~",     ".bak*", ".backup*", ".old",
                                           ".orig", ".save", ".tmp*",    "-backup*"};

/* No variable hides these, what is in them or a folder above them. */
static const char *const system_trees[] = {
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/include",
    "/usr/share",
    "/usr/local/bin",
    "/proc",
    "/sys",
    "/etc/alternatives",
    "/etc/passwd",
    "/etc/group",
    "/etc/nsswitch.conf",
    "/etc/hosts",
    "/etc/resolv.conf",
    "/etc/ld.so.cache",
    "/etc/profile",
    "/etc/profile.d",
    "/etc/bash.bashrc",
    "/etc/gitconfig",
    "/etc/ssl/certs",
    "/etc/sbxsh",
    /* A harness inside takes the admin's rules from these. */
    "/etc/claude-code",
    "/etc/codex",
    "/etc/github-copilot",
    "/etc/gemini-cli",
};

/* A base folder that is being looked through. */
struct search {
    struct builder *builder;
    const char *path;
    const char *variable;   /* that has moved it there, or NULL */
    struct listing listing; /* sorted, whatever the case */
    bool listed;            /* else any name may be there */
    bool plain;             /* `path` is real */
    bool thorough;          /* absent names need their rules too */
    bool split;             /* some rule keeps Landlock from granting it whole */
};

bool credentials_is_system_path(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(system_trees); i++)
        if (path_within(path, system_trees[i]) || path_within(system_trees[i], path))
            return true;
    return !strcmp(path, "/run") || !strcmp(path, "/opt") || path_within("/var/lib", path) ||
           (path_within(path, "/dev") && !path_within(path, "/dev/shm"));
}

static bool holds_programs(const struct builder *builder, const char *path)
{
    return path_within(builder->caller->self, path) ||
           path_within(builder->caller->programs, path) ||
           path_within(builder->policy->shell.text, path);
}

static void hide(struct builder *builder, const struct store *store, const char *path,
                 const char *reason)
{
    struct stat info;

    if ((store->flags & STORE_FILE) && stat(path, &info) == 0 && S_ISDIR(info.st_mode))
        return;
    if ((store->flags & STORE_SOURCED) && startup_cleans(builder, path))
        return;
    if (store->flags & STORE_GIT)
        builder_first_time(builder, &builder->mixed_git_files, path);
    else if (store->flags & STORE_MIXED)
        VEC_PUSH(builder->arena, &builder->mixed_files, path);
    else if (store->shown)
        harness_folder_hide(builder, store, path, reason);
    else
        builder_restrict(builder, (struct rule){.kind = RULE_HIDE, .path = path, .reason = reason});
}

static bool is_repository(struct builder *builder, const char *folder)
{
    return io_look(AT_FDCWD, path_join(builder->arena, folder, ".git"), &(struct stat){0}, 0) ||
           git_is_directory(AT_FDCWD, folder);
}

/*
 * Whether commands are meant to work in `folder`, or below it. A command's `cd` may choose the next
 * one's workspace, so one that nobody has named counts only if it is a repository. A harness keeps
 * clones of its own, so its folder must be the repository.
 */
static bool holds_work(struct builder *builder, const struct store *store, const char *folder)
{
    bool is_named = builder->caller->workspace || builder->policy->workspaces.count;

    VEC_EACH (grant, &builder->grants) {
        const char *path = grant->found.path;
        if ((!grant->project && grant->kind != RULE_WORK) || !path_within(path, folder) ||
            harness_folder_has_worktree(folder, path))
            continue;
        bool follows_cd = !strcmp(path, builder->anchor) || !strcmp(path, builder->project);
        if (is_named || !follows_cd || is_repository(builder, store->shown ? folder : path))
            return true;
    }
    return false;
}

bool credentials_is_allowed(const struct builder *builder, const char *path)
{
    VEC_EACH (grant, &builder->grants)
        if (grant->kind == RULE_READ && !(grant->spared & tier_bit(TIER_COMMON)) &&
            !strcmp(grant->found.path, path))
            return true;
    return false;
}

/* A value that no tool could open, such as one that is too long, names nothing. */
static bool resolve_value(struct builder *builder, struct resolved *found, const char *path)
{
    if (resolve_path(found, builder->arena, path))
        return found->state != RESOLVED_BLOCKED;
    doubt_note(path);
    return false;
}

/*
 * Hides `name` in `value`, or for "" the value itself. A variable may hold anything, so what
 * commands cannot do without is passed over.
 */
static void hide_moved(struct builder *builder, const struct store *store, const char *variable,
                       const char *value, const char *name)
{
    struct resolved found;
    const char *path =
        strncmp(name, "../", 3)
            ? path_join(builder->arena, value, name)
            : path_join(builder->arena, path_parent(builder->arena, value), name + 3);

    if (!resolve_value(builder, &found, path) || credentials_is_system_path(found.path) ||
        workspace_too_wide(builder, found.path) || holds_programs(builder, found.path) ||
        ((!name[0] || workspace_too_wide(builder, value)) &&
         holds_work(builder, store, found.path)))
        return;
    hide(builder, store, path,
         arena_printf(builder->arena, "%s leads to it, and %s", variable, store->reason));
}

void credentials_hide_named(struct builder *builder, const char *path, const char *source)
{
    const struct store store = {.reason = "it holds a login, and is on " STORES_RULE,
                                .flags = STORE_FILE};

    hide_moved(builder, &store, source, path, "");
}

/*
 * A store's files may be links, as ~/.kube/config often is. What they lead to is hidden too, but
 * for others' files and the public settings in a repository of dotfiles that is being worked on.
 */
static void hide_linked(struct builder *builder, const char *folder)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, folder, 0);
    struct resolved found;

    for (struct dirent *entry; dir && (entry = io_next_entry(dir));) {
        if (entry->d_type != DT_LNK)
            continue;
        const char *link = path_join(builder->arena, folder, entry->d_name);
        if (!credentials_is_allowed(builder, resolve_folder(builder->arena, folder) ?: folder) &&
            resolve_value(builder, &found, link) && found.state == RESOLVED_PRESENT &&
            S_ISREG(found.info.st_mode) && found.info.st_uid == builder->caller->uid &&
            !((found.info.st_mode & S_IROTH) && grants_cover(builder, found.path)))
            credentials_hide_named(builder, found.path, link);
    }
}

/* The path that a tool in the current folder would take a value for. NULL if it is unknown. */
static const char *value_as_path(struct builder *builder, const char *value)
{
    if (!strncmp(value, "FILE:", strlen("FILE:"))) /* Kerberos */
        value += strlen("FILE:");
    if (!strncmp(value, "~/", 2) && builder->homes.count)
        return arena_printf(builder->arena, "%s%s", builder->homes.items[0], value + 1);
    const char *path = path_join(builder->arena, builder->caller->folder, value);
    /* Other values may be no path at all, as "off" is, or the secret's own text. */
    return value[0] == '/' || (value[0] && io_look(AT_FDCWD, path, &(struct stat){0}, 0)) ? path
                                                                                          : NULL;
}

/* The caller's value, and those that a shell inside would get from start-up files. */
static string_list values_of(struct builder *builder, const char *variable)
{
    string_list values = startup_values(builder, variable);
    const char *own = builder_variable(builder, variable);

    if (own)
        builder_first_time(builder, &values, own);
    return values;
}

/* `form` is what follows the variable's name in the table. */
static void hide_named(struct builder *builder, const struct store *store, const char *variable,
                       const char *form)
{
    const char *name = arena_strndup(builder->arena, form, strcspn(form, " "));
    string_list values = values_of(builder, variable);
    struct store named = *store;

    if (name[0] != '/')
        named = (struct store){.reason = store->reason,
                               .flags = STORE_FILE | (store->flags & STORE_MIXED)};
    VEC_EACH (value, &values) {
        char *rest = arena_strdup(builder->arena, *value);
        for (const char *part; (part = strsep(&rest, name[0] == ':' ? ":" : ""));) {
            const char *path = value_as_path(builder, part);
            /* A harness inside has its own folder there. */
            if (path && !strstr(path, PRESETS_STATE))
                hide_moved(builder, &named, variable, path, name + (name[0] != '\0'));
        }
    }
}

/* A variable of the caller's or of a start-up file. Its name need not end with a NUL. */
struct variable {
    const char *name;
    size_t length;
};

typedef VEC(struct variable) variable_list;

static variable_list list_variables(struct builder *builder)
{
    string_list names = startup_names(builder);
    variable_list variables = {0};

    VEC_EACH (entry, &builder->caller->environment)
        VEC_PUSH(builder->arena, &names, *entry);
    VEC_EACH (name, &names)
        VEC_PUSH(builder->arena, &variables, (struct variable){*name, strcspn(*name, "=")});
    return variables;
}

/* `word` is from the table, and its first `length` letters are a name or a pattern. */
static bool is_meant(struct variable variable, const char *word, size_t length)
{
    if (word[0] != '*')
        return variable.length == length && !memcmp(variable.name, word, length);
    return variable.length >= length &&
           !memcmp(variable.name + variable.length - (length - 1), word + 1, length - 1);
}

static void follow_variables(struct builder *builder, const struct store *store,
                             const variable_list *variables)
{
    for (const char *word = store->variables; *word; word += *word == ' ') {
        size_t length = strcspn(word, " :/");
        string_list names = {0};
        VEC_EACH (variable, variables)
            if (is_meant(*variable, word, length))
                builder_first_time(builder, &names,
                                   arena_strndup(builder->arena, variable->name, variable->length));
        VEC_EACH (name, &names)
            hide_named(builder, store, *name, word + length);
        word = strchrnul(word, ' ');
    }
}

static void hide_entry(struct search *search, const struct store *store, const char *name)
{
    struct builder *builder = search->builder;

    if (search->variable)
        hide_moved(builder, store, search->variable, search->path, name);
    else
        hide(builder, store, path_join(builder->arena, search->path, name), store->reason);
}

/* Some file systems pass over the case of names. */
static int by_name(const void *left, const void *right)
{
    return strcasecmp(((const struct listed *)left)->name, ((const struct listed *)right)->name);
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
        hide_linked(builder, path_join(builder->arena, search->path, name));
    is_known &= !(store->flags & (STORE_SOURCED | STORE_MIXED));
    if (is_known && search->plain && !search->variable && !search->thorough)
        builder_add(builder, (struct rule){.kind = RULE_HIDE,
                                           .path = path_join(builder->arena, search->path, name),
                                           .reason = store->reason,
                                           .tier = store->shown ? TIER_HARNESS : TIER_COMMON,
                                           .absent = !entry});
    else
        hide_entry(search, store, name);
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
    if (is_pattern || is_present)
        return;
    if (may_be_present) {
        hide_entry(search, store, name);
    } else if (!(store->flags & STORE_MIXED) &&
               (search->thorough || !search->split || store->flags & STORE_ALWAYS)) {
        hide_listed(search, store, name, NULL);
        search->split = true;
    }
}

static const struct base *base_of(const char *place)
{
    const struct base *base = bases;

    while (base->place[0] && (place[1] != base->place[1] || !path_within(place, base->place)))
        base++;
    return base;
}

static void read_folder(struct search *search, struct listings *listings, const char *real)
{
    struct stop stop = listings_start(listings, real);

    listings_read(listings, &stop);
    stop_leave(&stop);
    search->listing = *stop.listing;
    errno = stop.listing->cause;
    doubt_note(real);
    search->listed = errno == 0;
    if (search->listing.entries.count)
        qsort(search->listing.entries.items, search->listing.entries.count, sizeof(struct listed),
              by_name);
}

static void search_base(struct builder *builder, const struct base *base, const char *path,
                        const char *variable)
{
    struct search search = {.builder = builder, .path = path, .variable = variable, .listed = true};
    struct resolved found;

    if (variable ? !resolve_value(builder, &found, path) : !builder_resolve(builder, &found, path))
        return;
    search.plain = !strcmp(found.path, path);
    /* Landlock grants a writable tree whole, and sbxctl explains absent names too. */
    search.thorough = grants_cover(builder, found.path) || builder->caller->dry_run;
    if (found.state != RESOLVED_ABSENT)
        read_folder(&search, &builder->listings, found.path);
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
    string_list values = base->variable ? values_of(builder, base->variable) : (string_list){0};
    VEC_EACH (value, &values) {
        const char *path = value_as_path(builder, *value);
        if (path && builder_first_time(builder, &done, path))
            search_base(builder, base, path, base->variable);
    }
}

void credentials_hide_files(struct builder *builder)
{
    const struct store *store;
    struct stat info;

    if (!builder->policy->default_credentials.on)
        return;
    variable_list variables = list_variables(builder);
    for (size_t i = 0; i < COUNT_OF(bases); i++)
        search_all(builder, &bases[i]);
    for (size_t i = 0; (store = store_at(i)); i++) {
        if (store->place && store->place[0] == '/' && io_look(AT_FDCWD, store->place, &info, 0))
            hide(builder, store, store->place, store->reason);
        follow_variables(builder, store, &variables);
    }
    harness_folders_show(builder);
}
