#include "shell/mask_helper.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/base/variables.h"
#include "lib/wire/parcel.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    OUTPUT_LIMIT = 64 << 10,
    PATIENCE_SECONDS = 5,
};

enum ending {
    ENDING_WHOLE,
    ENDING_LATE,
    ENDING_TOO_LONG,
};

static const char *const folders[] = {"/usr/local/bin", "/usr/bin", "/bin"};

/* What helpers need to find their settings and the keyring. */
static const char *const passed_names[] = {
    "HOME",
    "USER",
    "XDG_CONFIG_HOME",
    "XDG_CACHE_HOME",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
    "GH_CONFIG_DIR",
    "GH_TOKEN",
    "GITHUB_TOKEN",
};

static char *const *helpers_environment(struct arena *arena, const string_list *callers)
{
    string_list variables = {0};

    for (size_t i = 0; i < COUNT_OF(passed_names); i++) {
        const char *value = variables_get(callers, passed_names[i]);
        if (value)
            variables_set(&variables, arena, passed_names[i], value);
    }
    VEC_PUSH(arena, &variables, "PATH=/usr/local/bin:/usr/bin:/bin");
    VEC_PUSH(arena, &variables, "GIT_TERMINAL_PROMPT=0");
    VEC_PUSH(arena, &variables, "GIT_ASKPASS=");
    VEC_PUSH(arena, &variables, "GCM_INTERACTIVE=never");
    VEC_PUSH(arena, &variables, NULL);
    return (char *const *)variables.items;
}

/* Returns the child's id, or 0. */
static pid_t spawn(struct arena *arena, const char *const *argv, char *const *environment,
                   int input, int output)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    pid_t pid = 0;

    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_init(&files);
    bool ready =
        !posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO) &&
        !posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO) &&
        !posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0) &&
        !posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1) &&
        !posix_spawn_file_actions_addchdir_np(&files, "/");
    for (size_t i = 0; ready && !pid && i < COUNT_OF(folders); i++)
        if (posix_spawn(&pid, path_join(arena, folders[i], argv[0]), &files, &attributes,
                        (char *const *)argv, environment) != 0)
            pid = 0;
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return pid;
}

/* Fills at most OUTPUT_LIMIT + 1 bytes. */
static enum ending read_output(int fd, char *output, long deadline)
{
    for (size_t length = 0; length <= OUTPUT_LIMIT;) {
        if (poll(&(struct pollfd){fd, POLLIN, 0}, 1, clock_until(deadline)) != 1)
            return ENDING_LATE;
        ssize_t got = read(fd, output + length, OUTPUT_LIMIT + 1 - length);
        if (got <= 0)
            return got == 0 ? ENDING_WHOLE : ENDING_LATE;
        length += (size_t)got;
    }
    return ENDING_TOO_LONG;
}

/* Returns whether it ended in time. */
static bool reap(pid_t pid, long deadline)
{
    while (waitpid(pid, NULL, WNOHANG) == 0) {
        if (!clock_until(deadline))
            return false;
        usleep(200);
    }
    return true;
}

char *mask_helper_ask(struct arena *arena, const string_list *environment, const char *const *argv,
                      const char *input)
{
    char *output = arena_alloc(arena, OUTPUT_LIMIT + 1);
    AUTO_CLOSE int question = parcel_make(input, strlen(input));
    int ends[2];

    if (question < 0 || lseek(question, 0, SEEK_SET) < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return output;
    AUTO_CLOSE int answer = ends[0];
    pid_t pid = spawn(arena, argv, helpers_environment(arena, environment), question, ends[1]);
    io_close(&ends[1]);
    if (!pid)
        return output;
    long deadline = clock_now() + PATIENCE_SECONDS * 1000L;
    enum ending ending = read_output(answer, output, deadline);
    if (ending == ENDING_WHOLE && reap(pid, deadline))
        return output;
    if (ending == ENDING_TOO_LONG)
        log_line("\"%s %s\" printed more than %d KiB, so this command lacks that login; check the "
                 "credential helper",
                 argv[0], argv[1], OUTPUT_LIMIT >> 10);
    else
        log_line("\"%s %s\" gave no answer in %d seconds, so this command lacks that login; unlock "
                 "the keyring",
                 argv[0], argv[1], PATIENCE_SECONDS);
    kill(-pid, SIGKILL);
    waitpid(pid, NULL, 0);
    output[0] = '\0';
    return output;
}
