#include "lib/session/unit.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Nobody stops these to end one task, and a move would cost each command some milliseconds. */
#define LOGIN_SERVICES "@(ssh?(d)?(@*)|user@*|*getty@*|app-*|gnome-terminal-server).service"

const char *unit_cgroup_of(struct arena *arena, pid_t pid)
{
    char *rest = proc_read(arena, AT_FDCWD,
                           pid ? arena_printf(arena, "/proc/%d/cgroup", pid) : "/proc/self/cgroup");

    for (const char *line; (line = strsep(&rest, "\n"));)
        if (!strncmp(line, "0::/", strlen("0::/")))
            return strstr(line, "/../") ? NULL : line + strlen("0::");
    return NULL;
}

/* A unit may have cgroups of its own below it, and a user's manager has units below it. */
bool unit_is_service(struct arena *arena, const char *cgroup)
{
    for (; cgroup && cgroup[1]; cgroup = path_parent(arena, cgroup)) {
        const char *name = path_name(cgroup);
        if (!fnmatch("*.scope", name, 0))
            return false;
        if (!fnmatch("*.service", name, 0))
            return fnmatch(LOGIN_SERVICES, name, FNM_EXTMATCH) != 0;
    }
    return false;
}

bool unit_move(struct arena *arena, pid_t pid, const char *cgroup, bool makes)
{
    bool hybrid = access("/sys/fs/cgroup/cgroup.controllers", F_OK) < 0;
    const char *folder =
        arena_printf(arena, "/sys/fs/cgroup%s%s", hybrid ? "/unified" : "", cgroup);

    /* Without systemd above us, the cgroup is a container's, whose limits are not ours to leave. */
    if (access("/run/systemd/system", F_OK) < 0 ||
        (makes && mkdir(folder, 0711) < 0 && errno != EEXIST))
        return false;
    AUTO_CLOSE int fd = open(path_join(arena, folder, "cgroup.procs"), O_WRONLY | O_CLOEXEC);
    return fd >= 0 && dprintf(fd, "%d", pid) > 0;
}
