#include "lib/plan/git_settings.h"

#include "lib/base/path.h"
#include "lib/git/config.h"
#include "lib/names/git_names.h"
#include "lib/plan/logins.h"
#include "lib/plan/name_rules.h"
#include "lib/plan/parts.h"
#include "lib/plan/stores.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    INCLUDE_LIMIT = 100, /* files that one file of settings may draw in */
    SETTING_COST = 128,
    USER_COST = 512 << 10 /* "~NAME" may take a run of getent */
};

void git_note_shut(struct builder *builder, const char *path)
{
    struct resolved found;

    if (!builder_resolve(builder, &found, path) || found.info.st_uid != builder->caller->uid ||
        !grants_cover(builder, found.path))
        return;
    /* A command that may write the settings gains nothing by hiding them. */
    if (builder->policy->allow_git_config.on)
        builder_protect(builder, found.path, "it cannot be read; see its permissions");
    else
        builder_fail(builder,
                     "cannot read %s, and so cannot tell what git outside would run; mend that "
                     "outside the sandbox, with chmod u+rX",
                     found.path);
}

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

/* Expands a path of the settings as git does. NULL if it is relative and `folder` is NULL. */
static const char *setting_path(struct builder *builder, const char *folder, const char *value)
{
    struct arena *arena = builder->arena;
    const char *rest = after(value, ":(optional)");

    value = rest ? rest : value;
    bool names_user = value[0] == '~' && value[1] && value[1] != '/';
    if (!git_spend(builder, value, names_user ? USER_COST : GIT_LOOKUP_COST))
        return NULL;
    if ((rest = after(value, "%(prefix)/")))
        return path_join(arena, "/usr", rest);
    if (value[0] != '~')
        return folder || value[0] == '/' ? path_join(arena, folder, value) : NULL;
    size_t length = strcspn(++value, "/");
    const char *home = builder->homes.count ? builder->homes.items[0] : NULL;
    if (length)
        home = builder_home_of(builder, arena_strndup(arena, value, length));
    rest = value + length;
    return home && home[0] == '/' ? path_join(arena, home, rest + strspn(rest, "/")) : NULL;
}

/*
 * Hooks in the work tree itself, or above it. A command that may write the settings can name other
 * hooks anyway, and could not take that setting back once all of this was read-only.
 */
static bool would_lock_out(struct builder *builder, const char *folder, const char *start)
{
    const char *real =
        builder->policy->allow_git_config.on ? builder_folder(builder, folder) : NULL;

    return real && path_within(start ?: builder->anchor, real);
}

void git_protect_hook_paths(struct builder *builder, const string_list *hooks, const char *start)
{
    VEC_EACH (value, hooks) {
        const char *folder = setting_path(builder, start, *value);
        builder->hooks_climb |= start && strstr(*value, "..");
        if (folder && !would_lock_out(builder, folder, start))
            name_rules_protect_folder(builder, NAME_HOOKS, folder, REASON_GIT_RUNS);
    }
}

static void take_fact(struct arena *arena, struct git_facts *facts, const struct git_setting *one)
{
    if (git_setting_is(one, "core", "hookspath") && one->value[0])
        VEC_PUSH(arena, &facts->hooks, one->value);
    else if (git_setting_is(one, "init", "templatedir"))
        VEC_PUSH(arena, &facts->templates, one->value);
    else if (git_setting_is(one, "core", "worktree"))
        facts->worktree = one->value;
    else if (git_setting_is(one, "submodule", "url") || git_setting_is(one, "submodule", "active"))
        VEC_PUSH(arena, &facts->modules, one->subsection);
}

/* The path in "store --file PATH" or "store --file=PATH", or NULL. */
static const char *stores_file(struct arena *arena, const char *helper)
{
    const char *path = after(helper, "store ") ? strstr(helper, "--file") : NULL;

    if (!path)
        return NULL;
    path += strlen("--file");
    path += strspn(path, "= ");
    const char *ends = *path == '"' ? "\"" : *path == '\'' ? "'" : " ";
    path += *ends != ' ';
    path = arena_strndup(arena, path, strcspn(path, ends));
    return after(path, "$HOME/") ? arena_printf(arena, "~%s", after(path, "$HOME")) : path;
}

/* Not for a repository's settings: a command may have written those, and could hide any file. */
static void hide_named_files(struct builder *builder, const char *file,
                             const git_settings *settings)
{
    VEC_EACH (one, settings) {
        const char *value =
            git_setting_is(one, "credential", "helper") ? stores_file(builder->arena, one->value)
            : git_setting_is(one, "http", "cookiefile") || git_setting_is(one, "http", "sslkey")
                ? one->value
                : NULL;
        const char *path = value ? setting_path(builder, NULL, value) : NULL;
        if (path)
            credentials_hide_named(builder, path, file);
    }
}

static git_settings read_settings(struct builder *builder, const char *file, bool is_global)
{
    const char *text = git_read_file(builder, file, GIT_CONFIG_LIMIT);

    if (!text && errno == EFBIG)
        builder_fail(builder, "%s is larger than %d MiB, too large to check", file,
                     GIT_CONFIG_LIMIT >> 20);
    else if (!text && errno == EACCES)
        git_note_shut(builder, file);
    git_settings settings = git_config_parse(builder->arena, text ? text : "");
    git_spend(builder, file, settings.count * SETTING_COST);
    if (!text || !builder->policy->default_credentials.on)
        return settings;
    if (is_global)
        hide_named_files(builder, file, &settings);
    /* git would write a cleaned copy back over settings that it may change. */
    if (is_global || (!builder->policy->allow_git_config.on && logins_are_in_git(text)))
        builder_first_time(builder, &builder->mixed_git_files, file);
    return settings;
}

/* Takes in the files that `first` includes, under any condition. */
static void follow(struct builder *builder, const char *first, bool is_global,
                   struct git_facts *facts)
{
    struct arena *arena = builder->arena;
    bool protect = is_global || !builder->policy->allow_git_config.on;
    string_list files = {0};

    VEC_PUSH(arena, &files, first);
    for (size_t i = 0; i < files.count && files.count <= INCLUDE_LIMIT; i++) {
        const char *file = files.items[i];
        git_settings settings = read_settings(builder, file, is_global);
        VEC_EACH (setting, &settings) {
            take_fact(arena, facts, setting);
            if (!setting->value[0] || files.count > INCLUDE_LIMIT ||
                (!git_setting_is(setting, "include", "path") &&
                 !git_setting_is(setting, "includeif", "path")))
                continue;
            const char *included = setting_path(builder, path_parent(arena, file), setting->value);
            if (included && builder_first_time(builder, &files, included) && protect)
                name_rules_protect(builder, NAME_PROTECTED, included, REASON_GIT_OBEYS);
        }
    }
    if (files.count > INCLUDE_LIMIT)
        builder_fail(builder, "%s includes more than %d files, too many to check", first,
                     INCLUDE_LIMIT);
}

struct git_facts git_protect_settings(struct builder *builder, const char *folder, const char *name)
{
    struct git_facts facts = {0};

    follow(builder, path_join(builder->arena, folder, name), false, &facts);
    return facts;
}

void git_protect_beside(struct builder *builder, const char *top)
{
    name_rules *rules = &builder->plan->names.rules;
    size_t first = rules->count;
    size_t kept = first;
    bool must_stay = false;
    struct repository found;

    /* A project's worktrees share its settings, and differ only in where a relative path leads. */
    if (!git_repository_at(&found, builder, top) ||
        string_list_has(&builder->plan->names.repositories,
                        builder->hooks_climb ? found.folder : found.common))
        return;
    const char *hooks = path_join(builder->arena, found.common, "hooks");
    /* A command can close these, which must not stop the next one. */
    if (builder_access(builder, path_join(builder->arena, found.common, "config"), R_OK)) {
        struct git_facts facts = git_protect_settings(builder, found.common, "config");
        git_protect_hook_paths(builder, &facts.hooks, top);
        VEC_EACH (value, &facts.hooks)
            must_stay |= after(*value, "../") && !builder->policy->allow_git_config.on;
    }
    if (builder_access(builder, hooks, R_OK | X_OK))
        name_rules_protect_folder(builder, NAME_HOOKS, hooks, REASON_GIT_RUNS);
    for (size_t i = kept; i < rules->count; i++)
        if (!path_within(rules->items[i].path, top) &&
            !path_within(rules->items[i].path, found.common))
            rules->items[kept++] = rules->items[i];
    rules->count = kept;
    for (size_t i = first; i < kept && path_within(found.common, top); i++)
        must_stay |= grants_cover(builder, rules->items[i].path);
    /* From another place, the same relative path could lead to what a command has prepared. */
    if (must_stay)
        name_rules_add(builder, NAME_KEPT, top,
                       PROTECTED "git outside takes its hooks or settings from beside it");
}

void git_protect_global(struct builder *builder)
{
    string_list files = builder_home_paths(builder, ".config/git/config");
    const char *chosen[] = {builder_variable(builder, "GIT_CONFIG_GLOBAL"),
                            builder_variable(builder, "GIT_CONFIG_SYSTEM")};
    struct git_facts facts = {0};

    VEC_EACH (home, &builder->homes)
        VEC_PUSH(builder->arena, &files, path_join(builder->arena, *home, ".gitconfig"));
    VEC_PUSH(builder->arena, &files, "/etc/gitconfig");
    for (size_t i = 0; i < COUNT_OF(chosen); i++)
        if (chosen[i] && chosen[i][0] == '/')
            VEC_PUSH(builder->arena, &files, chosen[i]);
    VEC_EACH (file, &files) {
        name_rules_protect(builder, NAME_PROTECTED, *file, REASON_GIT_OBEYS);
        follow(builder, *file, true, &facts);
    }
    VEC_EACH (hooks, &facts.hooks)
        if ((*hooks)[0] != '/' && (*hooks)[0] != '~')
            VEC_PUSH(builder->arena, &builder->plan->names.global_hooks, *hooks);
    git_protect_hook_paths(builder, &facts.hooks, NULL);
    VEC_EACH (value, &facts.templates) {
        const char *folder = setting_path(builder, NULL, *value);
        if (folder &&
            (folder = name_rules_protect(builder, NAME_PROTECTED, folder, REASON_GIT_RUNS)))
            VEC_PUSH(builder->arena, &builder->plan->names.templates, folder);
    }
}
