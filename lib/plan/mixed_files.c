/*
 * Some settings hold a login, and much that work needs besides. Hiding a package manager's would
 * send it to the public registry, and hiding git's would stop commits. So they show without logins.
 */
#include "lib/base/path.h"
#include "lib/plan/cleaned.h"
#include "lib/plan/logins.h"
#include "lib/plan/parts.h"
#include "lib/plan/stores.h"

#include <string.h>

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
        return;
    }
    if (is_gits && !git_spend(builder, path, length))
        return;
    const char *cleaned = without_logins(builder->arena, path, text, is_gits);
    if (!strcmp(cleaned, text))
        return;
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

void mixed_files_clean(struct builder *builder)
{
    /* git's come first, so that no variable has one cleaned by the rules of another format. */
    VEC_EACH (path, &builder->mixed_git_files)
        clean(builder, *path, true);
    VEC_EACH (path, &builder->mixed_files)
        clean(builder, *path, false);
}
