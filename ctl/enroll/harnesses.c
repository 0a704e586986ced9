#include "ctl/enroll/harnesses.h"

#include "ctl/enroll/installation.h"
#include "ctl/enroll/marker.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/policy/managed.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    FILE_LIMIT = 1 << 20
};

static const struct pointer {
    const char *program;
    const char *template; /* in share/sbxsh */
    const char *path;
} pointers[] = {
    {"claude", "harnesses/claude-code.json",
     "/etc/" CLAUDE_MANAGED_NAME "/managed-settings.d/50-sbxsh.json"},
    /* Codex has no folder of drop-ins, so this one may be the admin's. */
    {"codex", "harnesses/codex.json", "/etc/codex/hooks.json"},
    {"copilot", "harnesses/copilot.json", "/etc/" COPILOT_MANAGED_NAME "/policy.d/50-sbxsh.json"},
    {"copilot", "harnesses/profile.sh", "/etc/profile.d/sbxsh.sh"},
};

static const char *text_of(struct arena *arena, const struct pointer *pointer, struct error *err)
{
    const char *prefix = installation_prefix(arena, err);

    return prefix ? installation_template(arena, prefix, pointer->template, err) : NULL;
}

/* A file that does not have our name is ours only as we wrote it. */
static bool is_anothers(struct arena *arena, const struct pointer *pointer, const char *text)
{
    return !strstr(path_name(pointer->path), "sbxsh") && access(pointer->path, F_OK) == 0 &&
           !changes_file_holds(arena, pointer->path, text);
}

static bool take_away(struct changes *changes, const char *path)
{
    if (access(path, F_OK) < 0)
        return true;
    if (!changes_remove(changes, path))
        return false;
    for (path = path_parent(changes->arena, path);
         strcmp(path, "/etc/profile.d") != 0 && rmdir(path) == 0;)
        path = path_parent(changes->arena, path);
    return true;
}

static bool has_keep_shell(const marker_list *markers)
{
    VEC_EACH (marker, markers)
        if (marker->keep_shell)
            return true;
    return false;
}

bool harnesses_follow_enrolments(struct changes *changes)
{
    struct arena *arena = changes->arena;
    marker_list accounts;
    marker_list groups;

    if (!marker_read_all(&accounts, arena, changes->err) ||
        !marker_read_groups(&groups, arena, changes->err))
        return false;
    bool wanted = has_keep_shell(&accounts) || has_keep_shell(&groups);
    for (const struct pointer *each = pointers; each < pointers + COUNT_OF(pointers); each++) {
        const char *text = text_of(arena, each, changes->err);
        if (!text)
            return false;
        if (!is_anothers(arena, each, text)) {
            if (!(wanted ? changes_write(changes, each->path, text)
                         : take_away(changes, each->path)))
                return false;
        } else if (wanted && !harnesses_is_pointed(arena, each->program)) {
            log_line("%s is not ours, so plain %s is not held to sbxsh; add the hook in "
                     "share/sbxsh/%s to it",
                     each->path, each->program, each->template);
        }
    }
    return true;
}

static const struct pointer *find(const char *program)
{
    for (const struct pointer *each = pointers; each < pointers + COUNT_OF(pointers); each++)
        if (!strcmp(each->program, program))
            return each;
    return NULL;
}

const char *harnesses_file_of(const char *program)
{
    const struct pointer *pointer = find(program);

    return pointer ? pointer->path : NULL;
}

bool harnesses_is_pointed(struct arena *arena, const char *program)
{
    const char *path = harnesses_file_of(program);
    const char *text = path ? io_read_file(arena, AT_FDCWD, path, FILE_LIMIT, NULL) : NULL;

    return text && strstr(text, "/libexec/sbxsh/");
}
