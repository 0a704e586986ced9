#include "backends/confine/procfs.h"

#include "lib/base/proc.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

pid_t procfs_number(const char *name, const char *field)
{
    struct arena arena = {0};
    char *text = proc_read(&arena, AT_FDCWD, arena_printf(&arena, "/proc/%s", name));
    char *line = strstr(text, arena_printf(&arena, "\n%s:\t", field));
    pid_t number = -1;

    if (line) {
        *strchrnul(line + 1, '\n') = '\0';
        number = (pid_t)strtol(strrchr(line, '\t'), NULL, 10);
    }
    arena_free(&arena);
    return number;
}

pid_t procfs_name_of(int pidfd)
{
    char name[32];

    snprintf(name, sizeof(name), "self/fdinfo/%d", pidfd);
    return procfs_number(name, "Pid");
}

pid_t procfs_process_of(pid_t thread)
{
    char name[32];

    snprintf(name, sizeof(name), "%d/status", thread);
    pid_t process = procfs_number(name, "Tgid");
    if (process > 0 && tgkill(process, thread, 0) == 0)
        return process;
    /* A process is older than its threads. */
    for (process = thread; process > 0; process--)
        if (tgkill(process, thread, 0) == 0)
            return process;
    return -1;
}
