#include "lib/names/git_nested.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/fs/resolve.h"
#include "lib/git/config.h"
#include "lib/names/git_folders.h"
#include "lib/names/git_names.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define REASON_SHUT "%s cannot be read, and git's settings there may name it; try chmod u+rX"

enum {
    INCLUDE_LIMIT = 100 /* files of settings that one search reads */
};

struct search {
    struct arena *arena;
    const char *top; /* the work tree of the repository that is being asked */
    size_t files;    /* that have been read */
    struct git_named named;
    /* Each relative core.hooksPath in its settings, from `top`, and where the links in it lead. */
    string_list hooks;
    bool is_worktree; /* its .git is a pointer, and not a submodule's */
};

const char *git_follow_pointer(struct arena *arena, const char *folder, const char *name,
                               const char *prefix)
{
    const char *text =
        io_read_file(arena, AT_FDCWD, path_join(arena, folder, name), PATH_MAX, NULL);
    const char *target = git_pointer_parse(arena, text, prefix);

    return target ? path_join(arena, folder, target) : NULL;
}

/* Call it when `path` could not be read. */
static void note_failure(struct search *search, const char *path)
{
    struct resolved shut;
    struct statvfs mount;

    if (errno == EACCES && resolve_path(&shut, search->arena, path) &&
        shut.state != RESOLVED_ABSENT && shut.info.st_uid == geteuid() &&
        statvfs(shut.path, &mount) == 0 && !(mount.f_flag & ST_RDONLY))
        VEC_PUSH(search->arena, &search->named.shut, shut.path);
}

static void add_rule(struct search *search, const char *path, enum name_kind kind,
                     const char *reason)
{
    VEC_PUSH(search->arena, &search->named.rules,
             (struct name_rule){.kind = kind,
                                .path = path,
                                .owner = path_within(path, search->top) ? search->top : NULL,
                                .reason = reason});
}

/* Such a file stands in the way of ".git/hooks" or "config/hooks", and has rules of its own. */
static bool is_gits_file(struct arena *arena, const struct resolved *found)
{
    const char *name = path_name(found->path);

    return found->state != RESOLVED_ABSENT && S_ISREG(found->info.st_mode) &&
           (!strcmp(name, ".git") ||
            (!strcmp(name, "config") &&
             git_has_markers(arena, path_parent(arena, found->path), NULL)));
}

/* Returns where the value leads from `folder`, whether or not that exists. */
static const char *consider(struct search *search, const char *folder, const char *value,
                            enum name_kind kind, const char *reason)
{
    struct resolved target;

    if (!value[0] || !resolve_path(&target, search->arena, path_join(search->arena, folder, value)))
        return NULL;
    /* Husky's hooks are in .husky/_, and run their namesakes one folder up. */
    const char *parent = path_parent(search->arena, target.path);
    bool is_huskys = !strcmp(path_name(target.path), "_") && !strcmp(path_name(parent), ".husky");
    if (kind != NAME_HOOKS || !is_gits_file(search->arena, &target))
        add_rule(search, is_huskys ? parent : target.path, kind, reason);
    /* A rename could put another in the place of a link on the way. */
    VEC_EACH (link, &target.links)
        add_rule(search, link->path, NAME_PROTECTED, reason);
    return target.path;
}

static void search_links(struct search *search, const char *hooks)
{
    AUTO_CLOSEDIR DIR *dir = hooks ? io_opendir(AT_FDCWD, hooks, 0) : NULL;

    if (hooks && !dir)
        note_failure(search, hooks);
    for (struct dirent *entry; dir && (entry = io_next_entry(dir));)
        if (entry->d_type == DT_LNK)
            consider(search, hooks, entry->d_name, NAME_PROTECTED, REASON_GIT_RUNS);
}

static void search_hooks(struct search *search, const char *value)
{
    search_links(search, consider(search, search->top, value, NAME_HOOKS, REASON_GIT_RUNS));
}

static void take_hooks_path(struct search *search, const char *value)
{
    const name_rules *rules = &search->named.rules;
    size_t first = rules->count;

    search_hooks(search, value);
    if (!value[0] || value[0] == '/')
        return;
    VEC_PUSH(search->arena, &search->hooks, path_join(search->arena, search->top, value));
    for (size_t i = first; i < rules->count; i++)
        if (rules->items[i].kind == NAME_PROTECTED && rules->items[i].owner)
            VEC_PUSH(search->arena, &search->hooks, rules->items[i].path);
}

static void search_settings(struct search *search, const char *file)
{
    struct arena *arena = search->arena;

    if (!file || search->files++ >= INCLUDE_LIMIT)
        return;
    const char *text = io_read_file(arena, AT_FDCWD, file, GIT_FILE_LIMIT, NULL);
    if (!text)
        note_failure(search, file);
    git_settings settings = git_config_parse(arena, text ?: "");
    VEC_EACH (one, &settings)
        if (git_setting_is(one, "core", "hookspath"))
            take_hooks_path(search, one->value);
        else if (git_setting_is(one, "include", "path") || git_setting_is(one, "includeif", "path"))
            search_settings(search, consider(search, path_parent(arena, file), one->value,
                                             NAME_PROTECTED, REASON_GIT_OBEYS));
}

/* Most of git's files are no links, and to ask that costs less than to resolve them. */
static bool is_link(const char *path)
{
    struct stat info;

    return lstat(path, &info) == 0 && S_ISLNK(info.st_mode);
}

static void search_both_settings(struct search *search, const char *folder, const char *common)
{
    search->files = 0;
    search_settings(search, path_join(search->arena, common, "config"));
    search_settings(search, path_join(search->arena, folder, "config.worktree"));
}

/* No link can be made among git's files, so only such a pointer is sure to keep its meaning. */
static bool points_to_submodule(const char *target)
{
    return target && (!fnmatch("*/.git/modules/?*", target, 0) ||
                      !fnmatch("*/.git/worktrees/?*/modules/?*", target, 0));
}

static const char *read_pointer(struct arena *arena, const char *top)
{
    return io_read_file(arena, AT_FDCWD, path_join(arena, top, ".git"), PATH_MAX, NULL);
}

/* `git worktree add` writes the pointer ahead of commondir. */
static const char *find_common(struct search *search, const struct names *names, const char *folder)
{
    struct arena *arena = search->arena;
    const char *common = git_follow_pointer(arena, folder, "commondir", "");

    if (common)
        return common;
    note_failure(search, path_join(arena, folder, "commondir"));
    return git_is_worktree(arena, names, folder) ? path_parent(arena, path_parent(arena, folder))
                                                 : folder;
}

/* `target` is what a .git that is no folder names, if anything. Returns the common folder. */
static const char *search_tree(struct search *search, const struct names *names, bool is_pointer,
                               const char *target)
{
    struct arena *arena = search->arena;
    const char *folder = path_join(arena, search->top, target ?: ".git");
    const char *common = is_pointer ? find_common(search, names, folder) : folder;
    const char *hooks = path_join(arena, common, "hooks");

    search->hooks.count = 0;
    /* A submodule can have worktrees too. */
    search->is_worktree = is_pointer && !names->any_git_config &&
                          (!points_to_submodule(target) || strcmp(common, folder) != 0);
    if (is_link(path_join(arena, common, "config")))
        consider(search, common, "config", NAME_PROTECTED, REASON_GIT_OBEYS);
    search_both_settings(search, folder, common);
    if (is_link(hooks))
        consider(search, common, "hooks", NAME_HOOKS, REASON_GIT_RUNS);
    search_links(search, hooks);
    VEC_EACH (value, &names->global_hooks)
        search_hooks(search, *value);
    /* By a move or a link, the pointer can come to lead to a project's repository. */
    bool may_change = search->is_worktree && !points_to_submodule(target) &&
                      !string_list_has(&names->repositories, folder);
    for (size_t i = 0; may_change && i < names->repositories.count; i++)
        search_both_settings(search, names->repositories.items[i], names->repositories.items[i]);
    return common;
}

/* Returns the common folder, or NULL if there is no repository. */
static const char *search_repository(struct search *search, const struct names *names)
{
    const char *dot_git = path_join(search->arena, search->top, ".git");
    struct stat info;

    if (lstat(dot_git, &info) < 0) {
        note_failure(search, dot_git);
        return NULL;
    }
    if (S_ISDIR(info.st_mode))
        return search_tree(search, names, false, NULL);
    const char *text = read_pointer(search->arena, search->top);
    if (!text)
        note_failure(search, dot_git);
    return search_tree(search, names, true, git_pointer_parse(search->arena, text, "gitdir: "));
}

/* The hooks of a repository that is pushed to are looked for from its git directory. */
static void search_git_folder(struct search *search, const struct names *names)
{
    struct arena *arena = search->arena;
    const char *top = search->top;
    name_rules *rules = &search->named.rules;
    size_t kept = rules->count;
    /* It costs a look, and a bare repository that a command makes has only the user's setting. */
    bool may_be_bare = names->global_hooks.count || strstr(top, "/.git/");

    if (names->any_git_config || !(git_is_folder_by_name(arena, names, top) ||
                                   (may_be_bare && git_has_markers(arena, top, NULL))))
        return;
    search_both_settings(search, top, find_common(search, names, top));
    VEC_EACH (value, &names->global_hooks)
        search_hooks(search, *value);
    for (size_t i = kept; i < rules->count; i++)
        if (!path_within(top, rules->items[i].path) &&
            strcmp(rules->items[i].path, path_join(arena, top, "hooks")) != 0)
            rules->items[kept++] = rules->items[i];
    rules->count = kept;
}

/* Whether one of the hooks' folders that were found last holds the path, or lies below it. */
static bool meets_hooks(const struct search *search, const char *path)
{
    struct resolved found;

    VEC_EACH (folder, &search->hooks)
        if (path_within(*folder, path) || !resolve_path(&found, search->arena, *folder) ||
            path_within(path, found.path) || path_within(found.path, path))
            return true;
    return false;
}

struct git_named git_named_above(struct arena *arena, const struct names *names, const char *path)
{
    struct search search = {.arena = arena};
    bool is_in_project = false;
    /* A fetch can write thousands, and each would cost a reading of the settings. */
    bool is_reference = strstr(path, "/.git/refs/") || strstr(path, "/.git/logs/");

    if (!names->guards_git || strstr(path, "/.git/objects/") ||
        names_lifted(names, path_parent(arena, path)))
        return search.named;
    /* git opens no repository past PATH_MAX, and each folder on the way costs a copy of its path.
     */
    search.top = arena_strndup(arena, path, strnlen(path, PATH_MAX));
    /* Planning has asked the project's own repository, and those above the outermost project. */
    while (search.top[1]) {
        search.top = path_parent(arena, search.top);
        bool is_project = string_list_has(&names->projects, search.top);
        if ((is_in_project && !is_project) ||
            string_list_has(&names->repositories, path_join(arena, search.top, ".git")))
            break;
        is_in_project = is_project;
        search_repository(&search, names);
        if (!is_reference)
            search_git_folder(&search, names);
    }
    return search.named;
}

bool git_may_hold_hooks(struct arena *arena, const char *top, const char *hooks)
{
    struct resolved found;

    return !resolve_path(&found, arena, path_join(arena, top, hooks)) || found.links.count ||
           found.state == RESOLVED_SHUT ||
           (found.state == RESOLVED_PRESENT && S_ISDIR(found.info.st_mode) &&
            path_within(found.path, top) && strcmp(found.path, top) != 0);
}

static string_list hooks_by_pointer(struct arena *arena, const struct names *names, const char *top,
                                    const char *text)
{
    struct search search = {.arena = arena, .top = top};
    const char *target = git_pointer_parse(arena, text, "gitdir: ");

    if (target)
        search_tree(&search, names, true, target);
    return search.is_worktree ? search.hooks : (string_list){0};
}

/* What lies beside a worktree changes whenever a folder above it is moved. */
static bool leads_out(struct arena *arena, const char *top, const char *hooks)
{
    struct resolved found;

    return !resolve_path(&found, arena, hooks) || !path_within(found.path, top);
}

/* An empty folder counts too: a write to it may have been judged already. */
bool git_pointer_adopts_hooks(struct arena *arena, const struct names *names, const char *top,
                              const char *text)
{
    string_list now = hooks_by_pointer(arena, names, top, read_pointer(arena, top));
    string_list then = hooks_by_pointer(arena, names, top, text);

    VEC_EACH (hooks, &then)
        if (!string_list_has(&now, *hooks) &&
            (git_may_hold_hooks(arena, top, *hooks) || leads_out(arena, top, *hooks)))
            return true;
    return false;
}

/* Husky makes those files itself, and each runs its namesake one folder up, which is not compared.
 */
static bool is_huskys_stub(const char *path)
{
    return !fnmatch("*/.husky/_/*-*", path, 0);
}

/* The main work tree. A submodule's git directory names it. */
static const char *find_main_tree(struct arena *arena, const char *common)
{
    const char *path = path_join(arena, common, "config");
    git_settings settings =
        git_config_parse(arena, io_read_file(arena, AT_FDCWD, path, GIT_FILE_LIMIT, NULL) ?: "");
    const char *tree = NULL;

    VEC_EACH (one, &settings)
        if (git_setting_is(one, "core", "worktree"))
            tree = resolve_folder(arena, path_join(arena, common, one->value));
    return tree ?: path_parent(arena, common);
}

static string_list find_models(const struct search *worktree, const struct names *names,
                               const char *common, const char *path)
{
    struct arena *arena = worktree->arena;
    const char *real = resolve_folder(arena, common);
    string_list models = {0};

    for (size_t i = 0; real && !is_huskys_stub(path) && i <= names->projects.count; i++) {
        const char *top = i ? names->projects.items[i - 1] : find_main_tree(arena, real);
        const char *model = path_join(arena, top, path_below(path, worktree->top));
        struct search search = {.arena = arena, .top = top};
        if (search_repository(&search, names) && meets_hooks(&search, model))
            VEC_PUSH(arena, &models, model);
    }
    return models;
}

struct git_worktree_hook git_worktree_hook(struct arena *arena, const struct names *names,
                                           const char *path)
{
    for (const char *top = path; top[1];) {
        struct search search = {.arena = arena, .top = top = path_parent(arena, top)};
        const char *common = search_repository(&search, names);
        if (common && search.is_worktree && meets_hooks(&search, path))
            return (struct git_worktree_hook){top, find_models(&search, names, common, path)};
    }
    return (struct git_worktree_hook){0};
}

const struct name_rule *git_named_rule(struct arena *arena, const struct names *names,
                                       const struct git_named *named, const char *path,
                                       bool carries)
{
    if ((!named->rules.count && !named->shut.count) || names_lifted(names, path))
        return NULL;
    VEC_EACH (rule, &named->rules)
        if (path_within(path, rule->path) || (carries && path_within(rule->path, path)))
            return rule;
    /* What is shut may name anything. Only the chmod that opens it goes through. */
    VEC_EACH (shut, &named->shut)
        if (strcmp(*shut, path) != 0) {
            struct name_rule *rule = arena_alloc(arena, sizeof(*rule));
            *rule = (struct name_rule){.kind = NAME_PROTECTED,
                                       .path = path,
                                       .reason = arena_printf(arena, REASON_SHUT, *shut)};
            return rule;
        }
    return NULL;
}

const struct name_rule *git_judge_named(struct arena *arena, const struct names *names,
                                        const char *path, bool carries)
{
    struct git_named named = git_named_above(arena, names, path);

    return git_named_rule(arena, names, &named, path, carries);
}
