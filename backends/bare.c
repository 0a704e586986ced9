#include "backends/bare.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/plan/git_repository.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/random.h>
#include <unistd.h>

static const char *move_head(struct arena *arena, int folder, const char *path)
{
    unsigned chance = 0;

    /* A name that the command could not have taken beforehand. */
    if (getrandom(&chance, sizeof(chance), 0) == sizeof(chance)) {
        const char *name = arena_printf(arena, "HEAD.sbxsh-%08x", chance);
        /* HEAD is pinned if it is a link. */
        if (fchdir(folder) == 0)
            umount2("HEAD", MNT_DETACH | UMOUNT_NOFOLLOW);
        if (renameat(folder, "HEAD", folder, name) == 0)
            return arena_printf(arena,
                                "moved %s/HEAD to %s: it made the folder a bare repository, whose "
                                "config git outside would obey; move it back if you meant that",
                                path, name);
    }
    return arena_printf(arena,
                        "%s has become a bare repository, and its HEAD cannot be moved: %m; check "
                        "its config before you run git there",
                        path);
}

string_list bare_disarm(struct view *view)
{
    string_list notes = {0};

    VEC_EACH (path, &view->plan->bare_checks) {
        AUTO_CLOSE int folder = path_open(view->host, *path, O_PATH | O_DIRECTORY);
        if (folder < 0 || !git_is_directory(folder, "."))
            continue;
        view_leave(view);
        VEC_PUSH(view->arena, &notes, move_head(view->arena, folder, *path));
    }
    return notes;
}
