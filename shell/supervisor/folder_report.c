#include "shell/supervisor/folder_report.h"

#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/fs/resolve.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* The temporary folder may be, or lie in, one that commands write. Fails with errno. */
static int create_report(const char *path, const struct plan *plan, struct arena *arena)
{
    struct resolved found;

    if (!resolve_path(&found, arena, path_parent(arena, path)))
        return -1;
    VEC_EACH (link, &found.links)
        VEC_EACH (tree, &plan->writable)
            if (path_within(link->path, *tree)) {
                errno = ELOOP;
                return -1;
            }
    AUTO_CLOSE int folder = path_open(AT_FDCWD, found.path, O_PATH | O_DIRECTORY);
    return folder < 0
               ? -1
               : openat(folder, path_name(path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

void folder_report_write(const char *path, const char *line, const struct plan *plan,
                         struct arena *arena)
{
    AUTO_CLOSE int file = create_report(path, plan, arena);

    if (file < 0 || !io_write_all(file, line, strlen(line)))
        log_line("cannot write %s: %m; the next command starts where this one did", path);
}
