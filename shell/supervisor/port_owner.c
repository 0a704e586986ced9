#include "shell/supervisor/port_owner.h"

#include "lib/base/io.h"
#include "lib/base/proc.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LOCAL_ADDRESS_COLUMN = 1, /* of /proc/net/tcp */
    INODE_COLUMN = 9,
    DEPTH_LIMIT = 256, /* pids that are used again could lead the walk in a circle */
};

/* Adds each socket on that port, named as in /proc/PID/fd. The file's first line has the titles. */
static void add_sockets(string_list *links, struct arena *arena, const char *table, uint16_t port)
{
    char *lines = proc_read(arena, AT_FDCWD, table);

    strsep(&lines, "\n");
    for (char *line; (line = strsep(&lines, "\n"));) {
        const char *columns[INODE_COLUMN + 1] = {0};
        char *rest = NULL;
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            columns[i] = strtok_r(i ? NULL : line, " ", &rest) ?: "";
        const char *colon = strchr(columns[LOCAL_ADDRESS_COLUMN], ':');
        if (colon && strtoul(colon + 1, NULL, 16) == port)
            VEC_PUSH(arena, links, arena_printf(arena, "socket:[%s]", columns[INODE_COLUMN]));
    }
}

static pid_t parent_of(struct arena *arena, pid_t pid)
{
    const char *name_end =
        strrchr(proc_read(arena, AT_FDCWD, arena_printf(arena, "/proc/%d/stat", pid)), ')');

    return name_end ? (pid_t)strtol(name_end + strlen(") S "), NULL, 10) : 0;
}

static bool descends(struct arena *arena, pid_t pid, pid_t monitor)
{
    for (int depth = 0; pid > 1 && depth < DEPTH_LIMIT; depth++, pid = parent_of(arena, pid))
        if (getsid(pid) == monitor)
            return true;
    return false;
}

/* For a process of another user, the folder cannot be opened. */
static bool holds(struct arena *arena, pid_t pid, const string_list *links)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, arena_printf(arena, "/proc/%d/fd", pid), 0);

    for (const struct dirent *entry; dir && (entry = io_next_entry(dir));) {
        char link[64] = "";
        if (readlinkat(dirfd(dir), entry->d_name, link, sizeof(link) - 1) > 0 &&
            string_list_has(links, link))
            return true;
    }
    return false;
}

static ino_t network_of(struct arena *arena, pid_t pid)
{
    struct stat info = {0};

    stat(arena_printf(arena, "/proc/%d/ns/net", pid), &info);
    return info.st_ino;
}

bool port_is_commands(uint16_t port, pid_t monitor)
{
    AUTO_CLOSEDIR DIR *processes = io_opendir(AT_FDCWD, "/proc", 0);
    struct arena arena = {0};
    string_list links = {0};
    ino_t outside = network_of(&arena, getpid());
    bool found = false;

    add_sockets(&links, &arena, arena_printf(&arena, "/proc/%d/net/tcp", monitor), port);
    add_sockets(&links, &arena, arena_printf(&arena, "/proc/%d/net/tcp6", monitor), port);
    for (const struct dirent *entry;
         links.count && !found && processes && (entry = io_next_entry(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        ino_t network = pid > 0 ? network_of(&arena, pid) : 0;
        found = network && network != outside && descends(&arena, pid, monitor) &&
                holds(&arena, pid, &links);
    }
    arena_free(&arena);
    return found;
}
