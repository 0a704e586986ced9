/* Puts the lists of lib/names in their places, and lifts what filesystem.unprotect names. */
#include "lib/base/path.h"
#include "lib/names/list.h"
#include "lib/plan/name_rules.h"
#include "lib/plan/parts.h"
#include "lib/plan/stores.h"
#include "lib/policy/load.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

enum {
    MANY_GRANTS = 64
};

static bool is_relative(const char *entry)
{
    return entry[0] != '/' && entry[0] != '~';
}

static void lift(struct builder *builder, const char *base, const char *entry)
{
    name_rules_add_entry(builder, NAME_LIFTED, base, entry, "filesystem.unprotect");
}

/* A relative entry is a project's name. In a home, "**" would reach the files of a login. */
static void lift_in(struct builder *builder, const char *folder)
{
    VEC_EACH (entry, &builder->policy->unprotect)
        if (is_relative(entry->text) && !workspace_too_wide(builder, folder))
            lift(builder, folder, entry->text);
}

/* To list a folder is quicker, but then each new file in it costs the session a new plan. */
static bool may_exist(struct builder *builder, const char *folder, const char *path, bool lists)
{
    const struct listing *listing = lists ? builder_entries(builder, folder) : NULL;

    if (!listing || listing->cause)
        return builder_stat(builder, path, NULL, AT_SYMLINK_NOFOLLOW) || errno != ENOENT;
    VEC_EACH (entry, &listing->entries)
        if (!strcmp(entry->name, path_name(path)))
            return true;
    return false;
}

/* Most names are absent, and one look at the first part of several tells that of them all. */
static void protect_names(struct builder *builder, const char *folder, bool absent_too)
{
    struct arena *arena = builder->arena;
    bool lists = !absent_too && builder->grants.count > MANY_GRANTS;
    const char *start = "";
    bool has_start = false;
    const struct listed_name *listed;

    if (absent_too || path_within(builder->anchor, folder))
        lift_in(builder, folder);
    if (lists && !builder_entries(builder, folder)->entries.count &&
        !builder_entries(builder, folder)->cause)
        return;
    for (size_t i = 0; (listed = names_in_project(i)); i++) {
        const char *path = path_join(arena, folder, listed->name);
        if (!start[0] || !path_within(path, start)) {
            start = path_toward(arena, folder, path);
            has_start = may_exist(builder, folder, start, lists);
        }
        bool counts =
            absent_too || (has_start && builder_stat(builder, path, NULL, AT_SYMLINK_NOFOLLOW));
        if (counts && has_start && listed->kind != NAME_OPEN)
            name_rules_protect_folder(builder, listed->kind, path, listed->reason);
        if (counts)
            VEC_PUSH(
                arena, &builder->plan->names.rules,
                (struct name_rule){
                    .kind = listed->kind, .path = path, .reason = listed->reason, .owner = folder});
    }
}

static bool is_first_visit(struct builder *builder, const char *folder)
{
    bool is_first = !map_get(&builder->named_folders, folder);

    map_add(&builder->named_folders, builder->arena, folder);
    return is_first;
}

/* A folder in which tools are started. `keeps` is false for one that lies within another. */
static void protect_project(struct builder *builder, const char *folder, bool keeps)
{
    if (!builder_first_time(builder, &builder->plan->names.projects, folder))
        return;
    git_protect(builder, folder, keeps);
    if (!strstr(folder, "/.git/") && strcmp(path_name(folder), ".git") != 0)
        protect_names(builder, folder, true);
}

/* The folders above matter where they are writable too, or a protected name may lead to ours. */
static void protect_above(struct builder *builder, const char *folder, bool keeps)
{
    while (folder[1] && is_first_visit(builder, folder)) {
        bool dotted = path_name(folder)[0] == '.';
        folder = path_parent(builder->arena, folder);
        if (grants_cover(builder, folder))
            protect_project(builder, folder, keeps);
        else if ((git_protect(builder, folder, true) || dotted) &&
                 !workspace_too_wide(builder, folder))
            protect_names(builder, folder, false);
    }
}

/* Where a harness's variable names the workspace or a folder such as "/", only its names count. */
static void protect_moved(struct builder *builder, const char *path)
{
    const char *real = builder_folder(builder, path);
    const char *name;

    /* A login account has no harness outside, and this is where its presets put one. */
    if (builder->policy->login_account && strstr(path, PRESETS_STATE))
        return;
    if (real && (workspace_too_wide(builder, real) || !strcmp(real, builder->anchor)))
        for (size_t i = 0; (name = names_in_harness_folder(i)); i++)
            name_rules_protect(builder, NAME_PROTECTED, path_join(builder->arena, real, name),
                               REASON_HARNESS);
    else
        name_rules_protect(builder, NAME_PROTECTED, path, REASON_HARNESS);
}

static void protect_home(struct builder *builder)
{
    const char *moved[] = {builder_variable(builder, "CLAUDE_CONFIG_DIR"),
                           builder_variable(builder, "CODEX_HOME"),
                           builder_variable(builder, "COPILOT_HOME")};
    const struct listed_name *listed;

    for (size_t i = 0; (listed = names_in_home(i)); i++) {
        string_list paths = builder_home_paths(builder, listed->name);
        VEC_EACH (path, &paths)
            name_rules_protect(builder, listed->kind, *path, listed->reason);
    }
    for (size_t i = 0; i < COUNT_OF(moved); i++)
        if (moved[i] && moved[i][0] == '/')
            protect_moved(builder, moved[i]);
}

static void protect_ours(struct builder *builder)
{
    const struct policy *policy = builder->policy;
    const char *ours[] = {builder->caller->self, builder->caller->programs, POLICY_FOLDER,
                          "/etc/claude-code", "/etc/github-copilot"};

    for (size_t i = 0; i < COUNT_OF(ours); i++)
        name_rules_protect(builder, NAME_DENIED, ours[i], REASON_OURS);
    if (policy->approver.text)
        name_rules_protect(builder, NAME_DENIED, policy->approver.text,
                           "the approver, which runs outside");
    /* A project's settings are among its names, which a person may let a command change. */
    VEC_EACH (file, &policy->files) {
        const char *path = path_join(builder->arena, builder->caller->folder, *file);
        bool of_project = strstr(path, "/.claude/settings.") || strstr(path, "/.github/copilot/");
        name_rules_protect(builder, of_project ? NAME_PROTECTED : NAME_DENIED, path, REASON_OURS);
    }
}

/* Their settings may grant, so no command changes them, wherever it starts. */
static void protect_trusted(struct builder *builder)
{
    static const char *const settings[] = {".claude/settings.json", ".claude/settings.local.json"};
    struct resolved found;

    VEC_EACH (entry, &builder->policy->trusted_projects) {
        const char *rest = entry->text;
        const char *base = entries_base(builder, &rest);
        const char *folder = path_join(builder->arena, base, rest);
        if (!builder_resolve(builder, &found, folder) || !grants_touch(builder, found.path))
            continue;
        for (size_t i = 0; i < COUNT_OF(settings); i++)
            name_rules_protect(builder, NAME_DENIED, path_join(builder->arena, folder, settings[i]),
                               REASON_OURS);
        if (found.state == RESOLVED_PRESENT)
            protect_names(builder, found.path, true);
    }
}

static void protect_grant(struct builder *builder, const struct grant *grant)
{
    const char *folder = grant->found.path;

    if (grant->project) {
        protect_project(builder, folder, true);
    } else if (grant_writes(grant) && strcmp(folder, builder->project) != 0 &&
               (!folder[1] || !grants_cover(builder, path_parent(builder->arena, folder)))) {
        git_protect(builder, folder, true);
        if (S_ISDIR(grant->found.info.st_mode))
            protect_names(builder, folder, false);
    } else {
        return;
    }
    protect_above(builder, folder, true);
}

void protected_add(struct builder *builder)
{
    const struct policy *policy = builder->policy;
    struct names *names = &builder->plan->names;
    const char *current = builder->caller->folder;

    names->guards_git = true;
    names->any_git_config = policy->allow_git_config.on;
    names->asks = policy->protected_writes.text && !strcmp(policy->protected_writes.text, "ask");
    protect_home(builder);
    protect_ours(builder);
    protect_trusted(builder);
    git_protect_global(builder);
    VEC_EACH (grant, &builder->grants)
        protect_grant(builder, grant);
    if (grants_cover(builder, current)) {
        protect_project(builder, current, false);
        protect_above(builder, current, false);
    }
    VEC_EACH (entry, &policy->unprotect) {
        const char *rest = entry->text;
        const char *base = is_relative(rest) ? NULL : entries_base(builder, &rest);
        if (base)
            lift(builder, base, rest);
    }
}
