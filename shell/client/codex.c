#include "shell/client/codex.h"

#include "lib/base/io.h"
#include "lib/plan/harnesses.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* With the NULs that part the arguments in /proc/PID/cmdline. */
static const char daemon_arguments[] = "\0--listen\0unix:";

bool codex_check_caller(struct arena *arena, const char *command, struct error *err)
{
    char parent[4096];

    if (!command || strcmp(command, CODEX_SERVER_COMMAND) != 0)
        return true;
    AUTO_CLOSE int fd =
        open(arena_printf(arena, "/proc/%d/cmdline", getppid()), O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, parent, sizeof(parent));
    if (length < 0)
        return error_set(err, "cannot tell whether Codex's shared daemon is calling: %m");
    return !memmem(parent, (size_t)length, daemon_arguments, sizeof(daemon_arguments) - 1) ||
           error_refuse(err, "Codex's shared daemon would give every project one workspace; use "
                             "\"sbxctl wrap -- codex\", or run \"codex app-server daemon stop\"");
}
