#include "lib/credentials/program.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/fs/resolve.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_NOT_RUN = 127
};

static bool check_upward(struct arena *arena, const char *path, program_step_check *check,
                         struct error *err)
{
    struct stat info;

    for (bool has_entry = false;; path = path_parent(arena, path)) {
        if (lstat(path, &info) < 0) {
            if (errno == ENOENT)
                continue;
            return error_set(err, "%s: %m", path);
        }
        if (!check(path, &info, has_entry, err))
            return false;
        if (!path[1])
            return true;
        has_entry = true;
    }
}

bool program_check_way(struct arena *arena, const char *path, program_step_check *check,
                       struct error *err)
{
    struct resolved found;

    if (!resolve_path(&found, arena, path))
        return error_set(err, "%m");
    VEC_EACH (link, &found.links)
        if (!check_upward(arena, link->path, check, err))
            return false;
    return check_upward(arena, found.path, check, err);
}

/* In a sticky folder, only its owner can replace an entry, but anyone can make a missing one. */
static bool is_ours(const char *path, const struct stat *info, bool has_entry, struct error *err)
{
    bool guarded = S_ISLNK(info->st_mode) || S_ISSOCK(info->st_mode) ||
                   !(info->st_mode & (S_IWGRP | S_IWOTH)) ||
                   (has_entry && (info->st_mode & S_ISVTX));

    return (guarded && (info->st_uid == 0 || info->st_uid == geteuid())) ||
           error_set(err, "others can change %s; %s", path,
                     info->st_mode & S_ISVTX ? "keep the file elsewhere"
                                             : "chown it, and chmod go-w");
}

bool program_check_path(struct arena *arena, const char *path, struct error *err)
{
    return program_check_way(arena, path, is_ours, err);
}

/* The pipe is opened up so that /dev/stdout, which is a link to it, works for that user too. */
static bool drop_to(struct program_user user)
{
    return !user.uid || (fchmod(STDOUT_FILENO, 0666) == 0 && setgroups(0, NULL) == 0 &&
                         setresgid(user.gid, user.gid, user.gid) == 0 &&
                         setresuid(user.uid, user.uid, user.uid) == 0);
}

/* Only root's stderr is a log. Another's may be the command's. */
static _Noreturn void become(struct arena *arena, struct program_user user, string_list argv,
                             string_list variables, int input, int output)
{
    sigset_t none;

    VEC_PUSH(arena, &argv, NULL);
    VEC_PUSH(arena, &variables, "PATH=/usr/local/bin:/usr/bin:/bin");
    VEC_PUSH(arena, &variables, "LANG=C.UTF-8");
    VEC_PUSH(arena, &variables, NULL);
    sigemptyset(&none);
    signal(SIGPIPE, SIG_DFL);
    /* A change of user clears the parent-death signal, so that comes after. */
    if (setsid() >= 0 && chdir("/") == 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0 &&
        dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
        (geteuid() == 0 || dup2(open("/dev/null", O_WRONLY), STDERR_FILENO) >= 0) &&
        close_range(STDERR_FILENO + 1, ~0U, 0) == 0 && drop_to(user) &&
        prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
        execve(argv.items[0], (char **)argv.items, (char **)variables.items);
    _exit(EXIT_NOT_RUN);
}

bool program_start(struct program *program, struct arena *arena, const string_list *argv,
                   const string_list *variables, const char *input, struct error *err)
{
    return program_start_as(program, arena, (struct program_user){0}, argv, variables, input, err);
}

bool program_start_as(struct program *program, struct arena *arena, struct program_user user,
                      const string_list *argv, const string_list *variables, const char *input,
                      struct error *err)
{
    AUTO_CLOSE int file = memfd_create("input", MFD_CLOEXEC);
    struct error ignored;
    int output[2];

    if (access(argv->items[0], X_OK) < 0)
        return error_set(err, "%m");
    if (!program_check_path(arena, argv->items[0], err))
        return false;
    if (file < 0 || !io_write_all(file, input, strlen(input)) || lseek(file, 0, SEEK_SET) < 0 ||
        pipe2(output, O_CLOEXEC) < 0)
        return error_set(err, "%m");
    fcntl(output[0], F_SETFL, O_NONBLOCK);
    /* Were it ignored, the status would be lost. */
    signal(SIGCHLD, SIG_DFL);
    *program = (struct program){.pid = fork(), .output = output[0]};
    if (program->pid == 0)
        become(arena, user, *argv, *variables, file, output[1]);
    io_close(&output[1]);
    program->ended = program->pid > 0 ? pidfd_open(program->pid, 0) : -1;
    if (program->ended >= 0)
        return true;
    error_format(err, ERROR_FAULT, "%m");
    program_finish(program, &ignored);
    return false;
}

/* Until it is waited for, the group's id can be no other's. */
bool program_finish(struct program *program, struct error *err)
{
    int status = W_EXITCODE(EXIT_NOT_RUN, 0);

    if (program->pid > 0) {
        kill(program->pid, SIGKILL);
        kill(-program->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(program->pid, &status, 0));
    }
    program->pid = 0;
    io_close(&program->ended);
    io_close(&program->output);
    if (WIFSIGNALED(status))
        return error_set(err, "it was killed by signal %d", WTERMSIG(status));
    return WEXITSTATUS(status) == 0 ||
           error_set(err, "it exited with status %d", WEXITSTATUS(status));
}

/* What ends a path within a line for a shell. */
#define BREAKS " \t\n'\"`<>();|&"

/* Whether the slash at `at` starts a path, as in -K/a, NAME=/a, @/a, "cat /a" and file:///a. */
static bool starts_path(const char *word, const char *at)
{
    if (at == word || (at == word + 2 && *word == '-'))
        return true;
    return at[-1] == ':' ? strspn(at, "/") != 2 : strchr(BREAKS "=@,", at[-1]) != NULL;
}

string_list program_paths(struct arena *arena, const string_list *argv)
{
    string_list paths = {0};

    VEC_EACH (word, argv)
        for (const char *at = *word; (at = strchr(at, '/')); at++) {
            if (!starts_path(*word, at) ||
                (path_within(at, "/dev") && !path_within(at, "/dev/shm")))
                continue;
            size_t length = strcspn(at, BREAKS);
            VEC_PUSH(arena, &paths, arena_strndup(arena, at, length));
            /* Or the rest of the word is one path, with a blank in it. */
            if (at[length] && strlen(at) <= NAME_MAX && (at == *word || at[-1] == '='))
                VEC_PUSH(arena, &paths, at);
        }
    return paths;
}
