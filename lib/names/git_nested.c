#include "lib/names/git_nested.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/fs/resolve.h"
#include "lib/git/config.h"
#include "lib/names/git_names.h"

#include <errno.h>
#include <fcntl.h>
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
    const char *path;
    bool carries;
    size_t files; /* that have been read */
    struct name_rule *found;
};

const char *git_follow_pointer(struct arena *arena, const char *folder, const char *name,
                               const char *prefix)
{
    const char *text =
        io_read_file(arena, AT_FDCWD, path_join(arena, folder, name), PATH_MAX, NULL);
    const char *target = git_pointer_parse(arena, text, prefix);

    return target ? path_join(arena, folder, target) : NULL;
}

static void conclude(struct search *search, struct name_rule rule)
{
    search->found = arena_alloc(search->arena, sizeof(rule));
    *search->found = rule;
}

/*
 * Call it when `path` could not be read. If a command may have closed it, and could open it again
 * afterwards, then what it names is unknown and the change is refused. The chmod that opens it is
 * not.
 */
static void note_failure(struct search *search, const char *path)
{
    struct resolved shut;
    struct statvfs mount;

    if (errno == EACCES && resolve_path(&shut, search->arena, path) &&
        shut.state != RESOLVED_ABSENT && shut.info.st_uid == geteuid() &&
        strcmp(shut.path, search->path) != 0 && statvfs(shut.path, &mount) == 0 &&
        !(mount.f_flag & ST_RDONLY) && !search->found)
        conclude(search,
                 (struct name_rule){.kind = NAME_PROTECTED,
                                    .path = search->path,
                                    .reason = arena_printf(search->arena, REASON_SHUT, shut.path)});
}

static bool is_reached(const struct search *search, const char *named)
{
    return path_within(search->path, named) ||
           (search->carries && path_within(named, search->path));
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
    const char *whole = is_huskys ? parent : target.path;
    if (is_reached(search, whole))
        conclude(search,
                 (struct name_rule){.kind = kind,
                                    .path = whole,
                                    .owner = path_within(whole, search->top) ? search->top : NULL,
                                    .reason = reason});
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

static void search_hooks(struct search *search, const char *folder, const char *value)
{
    search_links(search, consider(search, folder, value, NAME_HOOKS, REASON_GIT_RUNS));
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
            search_hooks(search, search->top, one->value);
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

static void search_repository(struct search *search, const struct names *names)
{
    struct arena *arena = search->arena;
    const char *folder = path_join(arena, search->top, ".git");
    const char *common = folder;
    struct stat info;

    if (lstat(folder, &info) < 0) {
        note_failure(search, folder);
        return;
    }
    if (!S_ISDIR(info.st_mode)) {
        const char *named = git_follow_pointer(arena, search->top, ".git", "gitdir: ");
        if (!named)
            note_failure(search, folder);
        folder = named ?: folder;
        common = git_follow_pointer(arena, folder, "commondir", "");
        if (!common)
            note_failure(search, path_join(arena, folder, "commondir"));
        common = common ?: folder;
    }
    const char *settings = path_join(arena, common, "config");
    const char *hooks = path_join(arena, common, "hooks");
    search->files = 0;
    if (is_link(settings))
        consider(search, common, "config", NAME_PROTECTED, REASON_GIT_OBEYS);
    search_settings(search, settings);
    search_settings(search, path_join(arena, folder, "config.worktree"));
    if (is_link(hooks))
        consider(search, common, "hooks", NAME_HOOKS, REASON_GIT_RUNS);
    search_links(search, hooks);
    VEC_EACH (value, &names->global_hooks)
        search_hooks(search, search->top, *value);
}

const struct name_rule *git_judge_named(struct arena *arena, const struct names *names,
                                        const char *path, bool carries)
{
    struct search search = {.arena = arena, .path = path, .carries = carries};
    bool is_in_project = false;

    if (!names->guards_git || strstr(path, "/.git/objects/"))
        return NULL;
    /* git opens no repository past PATH_MAX, and each folder on the way costs a copy of its path.
     */
    search.top = arena_strndup(arena, path, strnlen(path, PATH_MAX));
    /* Planning has asked the project's own repository, and those above the outermost project. */
    while (!search.found && search.top[1]) {
        search.top = path_parent(arena, search.top);
        bool is_project = string_list_has(&names->projects, search.top);
        if ((is_in_project && !is_project) ||
            string_list_has(&names->repositories, path_join(arena, search.top, ".git")))
            break;
        is_in_project = is_project;
        search_repository(&search, names);
    }
    return search.found && !names_lifted(names, path) ? search.found : NULL;
}
