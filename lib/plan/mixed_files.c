/*
 * Some settings hold a login, and much that work needs besides. Hiding a package manager's would
 * send it to the public registry, and hiding git's would stop commits. So they show without logins.
 */
#include "lib/base/path.h"
#include "lib/plan/cleaned.h"
#include "lib/plan/formats.h"
#include "lib/plan/logins.h"
#include "lib/plan/parts.h"
#include "lib/plan/stores.h"

#include <string.h>
#include <unistd.h>

enum {
    SIZE_LIMIT = 64 << 10
};

static const char *without_logins(struct arena *arena, const char *path, const char *text,
                                  bool is_gits)
{
    const char *name = path_name(path);

    return is_gits ? logins_remove_from_git(arena, text)
                   : logins_remove(arena, text,
                                   strstr(name, "conda") || strstr(name, "mamba") ||
                                       strstr(text, "channels:"));
}

/* The host may add a login in place, so commands see the text that was checked. */
static void copy_clean(struct builder *builder, const char *path, const char *text)
{
    if (builder->homes.count && path_within(path, builder->homes.items[0]) &&
        plan_step_at(builder->plan, path)->kind == STEP_READ && !grants_cover(builder, path)) {
        builder_add_replacement(builder, path, text);
        builder_screen(builder, path_parent(builder->arena, path));
    }
}

static void clean(struct builder *builder, const char *path, bool is_gits)
{
    struct resolved found;
    size_t length;

    if (!builder_resolve(builder, &found, path) || found.state != RESOLVED_PRESENT ||
        !S_ISREG(found.info.st_mode) || credentials_is_allowed(builder, found.path) ||
        !step_shows_host(plan_step_at(builder->plan, found.path)) ||
        cleaned_find(builder, found.path))
        return;
    const char *text = cleaned_read(builder, builder->arena, found.path,
                                    is_gits ? GIT_CONFIG_LIMIT : SIZE_LIMIT, &length);
    if (!text || strlen(text) != length) {
        cleaned_deny(builder, path,
                     "it may hold a login, and is unreadable, too large or not UTF-8");
        if (!is_gits && builder_access(builder, found.path, R_OK) &&
            !strchr(path_name(path), '~') && !strstr(path_name(path), ".sw"))
            builder_notice(builder,
                           "%s is hidden, as it is too large or not UTF-8; mend the file, "
                           "or name it in filesystem.allowRead",
                           path);
        return;
    }
    if (is_gits && !git_spend(builder, path, length))
        return;
    const char *cleaned = without_logins(builder->arena, path, text, is_gits);
    if (!strcmp(cleaned, text)) {
        copy_clean(builder, found.path, text);
        return;
    }
    if (is_gits)
        builder_hint_when(
            builder, HINT_ON_GIT_REMOTE,
            "git inside lacks the login in %s; use auth.git or a mask, or name that file in "
            "filesystem.allowRead",
            path);
    cleaned_add(builder,
                (struct cleaned_file){
                    .path = path,
                    .found = found,
                    .text = cleaned,
                    .readable = true,
                    .reason = "it shows as a read-only copy without its logins, by " STORES_RULE});
}

static const char *without_secrets(struct arena *arena, const char *text, unsigned flags)
{
    return flags & STORE_XML          ? formats_clean_xml(arena, text)
           : flags & STORE_NPMRC      ? formats_clean_npmrc(arena, text)
           : flags & STORE_PROPERTIES ? formats_clean_properties(arena, text)
           : flags & STORE_YAML       ? formats_clean_yaml(arena, text)
           : flags & STORE_TOML       ? formats_clean_toml(arena, text)
                                      : logins_remove(arena, text, false);
}

static void clean_firm(struct builder *builder, const struct firm_file *file)
{
    const char *reason = "it shows as a read-only copy without its logins, by " STORES_RULE;
    struct rule hiding = {.kind = RULE_HIDE,
                          .path = file->path,
                          .reason = "it may hold a login, and is on " STORES_RULE};
    struct resolved found;
    size_t length;

    if (!builder_resolve(builder, &found, file->path) ||
        credentials_is_allowed(builder, found.path) || cleaned_find(builder, found.path) ||
        !step_shows_host(plan_step_at(builder->plan, found.path)))
        return;
    bool is_writable = grants_cover(builder, found.path);
    if (found.state != RESOLVED_PRESENT || !S_ISREG(found.info.st_mode)) {
        if (!is_writable)
            builder_restrict(builder, hiding);
        return;
    }
    const char *text = cleaned_read(builder, builder->arena, found.path, SIZE_LIMIT, &length);
    const char *cleaned =
        text && strlen(text) == length ? without_secrets(builder->arena, text, file->flags) : NULL;
    if (!cleaned && file->in_use)
        builder_notice(builder,
                       "%s is hidden, as its settings cannot be told from its logins, so its tool "
                       "may use a public registry; mend the file, or name it in "
                       "filesystem.allowRead",
                       file->path);
    if (!cleaned)
        builder_restrict(builder, hiding);
    else if (!is_writable || strcmp(cleaned, text) != 0)
        cleaned_add(builder, (struct cleaned_file){.path = file->path,
                                                   .found = found,
                                                   .text = cleaned,
                                                   .readable = true,
                                                   .reason = reason});
}

/* gh rewrites settings that have no version, and stops if it cannot. */
static void date_gh_settings(struct builder *builder)
{
    const char *moved = builder_variable(builder, "GH_CONFIG_DIR");
    string_list paths = builder_home_paths(builder, ".config/gh/config.yml");
    struct resolved found;

    if (moved && moved[0] == '/')
        VEC_PUSH(builder->arena, &paths, path_join(builder->arena, moved, "config.yml"));
    VEC_EACH (path, &paths) {
        if (!builder_try_resolve(builder, &found, *path) || found.state != RESOLVED_PRESENT ||
            plan_step_at(builder->plan, found.path)->kind != STEP_READ)
            continue;
        const char *text = builder_read(builder, found.path, SIZE_LIMIT, NULL);
        if (text && strncmp(text, "version:", strlen("version:")) != 0 &&
            !strstr(text, "\nversion:"))
            builder_add_replacement(builder, found.path,
                                    arena_printf(builder->arena, "%s\nversion: \"1\"\n",
                                                 strncmp(text, "{}", 2) ? text : ""));
    }
}

void mixed_files_clean(struct builder *builder)
{
    /* git's come first, so that no variable has one cleaned by the rules of another format. */
    VEC_EACH (path, &builder->mixed_git_files)
        clean(builder, *path, true);
    VEC_EACH (file, &builder->firm_files)
        clean_firm(builder, file);
    date_gh_settings(builder);
    VEC_EACH (path, &builder->mixed_files)
        clean(builder, *path, false);
}
