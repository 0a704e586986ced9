#include "backends/mount/bare.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/plan/git_repository.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#define BARE "it made the folder a bare repository, whose config git outside would obey"
#define BANNED "git outside would take its settings and hooks from where it points"

/*
 * The command may have shut a folder with chmod. Our capabilities pass over that, but not where
 * the folder has another group than our own.
 */
static void regain(int folder, mode_t rights)
{
    struct stat info;

    if (fstat(folder, &info) == 0 && (info.st_mode & rights) != rights) {
        char path[32];
        snprintf(path, sizeof(path), "/proc/self/fd/%d", folder);
        chmod(path, (info.st_mode & ALLPERMS) | rights);
    }
}

/* Opens a folder of the host in which names can be looked up. */
static int open_folder(struct view *view, struct arena *scratch, const char *path)
{
    int folder = path_open(view->host, path, O_PATH | O_DIRECTORY);

    if (folder < 0 && errno == EACCES && path[1]) {
        AUTO_CLOSE int parent = open_folder(view, scratch, path_parent(scratch, path));
        folder = openat(parent, path_name(path), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    }
    regain(folder, S_IXUSR);
    return folder;
}

static const char *move_aside(struct view *view, int folder, const char *path, const char *why)
{
    const char *name = path_name(path);
    unsigned chance = 0;

    regain(folder, S_IWUSR);
    /* A name that the command could not have taken beforehand. */
    if (view_uncover(view, path) && getrandom(&chance, sizeof(chance), 0) == sizeof(chance)) {
        const char *aside = arena_printf(view->arena, "%s.sbxsh-%08x", name, chance);
        if (renameat(folder, name, folder, aside) == 0)
            return arena_printf(view->arena, "moved %s to %s: %s; move it back if you meant that",
                                path, aside, why);
    }
    /* A longer name may need room that the command has used up. */
    if (unlinkat(folder, name, 0) == 0)
        return arena_printf(view->arena, "removed %s, which could not be moved: %s", path, why);
    return arena_printf(
        view->arena, "cannot move %s aside: %m; look at it before you run git, as %s", path, why);
}

static string_list disarm(struct view *view, bool ended)
{
    struct arena scratch = {0};
    string_list notes = {0};
    struct stat info;

    VEC_EACH (path, &view->plan->bare_checks) {
        AUTO_CLOSE int folder = open_folder(view, &scratch, *path);
        if (git_is_directory(folder, ".") &&
            (ended || fstatat(folder, ".git", &info, AT_SYMLINK_NOFOLLOW) == 0))
            VEC_PUSH(view->arena, &notes,
                     move_aside(view, folder, path_join(&scratch, *path, "HEAD"), BARE));
    }
    VEC_EACH (path, &view->plan->banned) {
        AUTO_CLOSE int folder = open_folder(view, &scratch, path_parent(&scratch, *path));
        if (fstatat(folder, path_name(*path), &info, AT_SYMLINK_NOFOLLOW) == 0)
            VEC_PUSH(view->arena, &notes, move_aside(view, folder, *path, BANNED));
    }
    arena_free(&scratch);
    return notes;
}

string_list bare_disarm(struct view *view)
{
    return disarm(view, true);
}

string_list bare_patrol(struct view *view)
{
    return disarm(view, false);
}

bool bare_concerns(const char *name)
{
    return !strcmp(name, "HEAD") || !strcmp(name, "objects") || !strcmp(name, "refs") ||
           !strcmp(name, "commondir");
}
