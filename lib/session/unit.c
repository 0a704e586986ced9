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

/* The first that matches counts. */
static const struct {
    const char *pattern;
    enum unit_kind kind;
} unit_names[] = {
    {"session-*.scope", UNIT_LOGIN},
    /* All logins, where no logind gives them scopes; and the managers themselves. */
    {"@(ssh?(d)?(@*)|*getty@*|user@*).service", UNIT_NONE},
    {"init.scope", UNIT_NONE},
    /* A desktop's programs and terminals. */
    {"@(app-*|gnome-terminal-server|vte-spawn-*|tmux-spawn-*).@(service|scope)", UNIT_NONE},
    /* Containers, which end as a whole. */
    {"@(docker|libpod|crio|cri-containerd|machine)-*.scope", UNIT_NONE},
    {"*.@(service|scope)", UNIT_TASK},
};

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
enum unit_kind unit_kind_of(struct arena *arena, const char *cgroup)
{
    for (; cgroup && cgroup[1]; cgroup = path_parent(arena, cgroup))
        for (size_t i = 0; i < COUNT_OF(unit_names); i++)
            if (!fnmatch(unit_names[i].pattern, path_name(cgroup), FNM_EXTMATCH))
                return unit_names[i].kind;
    return UNIT_NONE;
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
