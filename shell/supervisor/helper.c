#include "shell/supervisor/helper.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/wire/blob.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const folders[] = {"/usr/local/bin", "/usr/bin", "/bin"};

pid_t helper_spawn(const char *path, const char *const *argv, char *const *environment,
                   const int *descriptors, int count)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    pid_t pid = 0;
    sigset_t none;
    int cause = 0;

    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&files);
    for (int number = 0; number < count && !cause; number++)
        cause = descriptors[number] < 0
                    ? posix_spawn_file_actions_addopen(&files, number, "/dev/null", O_RDWR, 0)
                    : posix_spawn_file_actions_adddup2(&files, descriptors[number], number);
    cause = cause ?: posix_spawn_file_actions_addclosefrom_np(&files, count);
    cause = cause ?: posix_spawn_file_actions_addchdir_np(&files, "/");
    cause = cause ?: posix_spawn(&pid, path, &files, &attributes, (char *const *)argv, environment);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    errno = cause;
    return cause ? 0 : pid;
}

/* Fills at most HELPER_OUTPUT_LIMIT + 1 bytes. */
static enum helper_ending read_output(int fd, char *output, long deadline)
{
    for (size_t length = 0; length <= HELPER_OUTPUT_LIMIT;) {
        if (poll(&(struct pollfd){fd, POLLIN, 0}, 1, clock_until(deadline)) != 1)
            return HELPER_LATE;
        ssize_t got = read(fd, output + length, HELPER_OUTPUT_LIMIT + 1 - length);
        if (got <= 0)
            return got == 0 ? HELPER_ENDED : HELPER_LATE;
        length += (size_t)got;
    }
    return HELPER_TOO_LONG;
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

enum helper_ending helper_run(char **output, struct arena *arena, const char *const *argv,
                              char *const *environment, const char *input)
{
    AUTO_CLOSE int question = blob_make(input, strlen(input));
    int ends[2];

    *output = arena_alloc(arena, HELPER_OUTPUT_LIMIT + 1);
    if (question < 0 || lseek(question, 0, SEEK_SET) < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return HELPER_UNSTARTED;
    AUTO_CLOSE int answer = ends[0];
    pid_t pid = 0;
    for (size_t i = 0; !pid && i < COUNT_OF(folders); i++)
        pid = helper_spawn(path_join(arena, folders[i], argv[0]), argv, environment,
                           (int[]){question, ends[1], -1}, 3);
    io_close(&ends[1]);
    if (!pid)
        return HELPER_UNSTARTED;
    long deadline = clock_now() + HELPER_SECONDS * 1000L;
    enum helper_ending ending = read_output(answer, *output, deadline);
    if (ending == HELPER_ENDED && reap(pid, deadline))
        return HELPER_ENDED;
    kill(-pid, SIGKILL);
    waitpid(pid, NULL, 0);
    **output = '\0';
    return ending == HELPER_TOO_LONG ? HELPER_TOO_LONG : HELPER_LATE;
}
