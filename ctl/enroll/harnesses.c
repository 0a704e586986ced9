#include "ctl/enroll/harnesses.h"

#include "ctl/enroll/installation.h"
#include "ctl/enroll/marker.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/daemon/places.h"
#include "lib/policy/managed.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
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
    {"codex", "harnesses/codex.json", "/etc/codex/hooks.json"},
    {"copilot", "harnesses/copilot.json", "/etc/" COPILOT_MANAGED_NAME "/policy.d/50-sbxsh.json"},
    {"copilot", "harnesses/profile.sh", "/etc/profile.d/sbxsh.sh"},
};

static const char *text_of(struct arena *arena, const struct pointer *pointer, struct error *err)
{
    const char *prefix = installation_prefix(arena, err);

    return prefix ? installation_template(arena, prefix, pointer->template, err) : NULL;
}

/* Holds what we last wrote, which another release or prefix would write otherwise. */
static const char *copy_of(struct arena *arena, const struct pointer *pointer)
{
    return arena_printf(arena, STATE_FOLDER "/wrote-%s", path_name(pointer->template));
}

/* Holds the first folder that we made on the way to the file, if we made any. */
static const char *note_of(struct arena *arena, const struct pointer *pointer)
{
    return arena_printf(arena, STATE_FOLDER "/made-for-%s", path_name(pointer->template));
}

static bool mentions_us(struct arena *arena, const char *path)
{
    const char *text = io_read_file(arena, AT_FDCWD, path, FILE_LIMIT, NULL);

    return text && strstr(text, "/libexec/sbxsh/");
}

/* Whatever its name, a file is ours only as we wrote it. */
static bool is_anothers(struct arena *arena, const struct pointer *pointer, const char *text)
{
    const char *written = io_read_file(arena, AT_FDCWD, copy_of(arena, pointer), FILE_LIMIT, NULL);
    struct stat info;

    if (lstat(pointer->path, &info) < 0)
        return false;
    return !S_ISREG(info.st_mode) ||
           !(changes_file_holds(arena, pointer->path, text) ||
             (written && changes_file_holds(arena, pointer->path, written)));
}

static bool put_in_place(struct changes *changes, const struct pointer *pointer, const char *text)
{
    struct arena *arena = changes->arena;
    const char *made = NULL;

    for (const char *above = path_parent(arena, pointer->path); access(above, F_OK) < 0;
         above = path_parent(arena, above))
        made = above;
    return (!made || changes_write(changes, note_of(arena, pointer), made)) &&
           changes_write(changes, pointer->path, text) &&
           changes_write(changes, copy_of(arena, pointer), text);
}

static bool take_away(struct changes *changes, const struct pointer *pointer)
{
    struct arena *arena = changes->arena;
    const char *made = io_read_file(arena, AT_FDCWD, note_of(arena, pointer), FILE_LIMIT, NULL);

    if (access(pointer->path, F_OK) == 0 && !changes_remove(changes, pointer->path))
        return false;
    for (const char *above = path_parent(arena, pointer->path);
         made && path_within(above, made) && rmdir(above) == 0;)
        above = path_parent(arena, above);
    return changes_remove(changes, note_of(arena, pointer)) &&
           changes_remove(changes, copy_of(arena, pointer));
}

static bool leave_alone(struct changes *changes, const struct pointer *pointer, bool wanted)
{
    struct arena *arena = changes->arena;
    bool points = mentions_us(arena, pointer->path);

    if (wanted && !points)
        log_line("%s is not ours, so plain %s is not held to sbxsh; add to it what "
                 "share/sbxsh/%s has",
                 pointer->path, pointer->program, pointer->template);
    if (!wanted && points && access(copy_of(arena, pointer), F_OK) == 0)
        log_line("%s was edited, so it stays; take sbxsh out of it", pointer->path);
    return wanted || (changes_remove(changes, note_of(arena, pointer)) &&
                      changes_remove(changes, copy_of(arena, pointer)));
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
        if (!text || !(is_anothers(arena, each, text) ? leave_alone(changes, each, wanted)
                       : wanted                       ? put_in_place(changes, each, text)
                                                      : take_away(changes, each)))
            return false;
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

    return path && mentions_us(arena, path);
}
