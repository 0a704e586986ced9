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
    size_t files;    /* that have been read */
    struct git_named named;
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
    VEC_PUSH(search->arena, &search->named.rules,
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

struct git_named git_named_above(struct arena *arena, const struct names *names, const char *path)
{
    struct search search = {.arena = arena};
    bool is_in_project = false;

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
    }
    return search.named;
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
