#include "lib/plan/inside.h"

#include "lib/base/io.h"
#include "lib/plan/plan.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

static bool is_filtered(void)
{
    return prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 &&
           prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER;
}

/* On the host only root can write in /dev, and inside, nobody. */
const char *inside_shell(struct arena *arena)
{
    const char *shell = io_read_file(arena, AT_FDCWD, PLAN_MARKER, PATH_MAX, NULL);

    return shell && shell[0] == '/' && is_filtered() ? shell : NULL;
}
