#include "shell/guard/reports.h"

#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/wire/init.h"
#include "shell/exec/monitor.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    PROC_TEXT = 4096, /* of a file in /proc; the rest is not needed */
    ANCESTOR_LIMIT = 256
};

/* These write only what they are told to. Others also try caches and logs, and do without them. */
static const char *const deliberate[] = {
    "sh",  "bash",  "dash",  "zsh",     "cp",  "mv",  "rm", "rmdir", "mkdir",    "touch", "ln",
    "tee", "chmod", "chown", "install", "sed", "tar", "dd", "patch", "truncate", "rsync", "unzip"};

static char *read_proc(struct arena *arena, int proc, const char *path, size_t *length)
{
    AUTO_CLOSE int fd = openat(proc, path, O_RDONLY | O_CLOEXEC);
    char *text = arena_alloc(arena, PROC_TEXT + 1);
    ssize_t got = fd < 0 ? 0 : read(fd, text, PROC_TEXT);

    *length = got > 0 ? (size_t)got : 0;
    return text;
}

/* In a container /proc may be the host's. A pidfd tells what a process is called there. */
const char *process_path(struct arena *arena, const struct process_table *table, pid_t pid,
                         const char *name)
{
    long number = pid;

    if (table->depth) {
        AUTO_CLOSE int process = pidfd_open(pid, 0);
        const char *facts = read_proc(arena, table->proc,
                                      arena_printf(arena, "self/fdinfo/%d", process), &(size_t){0});
        const char *line = strstr(facts, "\nPid:");
        number = line ? strtol(line + strlen("\nPid:"), NULL, 10) : 0;
    }
    return arena_printf(arena, "%ld/%s", number, name);
}

const char *process_read(struct arena *arena, const struct process_table *table, pid_t pid,
                         const char *name)
{
    return read_proc(arena, table->proc, process_path(arena, table, pid, name), &(size_t){0});
}

char *process_read_link(struct arena *arena, const struct process_table *table, pid_t pid,
                        const char *name)
{
    char path[PATH_MAX];
    ssize_t length =
        readlinkat(table->proc, process_path(arena, table, pid, name), path, sizeof(path));

    return arena_strndup(arena, path, length > 0 ? (size_t)length : 0);
}

string_list process_arguments(struct arena *arena, const struct process_table *table, pid_t pid)
{
    size_t length;
    const char *text =
        read_proc(arena, table->proc, process_path(arena, table, pid, "cmdline"), &length);
    string_list arguments = string_list_split(arena, length ? text : NULL, length + (length > 0));

    if (arguments.count)
        arguments.items[0] = basename(arguments.items[0] + (arguments.items[0][0] == '-'));
    return arguments;
}

bool process_is(const struct process_table *table, pid_t pid, const char *program, const char *word)
{
    struct arena arena = {0};
    string_list arguments = process_arguments(&arena, table, pid);
    bool has_word = !word;

    VEC_EACH (argument, &arguments)
        has_word = has_word || !strcasecmp(*argument, word);
    bool is = has_word && arguments.count && !strcmp(arguments.items[0], program);
    arena_free(&arena);
    return is;
}

pid_t process_parent(const struct process_table *table, pid_t pid)
{
    struct arena arena = {0};
    const char *facts =
        read_proc(&arena, table->proc, process_path(&arena, table, pid, "stat"), &(size_t){0});
    const char *end = strrchr(facts, ')'); /* of the name; the state and the parent follow */
    long parent = end && strlen(end) > strlen(") S ") ? strtol(end + strlen(") S "), NULL, 10) : 0;

    if (table->depth)
        parent = process_table_id(table, arena_printf(&arena, "%ld", parent));
    arena_free(&arena);
    return (pid_t)parent;
}

bool process_minds_refusal(const struct process_table *table, pid_t pid, bool of_a_name)
{
    struct arena arena = {0};
    string_list arguments = process_arguments(&arena, table, pid);
    struct stat errors;
    bool minds = of_a_name;

    for (size_t i = 0; i < COUNT_OF(deliberate) && arguments.count; i++)
        minds = minds || !strcmp(arguments.items[0], deliberate[i]);
    /* With 2>/dev/null, its author expects it to fail. */
    if (fstatat(table->proc, process_path(&arena, table, pid, "fd/2"), &errors, 0) == 0 &&
        S_ISCHR(errors.st_mode) && errors.st_rdev == makedev(1, 3))
        minds = false;
    arena_free(&arena);
    return minds;
}

int process_borrow(pid_t pid, int fd)
{
    AUTO_CLOSE int process = pidfd_open(pid, 0);

    return pidfd_getfd(process, fd, 0);
}

bool process_has_terminal(pid_t pid)
{
    AUTO_CLOSE int input = process_borrow(pid, STDIN_FILENO);

    return isatty(input);
}

void process_note(pid_t pid, const char *note)
{
    AUTO_CLOSE int errors = process_borrow(pid, STDERR_FILENO);
    struct pollfd room = {errors, POLLOUT, 0};

    if (errors >= 0 && poll(&room, 1, 0) > 0 && room.revents == POLLOUT)
        log_to(errors, note);
}

/*
 * An orphan has the spawner for its parent too, and could offer a socket of its own to approve its
 * own writes. But a client's socket was made outside our pid namespace, so its maker has no id.
 */
static bool leads_outside(int socket)
{
    struct ucred maker;
    int type = 0;

    return getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof(type)}) == 0 &&
           type == SOCK_SEQPACKET &&
           getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &maker, &(socklen_t){sizeof(maker)}) == 0 &&
           maker.pid == 0 && maker.uid != (uid_t)-1;
}

/* A monitor is a child of the spawner, which is a child of init. */
struct client client_of(const struct process_table *table, pid_t pid)
{
    struct client client = {-1, -1, 0};
    pid_t child = 0;
    pid_t parent = process_parent(table, pid);

    for (int left = ANCESTOR_LIMIT; parent > 1 && left; left--) {
        child = pid;
        pid = parent;
        parent = process_parent(table, pid);
    }
    if (parent != 1 || !child)
        return client;
    client.id = child;
    client.monitor = pidfd_open(child, 0);
    client.socket = pidfd_getfd(client.monitor, MONITOR_SOCKET, 0);
    if (!leads_outside(client.socket))
        client_close(&client);
    return client;
}

void client_close(struct client *client)
{
    io_close(&client->socket);
    io_close(&client->monitor);
}

bool client_report(const struct client *client, const struct file_report *report, int fd)
{
    struct message message;

    message_start(&message, INIT_REPORT);
    report_put(&message, report);
    message.fd = fd;
    return client->socket >= 0 && message_send(client->socket, &message, MSG_DONTWAIT);
}

void client_hold(struct client *client)
{
    int ends[2];
    struct message message;

    if (client->socket < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    message_start(&message, INIT_REPORT);
    message_put_number(&message, REPORT_HOLDING);
    message.fd = ends[1];
    message_send(client->socket, &message, MSG_DONTWAIT);
    close(ends[1]);
    close(client->socket);
    client->socket = ends[0];
}

void client_fail(const struct client *client)
{
    message_post_number(client->socket, INIT_REPORT, REPORT_DROPPED);
}
