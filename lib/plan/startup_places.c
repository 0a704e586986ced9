/* The files that logins, shells and harnesses take variables from. */
#include "lib/base/path.h"
#include "lib/plan/parts.h"
#include "lib/plan/startup.h"

#include <ctype.h>
#include <string.h>

struct place {
    const char *path;
    enum startup_format format;
};

/* Much in the order of a login, as an earlier file may say where a later one is. */
static const struct place system_places[] = {
    {"/etc/security/pam_env.conf", FORMAT_LINES},
    {"/etc/environment", FORMAT_LINES},
    {"/etc/environment.d", FORMAT_LINES},
    {"/etc/profile.d", FORMAT_SHELL},
    {"/etc/profile", FORMAT_SHELL},
    {"/etc/bash.bashrc", FORMAT_SHELL},
    {"/etc/bashrc", FORMAT_SHELL},
    {"/etc/bash.bash_logout", FORMAT_SHELL},
    {"/etc/zsh", FORMAT_SHELL},
    {"/etc/fish/config.fish", FORMAT_FISH},
    {"/etc/fish/conf.d", FORMAT_FISH},
    {"/etc/claude-code/managed-settings.json", FORMAT_JSON},
    {"/etc/claude-code/managed-settings.d", FORMAT_JSON},
};

/* In a home. So are longer names that start with one, such as .bashrc.d and .zshrc.bak. */
static const struct place home_places[] = {
    {".pam_environment", FORMAT_LINES}, {".bash_profile", FORMAT_SHELL},
    {".bash_login", FORMAT_SHELL},      {".profile", FORMAT_SHELL},
    {".bashrc", FORMAT_SHELL},          {".bash_aliases", FORMAT_SHELL},
    {".bash_logout", FORMAT_SHELL},     {".zshenv", FORMAT_SHELL},
    {".zprofile", FORMAT_SHELL},        {".zshrc", FORMAT_SHELL},
    {".zlogin", FORMAT_SHELL},          {".zlogout", FORMAT_SHELL},
    {".kshrc", FORMAT_SHELL},           {".mkshrc", FORMAT_SHELL},
    {".cshrc", FORMAT_SHELL},           {".tcshrc", FORMAT_SHELL},
    {".login", FORMAT_SHELL},           {".xprofile", FORMAT_SHELL},
    {".xsessionrc", FORMAT_SHELL},      {".xinitrc", FORMAT_SHELL},
    {".envrc", FORMAT_SHELL},           {".tmux.conf", FORMAT_SHELL},
    {".Renviron", FORMAT_LINES},
};

/* Below a home, or where XDG_CONFIG_HOME has moved them. */
static const struct place config_places[] = {
    {".config/environment.d", FORMAT_LINES},   {".config/plasma-workspace/env", FORMAT_SHELL},
    {".config/tmux/tmux.conf", FORMAT_SHELL},  {".config/fish/conf.d", FORMAT_FISH},
    {".config/fish/config.fish", FORMAT_FISH}, {".config/fish/fish_variables", FORMAT_FISH},
};

/* Where a variable says, be it the caller's or one that a file above sets. */
static const struct place named_places[] = {
    {"$BASH_ENV", FORMAT_SHELL},
    {"$ENV", FORMAT_SHELL},
    {"$ZDOTDIR/{.zshenv,.zprofile,.zshrc,.zlogin,.zlogout}", FORMAT_SHELL},
    {"$CLAUDE_CONFIG_DIR/settings{,.local}.json", FORMAT_JSON},
};

static const char *const project_settings[] = {".claude/settings.json",
                                               ".claude/settings.local.json"};

/* What follows `start` in the name of a copy or the like, such as ".bak". NULL for another name. */
static const char *ending_after(const char *name, const char *start)
{
    size_t length = name[0] == start[0] && name[1] == start[1] ? strlen(start) : 0;

    return length && !strncmp(name, start, length) && !isalpha((unsigned char)name[length])
               ? name + length
               : NULL;
}

static void visit_copies(struct builder *builder, const struct listing *folder, const char *name,
                         enum startup_format format)
{
    VEC_EACH (entry, &folder->entries) {
        /* Editors keep ".NAME.swp" and "#NAME#". */
        const char *ending = ending_after(entry->name, name);
        if (!ending && (entry->name[0] == '.' || entry->name[0] == '#') && entry->name[1])
            ending = ending_after(entry->name + 1, name);
        if (ending && *ending)
            startup_visit(builder, path_join(builder->arena, folder->path, entry->name), format,
                          ROUTE_COPY);
    }
}

/* While vim saves a file, only NAME~ is there. */
static bool may_hold(const struct listing *folder, const char *name)
{
    VEC_EACH (entry, &folder->entries) {
        const char *ending = ending_after(entry->name, name);
        if (ending && (!*ending || !strcmp(ending, "~")))
            return true;
    }
    return folder->cause;
}

/* One listing costs less than a look for each name, and finds the copies too. */
static void visit_home(struct builder *builder, const char *home)
{
    const struct listing *folder = builder_entries(builder, home);

    for (size_t i = 0; i < COUNT_OF(home_places); i++)
        if (may_hold(folder, home_places[i].path))
            startup_visit(builder, path_join(builder->arena, home, home_places[i].path),
                          home_places[i].format, ROUTE_OWN);
    for (size_t i = 0; i < COUNT_OF(home_places); i++)
        visit_copies(builder, folder, home_places[i].path, home_places[i].format);
}

/* Elsewhere, copies are looked for only beside a file that holds a secret. */
static void visit_other_copies(struct builder *builder)
{
    /* By index, as the list grows. */
    for (size_t i = 0; i < builder->startup->files.count; i++) {
        const struct startup_file *file = builder->startup->files.items[i];
        const struct source *source = &file->cleaning.source;
        if (file->route == ROUTE_OWN && !source->untrusted && file->cleaning.removed.count)
            visit_copies(builder,
                         builder_entries(builder, path_parent(builder->arena, source->path)),
                         path_name(source->path), file->cleaning.format);
    }
}

static void visit_settings(struct builder *builder, const char *folder, enum startup_route route)
{
    for (size_t i = 0; i < COUNT_OF(project_settings); i++)
        startup_visit(builder, path_join(builder->arena, folder, project_settings[i]), FORMAT_JSON,
                      route);
}

static void visit_projects(struct builder *builder)
{
    visit_settings(builder, builder->caller->folder, ROUTE_PROJECT);
    visit_settings(builder, builder->anchor, ROUTE_PROJECT);
    VEC_EACH (grant, &builder->grants)
        if (grant->project)
            visit_settings(builder, grant->found.path, ROUTE_PROJECT);
    VEC_EACH (file, &builder->policy->files) {
        const char *extension = strrchr(*file, '.');
        if (extension && !strcmp(extension, ".json"))
            startup_visit(builder, path_join(builder->arena, builder->caller->folder, *file),
                          FORMAT_JSON, ROUTE_PROJECT);
    }
}

void startup_visit_repositories(struct builder *builder)
{
    VEC_EACH (repository, &builder->repositories)
        visit_settings(builder, repository->top, ROUTE_PROJECT);
    VEC_EACH (top, &builder->basis->inner_repositories)
        visit_settings(builder, *top, ROUTE_PROJECT);
}

/* bash expands the variable's value, and takes a relative name from the current folder. */
static void visit_bash_env(struct builder *builder)
{
    string_list values = builder_known_values(builder, "BASH_ENV");

    VEC_EACH (value, &values)
        startup_visit_word(builder,
                           strchr("~$", **value)
                               ? *value
                               : path_join(builder->arena, builder->caller->folder, *value),
                           FORMAT_SHELL, strchr(*value, '$'));
}

void startup_read(struct builder *builder)
{
    bool has_config = builder_variable(builder, "XDG_CONFIG_HOME");

    if (!startup_begin(builder))
        return;
    for (size_t i = 0; i < COUNT_OF(system_places); i++)
        startup_visit(builder, system_places[i].path, system_places[i].format, ROUTE_OWN);
    VEC_EACH (home, &builder->homes) {
        visit_home(builder, *home);
        if (may_hold(builder_entries(builder, *home), ".claude"))
            visit_settings(builder, *home, ROUTE_OWN);
        has_config |= may_hold(builder_entries(builder, *home), ".config");
    }
    for (size_t i = 0; has_config && i < COUNT_OF(config_places); i++) {
        string_list paths = builder_home_paths(builder, config_places[i].path);
        VEC_EACH (path, &paths)
            startup_visit(builder, *path, config_places[i].format, ROUTE_OWN);
    }
    for (size_t i = 0; i < COUNT_OF(named_places); i++)
        startup_visit_word(builder, named_places[i].path, named_places[i].format, false);
    visit_bash_env(builder);
    visit_other_copies(builder);
    visit_projects(builder);
}
