/* Hides one place of stores.c, in the way that its entry asks for. */
#include "lib/base/path.h"
#include "lib/plan/parts.h"
#include "lib/plan/stores.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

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

void stores_hide(struct builder *builder, const struct store *store, const char *path,
                 const char *reason)
{
    struct stat info;

    if ((store->flags & STORE_FILE) && builder_stat(builder, path, &info, 0) &&
        S_ISDIR(info.st_mode))
        return;
    if ((store->flags & STORE_SOURCED) && startup_cleans(builder, path))
        return;
    if (store->flags & STORE_GIT)
        builder_first_time(builder, &builder->mixed_git_files, path);
    else if ((store->flags & STORE_MIXED) && (store->flags & STORE_ALWAYS))
        VEC_PUSH(builder->arena, &builder->firm_files,
                 (struct firm_file){path, store->flags,
                                    !store->place || fnmatch(arena_printf(builder->arena, "*%s",
                                                                          strrchr(store->place, '/')
                                                                              ?: store->place),
                                                             path, 0) == 0});
    else if (store->flags & STORE_PUBLIC)
        public_keys_hide(builder, path, reason);
    else if (store->flags & STORE_MIXED)
        VEC_PUSH(builder->arena, &builder->mixed_files, path);
    else if (store->shown)
        harness_folder_hide(builder, store, path, reason);
    else
        builder_restrict(builder, (struct rule){.kind = RULE_HIDE, .path = path, .reason = reason});
}

static bool is_repository(struct builder *builder, const char *folder)
{
    return builder_stat(builder, path_join(builder->arena, folder, ".git"), NULL, 0) ||
           git_is_directory(builder, folder);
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
bool stores_resolve_value(struct builder *builder, struct resolved *found, const char *path)
{
    return builder_try_resolve(builder, found, path) && found->state != RESOLVED_BLOCKED;
}

/*
 * Hides `name` in `value`, or for "" the value itself. A variable may hold anything, so what
 * commands cannot do without is passed over.
 */
void stores_hide_moved(struct builder *builder, const struct store *store, const char *variable,
                       const char *value, const char *name)
{
    struct resolved found;
    const char *path =
        strncmp(name, "../", 3)
            ? path_join(builder->arena, value, name)
            : path_join(builder->arena, path_parent(builder->arena, value), name + 3);

    if (!stores_resolve_value(builder, &found, path) || credentials_is_system_path(found.path) ||
        workspace_too_wide(builder, found.path) || holds_programs(builder, found.path) ||
        ((!name[0] || workspace_too_wide(builder, value)) &&
         holds_work(builder, store, found.path)))
        return;
    stores_hide(builder, store, path,
                arena_printf(builder->arena, "%s leads to it, and %s", variable, store->reason));
}

void credentials_hide_named(struct builder *builder, const char *path, const char *source)
{
    const struct store store = {.reason = "it holds a login, and is on " STORES_RULE,
                                .flags = STORE_FILE};

    stores_hide_moved(builder, &store, source, path, "");
}

/*
 * A store's files may be links, as ~/.kube/config often is. What they lead to is hidden too, but
 * for others' files and the public settings in a repository of dotfiles that is being worked on.
 */
void stores_hide_linked(struct builder *builder, const char *folder)
{
    const struct listing *listing = builder_entries(builder, folder);
    struct resolved found;

    VEC_EACH (entry, &listing->entries) {
        if (entry->type != DT_LNK ||
            (!strcmp(path_name(folder), ".ssh") && public_keys_has_name(entry->name)))
            continue;
        const char *link = path_join(builder->arena, folder, entry->name);
        if (!credentials_is_allowed(builder, builder_folder(builder, folder) ?: folder) &&
            stores_resolve_value(builder, &found, link) && found.state == RESOLVED_PRESENT &&
            S_ISREG(found.info.st_mode) && found.info.st_uid == builder->caller->uid &&
            !((found.info.st_mode & S_IROTH) && grants_cover(builder, found.path)))
            credentials_hide_named(builder, found.path, link);
    }
}
