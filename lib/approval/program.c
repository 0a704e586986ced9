#include "lib/approval/program.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/fs/resolve.h"
#include "lib/wire/blob.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ANSWER_SIZE = 64,
    EXIT_NOT_RUN = 127
};

/* In a sticky folder, only its owner can replace an entry. */
static bool check_upward(struct arena *arena, const char *path, struct error *err)
{
    struct stat info;

    for (;; path = path_parent(arena, path)) {
        if (lstat(path, &info) < 0)
            return error_set(err, "%s: %m", path);
        bool guarded = S_ISLNK(info.st_mode) || !(info.st_mode & (S_IWGRP | S_IWOTH)) ||
                       (S_ISDIR(info.st_mode) && (info.st_mode & S_ISVTX));
        if (!guarded || (info.st_uid != 0 && info.st_uid != geteuid()))
            return error_set(err, "others can change %s; chown it, and chmod go-w", path);
        if (!path[1])
            return true;
    }
}

static bool check_program(struct arena *arena, const char *program, struct error *err)
{
    struct resolved found;

    if (access(program, X_OK) < 0 || !resolve_path(&found, arena, program))
        return error_set(err, "%m");
    VEC_EACH (link, &found.links)
        if (!check_upward(arena, link->path, err))
            return false;
    return check_upward(arena, found.path, err);
}

static bool drop_to(const struct approver_user *user)
{
    return !user->uid ||
           (setgroups(0, NULL) == 0 && setresgid(user->gid, user->gid, user->gid) == 0 &&
            setresuid(user->uid, user->uid, user->uid) == 0);
}

/* Only root's stderr is a log. Another's may be the command's. */
static _Noreturn void become(const char *program, const struct approver_user *user,
                             const char *home, int input, int output)
{
    const char *environment[] = {"PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8", home, NULL};
    sigset_t none;

    sigemptyset(&none);
    signal(SIGPIPE, SIG_DFL);
    /* A change of user clears the parent-death signal, so that comes after. */
    if (setsid() >= 0 && chdir("/") == 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0 &&
        dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
        (geteuid() == 0 || dup2(open("/dev/null", O_WRONLY), STDERR_FILENO) >= 0) &&
        close_range(STDERR_FILENO + 1, ~0U, 0) == 0 && drop_to(user) &&
        prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
        execve(program, (char *[]){(char *)program, NULL}, (char **)environment);
    _exit(EXIT_NOT_RUN);
}

bool approver_start(struct approver *approver, struct arena *arena, const char *program,
                    const struct approver_user *user, const char *home, const char *json,
                    struct error *err)
{
    const char *line = arena_printf(arena, "%s\n", json);
    AUTO_CLOSE int input = blob_make(line, strlen(line));
    int output[2];

    if (!check_program(arena, program, err))
        return false;
    if (input < 0 || lseek(input, 0, SEEK_SET) < 0 || pipe2(output, O_CLOEXEC | O_NONBLOCK) < 0)
        return error_set(err, "%m");
    /* So that /dev/stdout, which is a link to the pipe, can be opened by that user. */
    fchmod(output[1], 0666);
    /* Were it ignored, the status would be lost. */
    signal(SIGCHLD, SIG_DFL);
    *approver = (struct approver){.pid = fork(), .output = output[0]};
    if (approver->pid == 0)
        become(program, user, home ? arena_printf(arena, "HOME=%s", home) : NULL, input, output[1]);
    io_close(&output[1]);
    approver->ended = approver->pid > 0 ? pidfd_open(approver->pid, 0) : -1;
    if (approver->ended >= 0)
        return true;
    error_format(err, ERROR_FAULT, "%m");
    approver_stop(approver);
    return false;
}

/* Returns a status as from wait. Until it is waited for, the group's id can be no other's. */
static int finish(struct approver *approver)
{
    int status = W_EXITCODE(EXIT_NOT_RUN, 0);

    if (approver->pid > 0) {
        kill(approver->pid, SIGKILL);
        kill(-approver->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(approver->pid, &status, 0));
    }
    approver->pid = 0;
    io_close(&approver->ended);
    io_close(&approver->output);
    return status;
}

bool approver_read_answer(struct approver *approver, enum approver_word *word, struct error *err)
{
    static const char *const words[] = {"deny", "ask", "allow", "allow session"};
    char answer[ANSWER_SIZE + 1] = "";
    ssize_t got = read(approver->output, answer, ANSWER_SIZE);
    size_t length = got > 0 ? (size_t)got : 0;
    int status = finish(approver);

    if (WIFSIGNALED(status))
        return error_set(err, "it was killed by signal %d", WTERMSIG(status));
    if (WEXITSTATUS(status) != 0)
        return error_set(err, "it exited with status %d", WEXITSTATUS(status));
    while (length && got < ANSWER_SIZE && isspace((unsigned char)answer[length - 1]))
        length--;
    for (*word = 0; *word < COUNT_OF(words); ++*word)
        if (strlen(words[*word]) == length && !memcmp(answer, words[*word], length))
            return true;
    return error_set(err, "it did not answer allow, deny or ask");
}

void approver_stop(struct approver *approver)
{
    finish(approver);
}
