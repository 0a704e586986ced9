#include "shell/caller.h"

#include "backends/privileges.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/variables.h"
#include "shell/entry.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

bool caller_describe(struct caller *caller, struct arena *arena, const struct invocation *call,
                     struct error *err)
{
    char path[PATH_MAX];

    *caller = (struct caller){.uid = geteuid(),
                              .gid = getegid(),
                              .workspace = call->workspace,
                              .script = call->script,
                              .environment = entry_environment(arena)};
    if (!caller->workspace)
        caller->workspace = variables_get(&caller->environment, "SBXSH_WORKSPACE");
    if (!getcwd(path, sizeof(path)))
        return error_set(err, "cannot find the current folder: %m; change to one that exists");
    caller->folder = arena_strdup(arena, path);

    ssize_t length = readlink("/proc/self/exe", path, sizeof(path));
    if (length <= 0)
        return error_set(err, "cannot read /proc/self/exe: %m; mount /proc");
    caller->self = arena_strndup(arena, path, (size_t)length);
    caller->programs =
        path_join(arena, path_parent(arena, path_parent(arena, caller->self)), "libexec/sbxsh");
    return true;
}

/* On the host only root can write in /dev, and inside, nobody. */
const char *caller_inner_shell(struct arena *arena)
{
    const char *shell = io_read_file(arena, AT_FDCWD, PLAN_MARKER, PATH_MAX, NULL);

    return shell && shell[0] == '/' && privileges_are_dropped() ? shell : NULL;
}
