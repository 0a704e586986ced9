#include "lib/session/processes.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The kernel lists children by the thread that forked them. */
static void add_children(pid_list *found, struct arena *arena, pid_t parent)
{
    AUTO_CLOSEDIR DIR *threads =
        io_opendir(AT_FDCWD, arena_printf(arena, "/proc/%d/task", parent), 0);

    for (const struct dirent *thread; threads && (thread = io_next_entry(threads));) {
        char *rest =
            proc_read(arena, dirfd(threads), arena_printf(arena, "%s/children", thread->d_name));
        for (pid_t child; (child = (pid_t)strtol(rest, &rest, 10)) > 0;)
            VEC_PUSH(arena, found, child);
    }
}

pid_list processes_below(struct arena *arena, pid_t top)
{
    enum {
        LIMIT = 1 << 20
    }; /* pids that are used again could lead the walk in a circle */
    pid_list found = {0};

    add_children(&found, arena, top);
    for (size_t i = 0; i < found.count && i < LIMIT; i++)
        add_children(&found, arena, found.items[i]);
    return found;
}

/* The kernel escapes line ends in a name, so a process cannot make up a line. */
const char *process_status(struct arena *arena, pid_t pid, const char *name)
{
    const char *status = arena_printf(
        arena, "\n%s", proc_read(arena, AT_FDCWD, arena_printf(arena, "/proc/%d/status", pid)));
    const char *start = arena_printf(arena, "\n%s:\t", name);
    const char *line = strstr(status, start);

    return line ? arena_strndup(arena, line + strlen(start), strcspn(line + strlen(start), "\n"))
                : "";
}

static const char *read_link(struct arena *arena, pid_t pid, const char *name)
{
    char path[PATH_MAX];
    ssize_t length = readlink(arena_printf(arena, "/proc/%d/%s", pid, name), path, sizeof(path));

    return arena_strndup(arena, path, length > 0 ? (size_t)length : 0);
}

/* From outside, the kernel shows the way to the view's root too. */
const char *process_program(struct arena *arena, pid_t pid)
{
    const char *root = read_link(arena, pid, "root");
    const char *program = read_link(arena, pid, "exe");

    return strlen(root) > 1 && path_within(program, root) ? program + strlen(root) : program;
}

/* NSpid has an id for each namespace from ours down. The second is the session's. */
pid_t process_pid_inside(struct arena *arena, pid_t pid)
{
    return (pid_t)strtol(strchr(process_status(arena, pid, "NSpid"), '\t') ?: "", NULL, 10);
}

bool process_is_of(struct arena *arena, pid_t pid, uid_t uid)
{
    const char *ids = process_status(arena, pid, "Uid");

    return *ids && strtoul(ids, NULL, 10) == uid;
}
