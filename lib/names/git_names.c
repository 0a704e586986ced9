#include "lib/names/git_names.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/fs/resolve.h"
#include "lib/git/config.h"
#include "lib/names/git_content.h"
#include "lib/names/git_folders.h"
#include "lib/names/git_links.h"
#include "lib/names/git_nested.h"
#include "lib/names/routes.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#define REASON_BECOMES PROTECTED "it would make a repository of its folder"
#define REASON_ADOPTS PROTECTED "it would make a worktree of a folder that has hooks of its own"

/* Each by its path below a git directory. Those directly in it come first. */
static const struct {
    const char *parent; /* a folder in between, or NULL */
    const char *name;   /* NULL for any */
    enum git_role role;
} roles[] = {
    {NULL, "config", GIT_CONFIG},
    {NULL, "config.lock", GIT_CONFIG},
    {NULL, "config.worktree", GIT_CONFIG},
    {NULL, "config.worktree.lock", GIT_CONFIG},
    {NULL, "commondir", GIT_COMMONDIR},
    {NULL, "gitdir", GIT_BACK_POINTER},
    {NULL, "merge_rr", GIT_RERERE},
    {NULL, "hooks", GIT_FOLDER},
    {NULL, "rebase-merge", GIT_FOLDER},
    {NULL, "sequencer", GIT_FOLDER},
    {NULL, "worktrees", GIT_FOLDER},
    {NULL, "remotes", GIT_FOLDER},
    {NULL, "branches", GIT_FOLDER},
    {"remotes", NULL, GIT_OLD_REMOTE},
    {"branches", NULL, GIT_OLD_REMOTE},
    {"rebase-merge", "git-rebase-todo", GIT_TODO},
    {"rebase-merge", "git-rebase-todo.lock", GIT_TODO},
    {"rebase-merge", "git-rebase-todo.new", GIT_TODO},
    {"rebase-merge", "strategy", GIT_STRATEGY},
    {"sequencer", "opts", GIT_STRATEGY},
};

static const char *const markers[] = {"head", "objects", "refs", "worktrees", "commondir"};

/* The hooks that git runs in a nested repository when someone asks the outer one for news. */
static const char *const unasked_hooks[] = {"post-index-change", "reference-transaction",
                                            "pre-auto-gc"};

static bool ends_with(const char *text, const char *end)
{
    size_t length = strlen(text);

    return length >= strlen(end) && !strcasecmp(text + length - strlen(end), end);
}

static bool fits_role(const char *path, size_t index)
{
    const char *name = path_name(path);

    if (roles[index].name && !name_is(name, roles[index].name))
        return false;
    if (!roles[index].parent)
        return true;
    const char *slash = name > path ? memrchr(path, '/', (size_t)(name - 1 - path)) : NULL;
    return slash && name_is(slash + 1, roles[index].parent);
}

bool git_may_concern(const char *path)
{
    static const char *const folders[] = {"hooks",    "modules",      "worktrees", "remotes",
                                          "branches", "rebase-merge", "sequencer"};
    const char *name = path;
    bool is_below = false;

    for (const char *at = path; (at = strchr(at, '/'));) {
        name = ++at;
        is_below = is_below || name_is_one_of(name, folders, COUNT_OF(folders));
    }
    for (size_t i = 0; i < COUNT_OF(roles) && !roles[i].parent; i++)
        if (name_is(name, roles[i].name))
            return true;
    return is_below || name_is(name, ".git") || name_is(name, "alternates") ||
           name_is_one_of(name, markers, COUNT_OF(markers)) ||
           name_is_one_of(name, unasked_hooks, COUNT_OF(unasked_hooks));
}

bool git_role_has_content(enum git_role role)
{
    return role != GIT_PLAIN && role != GIT_OLD_REMOTE && role != GIT_FOLDER && role != GIT_MODULE;
}

static void find_role(struct git_name *found, struct arena *arena, const struct names *names)
{
    const char *name = path_name(found->path);
    const char *parent = path_parent(arena, found->path);

    found->folder = git_folder_above(arena, names, parent, "hooks");
    if (found->folder) {
        const char *below = strchr(path_below(found->path, found->folder), '/') + 1;
        found->role = name_is_sample(below) ? GIT_PLAIN : GIT_HOOK;
        return;
    }
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        if (!fits_role(found->path, i))
            continue;
        found->folder = roles[i].parent ? path_parent(arena, parent) : parent;
        if (git_is_folder(arena, names, found->folder)) {
            found->role = roles[i].role;
            return;
        }
    }
    if (name_is(name, ".git"))
        found->role = GIT_DOT_GIT;
    else if (name_is(name, "alternates")) /* one store can name any folder for the next */
        found->role = GIT_ALTERNATES;
    else if (git_is_worktree(arena, names, found->path))
        found->role = GIT_FOLDER;
    else if (git_folder_above(arena, names, found->path, "modules"))
        found->role = GIT_MODULE;
}

struct git_name git_name_of(struct arena *arena, const struct names *names, const char *path)
{
    struct git_name found = {.path = path, .file = path};

    if (!names->guards_git || !git_may_concern(path) || names_lifted(names, path))
        return found;
    find_role(&found, arena, names);
    bool points = found.role == GIT_DOT_GIT || found.role == GIT_COMMONDIR ||
                  found.role == GIT_BACK_POINTER || found.role == GIT_MODULE ||
                  found.role == GIT_ALTERNATES;
    if (ends_with(path, ".lock") || ends_with(path, ".new"))
        found.file = arena_strndup(arena, path, (size_t)(strrchr(path, '.') - path));
    bool sets = found.role == GIT_CONFIG || found.role == GIT_OLD_REMOTE;
    if ((names->any_git_config && (points || sets)) || names_lifted(names, found.file))
        found.role = GIT_PLAIN;
    found.reason = points ? REASON_GIT_POINTS : sets ? REASON_GIT_OBEYS : REASON_GIT_RUNS;
    return found;
}

static size_t module_depth(struct arena *arena, const struct names *names, const char *folder)
{
    const char *top = git_folder_above(arena, names, path_parent(arena, folder), "modules");
    size_t depth = 1;

    if (!top)
        return 0;
    if (git_is_worktree(arena, names, top))
        top = path_parent(arena, path_parent(arena, top));
    for (const char *at = folder + strlen(top); *at; at++)
        depth += *at == '/';
    return depth;
}

/* A submodule of a linked worktree has its work tree anywhere, and git links that up first. */
static const char *find_own_tree(struct arena *arena, const char *folder, const char *text)
{
    git_settings settings = git_config_parse(arena, text);
    const char *value = NULL;

    VEC_EACH (one, &settings)
        if (git_setting_is(one, "core", "worktree"))
            value = one->value;
    const char *back =
        value ? git_follow_pointer(arena, path_join(arena, folder, value), ".git", "gitdir: ")
              : NULL;
    back = back ? resolve_folder(arena, back) : NULL;
    return back && !strcmp(back, folder) ? value : NULL;
}

static const char *check_config(struct arena *arena, const struct names *names, const char *folder,
                                const char *before, const char *text)
{
    size_t depth = module_depth(arena, names, folder);
    struct git_module module = {depth, depth ? find_own_tree(arena, folder, text) : NULL};
    const char *key = git_config_harm(arena, before, text, module);

    return key ? arena_printf(arena, REASON_GIT_OBEYS ", and %s is not known to be harmless", key)
               : NULL;
}

/* That of Git LFS, or a copy of the user's own, as `git init` makes from their template. */
static bool is_known_hook(struct arena *arena, const struct names *names, const char *name,
                          const char *before, const char *text)
{
    VEC_EACH (folder, &names->templates) {
        const char *path = arena_printf(arena, "%s/hooks/%s", *folder, name);
        const char *known = io_read_file(arena, AT_FDCWD, path, GIT_FILE_LIMIT, NULL);
        if (!before[0] && known && !strcmp(known, text))
            return true;
    }
    return (!before[0] || git_hook_is_lfs(arena, name, before)) &&
           git_hook_is_lfs(arena, name, text);
}

/* Whether making the absent `path` would turn its folder into a git directory. */
static bool completes(struct arena *arena, const struct names *names, const char *path)
{
    const char *name = path_name(path);

    if (!names->guards_git || !name_is_one_of(name, markers, COUNT_OF(markers)))
        return false;
    const char *folder = path_parent(arena, path);
    /* A folder that cannot be looked into seems to have every marker, this one included. */
    return !names_lifted(names, folder) && !git_is_folder_by_name(arena, names, folder) &&
           git_has_markers(arena, folder, name) &&
           (!git_has_markers(arena, folder, NULL) || git_may_have(arena, folder, name));
}

/* The names in a real folder. False if it is something else, or cannot be listed. */
static bool list(struct arena *arena, const char *folder, string_list *names)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, folder, O_NOFOLLOW);

    if (!dir)
        return errno == ENOENT;
    for (struct dirent *entry; (entry = io_next_entry(dir));)
        VEC_PUSH(arena, names, arena_strdup(arena, entry->d_name));
    return errno == 0;
}

/* NULL for all but a regular file that holds text. Absent is the same as empty. */
static const char *read_text(struct arena *arena, const char *path)
{
    struct stat info;
    size_t length = 0;

    if (lstat(path, &info) < 0)
        return errno == ENOENT ? "" : NULL;
    const char *text =
        S_ISREG(info.st_mode) ? io_read_file(arena, AT_FDCWD, path, GIT_FILE_LIMIT, &length) : NULL;
    return text && strlen(text) == length ? text : NULL;
}

/* The first of the folder's names that git could run something from, or NULL. */
static const char *find_harm(struct arena *arena, const struct names *names, const char *folder,
                             string_list *checked)
{
    static const char *const unfit[] = {"commondir", "rebase-merge", "sequencer", "config.lock",
                                        "config.worktree.lock"};
    static const char *const settings[] = {"config", "config.worktree"};
    static const char *const empty[] = {"worktrees", "remotes", "branches"};
    string_list hooks = {0};
    string_list others = {0};

    for (size_t i = 0; i < COUNT_OF(unfit); i++)
        if (git_may_have(arena, folder, unfit[i]))
            return unfit[i];
    for (size_t i = 0; i < COUNT_OF(settings) && !names->any_git_config; i++) {
        const char *path = path_join(arena, folder, settings[i]);
        const char *text = read_text(arena, path);
        if (!text || check_config(arena, names, folder, "", text))
            return settings[i];
        if (git_may_have(arena, folder, settings[i])) {
            VEC_PUSH(arena, checked, path);
            VEC_PUSH(arena, checked, text);
        }
    }
    if (!list(arena, path_join(arena, folder, "hooks"), &hooks))
        return "hooks";
    VEC_EACH (hook, &hooks)
        if (!name_is_sample(*hook))
            return "hooks";
    VEC_EACH (path, &names->global_hooks)
        if (strcmp(*path, "hooks") != 0 && git_may_hold_hooks(arena, folder, *path))
            return *path;
    for (size_t i = 0; i < COUNT_OF(empty); i++)
        if (!list(arena, path_join(arena, folder, empty[i]), &others) || others.count)
            return empty[i];
    const char *conflicts = path_join(arena, folder, "MERGE_RR");
    if (git_may_have(arena, folder, "MERGE_RR")) {
        VEC_PUSH(arena, checked, conflicts);
        VEC_PUSH(arena, checked, "");
    }
    return git_has_link(arena, folder) ? "links" : NULL;
}

static bool is_in_project(const struct names *names, const char *path)
{
    VEC_EACH (project, &names->projects)
        if (path_within(path, *project))
            return true;
    return false;
}

/*
 * A .git file may name a worktree's or a submodule's folder, or one in a project that git would run
 * nothing from. That may be absent, as it is checked when it becomes a git directory. No link may
 * be on the way.
 */
static bool is_safe_pointer(struct arena *arena, const struct names *names, const char *folder,
                            const char *text)
{
    const char *target = git_pointer_parse(arena, text, "gitdir: ");
    struct resolved found;

    /* git reads a longer one than git_follow_pointer does. */
    if (!target || strlen(text) >= PATH_MAX || !route_is_safe(target, NULL))
        return false;
    for (; !strncmp(target, "../", strlen("../")); target += strlen("../"))
        folder = path_parent(arena, folder);
    target = path_join(arena, folder, target);
    return !strstr(target, "/..") && resolve_path(&found, arena, target) &&
           !strcmp(found.path, target) && !names_lifted(names, target) &&
           (git_is_worktree(arena, names, target) ||
            git_folder_above(arena, names, path_parent(arena, target), "modules") ||
            (is_in_project(names, target) && !find_harm(arena, names, target, &(string_list){0})));
}

const char *git_check_content(struct arena *arena, const struct names *names,
                              const struct git_name *name, const char *before, const char **text)
{
    bool passes = false;

    switch (name->role) {
    case GIT_CONFIG:
    case GIT_SUBMODULES:
        return check_config(arena, names, name->folder, before, *text);
    case GIT_DOT_GIT:
        if (git_pointer_adopts_hooks(arena, names, path_parent(arena, name->path), *text))
            return REASON_ADOPTS;
        passes = !strcmp(before, *text) ||
                 is_safe_pointer(arena, names, path_parent(arena, name->path), *text);
        break;
    case GIT_COMMONDIR:
        passes = git_is_worktree(arena, names, name->folder) && !strcmp(*text, GIT_COMMONDIR_TEXT);
        break;
    case GIT_TODO:
        *text = git_todo_disarm(arena, before, *text);
        return NULL;
    case GIT_RERERE:
        *text = "";
        return NULL;
    case GIT_STRATEGY:
        passes = !git_strategy_harms(arena, *text, name_is(path_name(name->path), "opts"));
        break;
    case GIT_HOOK:
        passes = is_known_hook(arena, names, path_name(name->path), before, *text);
        break;
    case GIT_BACK_POINTER:
    case GIT_ALTERNATES:
        passes = !git_paths_harm(arena, *text);
        break;
    case GIT_PLAIN:
    case GIT_OLD_REMOTE:
    case GIT_FOLDER:
    case GIT_MODULE:
        break;
    }
    return passes ? NULL : name->reason;
}

const char *git_check_folder(struct arena *arena, const struct names *names, const char *folder,
                             string_list *checked)
{
    const char *harm = find_harm(arena, names, folder, checked);

    /* git would take it for the project's repository, wherever the real one is. */
    if (!harm && string_list_has(&names->projects, folder))
        return REASON_BECOMES;
    return harm ? arena_printf(arena, REASON_BECOMES ", whose %s git outside would obey", harm)
                : NULL;
}

const char *git_check_marker(struct arena *arena, const struct names *names, const char *path,
                             bool carries, string_list *checked)
{
    if (!completes(arena, names, path))
        return NULL;
    if (name_is(path_name(path), "commondir") || (carries && name_is(path_name(path), "worktrees")))
        return REASON_BECOMES;
    return git_check_folder(arena, names, path_parent(arena, path), checked);
}

/*
 * Where core.hooksPath is relative, each work tree has hooks of its own, and a command can fill a
 * folder before it makes a work tree of it. So these names are refused in every folder.
 */
const char *git_check_hook_name(const struct names *names, const char *path)
{
    bool is_relative = names->global_hooks.count;

    if (!names->guards_git ||
        !name_is_one_of(path_name(path), unasked_hooks, COUNT_OF(unasked_hooks)))
        return NULL;
    VEC_EACH (rule, &names->rules)
        is_relative |= rule->kind == NAME_HOOKS && !strstr(rule->path, "/.git/");
    return is_relative && !names_lifted(names, path) ? REASON_GIT_RUNS : NULL;
}

bool git_is_anchored(struct arena *arena, const char *folder)
{
    string_list worktrees = {0};

    if (name_is(path_name(folder), "worktrees") && !list(arena, folder, &worktrees))
        return true;
    VEC_EACH (worktree, &worktrees)
        if (git_may_have(arena, path_join(arena, folder, *worktree), "commondir"))
            return true;
    return name_is(path_name(path_parent(arena, folder)), "worktrees") &&
           git_may_have(arena, folder, "commondir");
}

const char *git_judge_write(struct arena *arena, const struct names *names, const char *path)
{
    struct git_name name = git_name_of(arena, names, path);
    const struct name_rule *rule = git_judge_named(arena, names, path, false);
    struct stat info;
    bool exists = lstat(path, &info) == 0;

    if (rule)
        return rule->reason;
    if (exists && S_ISDIR(info.st_mode))
        return NULL;
    if (name.role == GIT_CONFIG)
        return REASON_GIT_OBEYS "; `git config` can set the keys that are harmless";
    if (name.role == GIT_HOOK || name.role == GIT_COMMONDIR || name.role == GIT_OLD_REMOTE ||
        (exists && (name.role == GIT_DOT_GIT || name.role == GIT_BACK_POINTER)))
        return name.reason;
    return git_check_hook_name(names, path)
               ?: exists ? NULL
                         : git_check_marker(arena, names, path, false, &(string_list){0});
}
