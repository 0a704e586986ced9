#include "ctl/enroll/tool.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SYSTEM_PATH "/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin"

enum {
    LIMIT_SECONDS = 100, /* more than systemd gives a unit to start */
    MOST_OUTPUT = 256 * 1024,
    NOT_STARTED = 127,
};

const char *tool_find(struct arena *arena, const char *name)
{
    char *folders = arena_strdup(arena, SYSTEM_PATH);

    for (const char *folder; (folder = strsep(&folders, ":"));) {
        const char *path = path_join(arena, folder, name);
        if (access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

static bool become(const struct passwd *account)
{
    /* A session of its own keeps the account's processes from root's terminal. */
    return setsid() >= 0 && initgroups(account->pw_name, account->pw_gid) == 0 &&
           setgid(account->pw_gid) == 0 && setuid(account->pw_uid) == 0;
}

static _Noreturn void start(const char *path, const struct passwd *as, const char *const *words,
                            int output)
{
    const char *const *variables =
        WORDS("PATH=" SYSTEM_PATH, "LC_ALL=C", "DEBIAN_FRONTEND=noninteractive");
    int nothing = open("/dev/null", O_RDONLY);

    if (dup2(nothing, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
        dup2(output, STDERR_FILENO) >= 0 && chdir("/") == 0 && (!as || become(as))) {
        closefrom(STDERR_FILENO + 1);
        signal(SIGPIPE, SIG_DFL);
        execve(path, (char *const *)words, (char *const *)variables);
    }
    perror(path);
    _exit(NOT_STARTED);
}

/* False if the time runs out first. What does not fit is dropped. */
static bool gather(int fd, char *text)
{
    long deadline = clock_now() + LIMIT_SECONDS * 1000L;
    size_t length = 0;
    char part[4096];
    ssize_t got;

    do {
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, clock_until(deadline)) <= 0 ||
            !clock_until(deadline))
            return false;
        got = read(fd, part, sizeof(part));
        if (got > 0 && length + (size_t)got < MOST_OUTPUT) {
            memcpy(text + length, part, (size_t)got);
            length += (size_t)got;
        }
    } while (got > 0);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return true;
}

struct tool_result tool_run(struct arena *arena, const struct passwd *as, const char *const *words)
{
    const char *path = tool_find(arena, words[0]);
    int ends[2];
    int status;

    if (!path)
        return (struct tool_result){NOT_STARTED, "it is not installed"};
    if (pipe2(ends, O_CLOEXEC) < 0)
        return (struct tool_result){NOT_STARTED, strerror(errno)};
    AUTO_CLOSE int reading = ends[0];
    /* A caller that ignores this signal would hide the status. */
    signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0)
        start(path, as, words, ends[1]);
    io_close(&ends[1]);
    if (child < 0)
        return (struct tool_result){NOT_STARTED, strerror(errno)};

    char *output = arena_alloc(arena, MOST_OUTPUT);
    if (!gather(reading, output)) {
        kill(child, SIGKILL);
        output = arena_printf(arena, "it did not end within %d seconds", LIMIT_SECONDS);
    }
    if (waitpid(child, &status, 0) < 0)
        return (struct tool_result){NOT_STARTED, strerror(errno)};
    return (struct tool_result){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                                output};
}

const char *tool_one_line(struct arena *arena, const char *output)
{
    char *rest = arena_strdup(arena, output);
    const char *joined = "";

    for (const char *line; strlen(joined) < 1000 && (line = strsep(&rest, "\r\n"));)
        if (line[0])
            joined = arena_printf(arena, "%s%s%s", joined, joined[0] ? "; " : "", line);
    return joined;
}

bool tool_succeeds(struct arena *arena, const struct passwd *as, const char *const *words,
                   struct error *err)
{
    struct tool_result result = tool_run(arena, as, words);
    const char *command = words[0];

    if (result.status == 0)
        return true;
    while (*++words)
        command = arena_printf(arena, "%s %s", command, *words);
    return error_set(err, "`%s` failed with status %d%s%s", command, result.status,
                     result.output[0] ? ": " : "", tool_one_line(arena, result.output));
}
