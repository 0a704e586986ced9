#include "backends/procfs.h"

#include "lib/base/io.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

pid_t procfs_number(const char *name, const char *field)
{
    char text[PATH_MAX];
    char start[32];

    snprintf(text, sizeof(text), "/proc/%s", name);
    snprintf(start, sizeof(start), "\n%s:\t", field);
    AUTO_CLOSE int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t length = read(fd, text, sizeof(text) - 1);
    text[length > 0 ? length : 0] = '\0';
    char *line = strstr(text, start);
    if (!line)
        return -1;
    *strchrnul(line + 1, '\n') = '\0';
    return (pid_t)strtol(strrchr(line, '\t'), NULL, 10);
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
