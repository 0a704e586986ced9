#include "shell/record/connections.h"

#include "lib/base/io.h"
#include "lib/session/processes.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <unistd.h>

enum {
    DEPTH_LIMIT = 256 /* pids that are used again could lead the walk in a circle */
};

/* A copy of the socket tells its port at once, where /proc/net/tcp walks the host's whole table. */
static bool has_port(int process, int number, uint16_t port)
{
    AUTO_CLOSE int copy = pidfd_getfd(process, number, 0);
    struct sockaddr_in6 address = {0}; /* IPv4 has its port in the same place */

    return getsockname(copy, (struct sockaddr *)&address, &(socklen_t){sizeof(address)}) == 0 &&
           (address.sin6_family == AF_INET || address.sin6_family == AF_INET6) &&
           ntohs(address.sin6_port) == port;
}

static bool holds(struct arena *arena, pid_t pid, uint16_t port)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, arena_printf(arena, "/proc/%d/fd", pid), 0);
    AUTO_CLOSE int process = dir ? pidfd_open(pid, 0) : -1;
    VEC(int) numbers = {0};

    for (const struct dirent *entry; process >= 0 && (entry = io_next_entry(dir));)
        VEC_PUSH(arena, &numbers, (int)strtol(entry->d_name, NULL, 10));
    /* The newest tends to have the highest number. */
    for (size_t i = numbers.count; i--;) {
        char link[sizeof("socket:")] = "";
        if (readlinkat(dirfd(dir), arena_printf(arena, "%d", numbers.items[i]), link,
                       sizeof(link) - 1) > 0 &&
            !strcmp(link, "socket:") && has_port(process, numbers.items[i], port))
            return true;
    }
    return false;
}

static const char *step_of(const struct records *records, struct arena *arena, pid_t pid)
{
    const char *step = NULL;

    for (int depth = 0; records->step_of && !step && depth < DEPTH_LIMIT; depth++) {
        pid_t inside = process_pid_inside(arena, pid);
        if (inside <= 1)
            break;
        step = records->step_of(records->owner, inside);
        pid = (pid_t)strtol(process_status(arena, pid, "PPid"), NULL, 10);
    }
    return step;
}

static pid_t find_holder(struct arena *arena, pid_t init, uint16_t port, pid_t last)
{
    if (last && holds(arena, last, port) && process_pid_inside(arena, last))
        return last;
    pid_list processes = processes_below(arena, init);
    for (size_t i = processes.count; i--;)
        if (holds(arena, processes.items[i], port))
            return processes.items[i];
    return 0;
}

struct connection_owner connection_find_owner(struct records *records, struct arena *arena,
                                              pid_t init, uint16_t port)
{
    pid_t pid = records->last_client = find_holder(arena, init, port, records->last_client);

    return pid ? (struct connection_owner){step_of(records, arena, pid),
                                           process_program(arena, pid)}
               : (struct connection_owner){0};
}
