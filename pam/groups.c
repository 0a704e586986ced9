#include "pam/groups.h"

#include "lib/base/io.h"
#include "lib/daemon/places.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum enrolment groups_enrolment(const struct passwd *user)
{
    enum enrolment strictest = ENROLMENT_NONE;
    struct arena arena = {0};
    gid_t *ids = NULL;
    int count = 0;

    /* Most hosts have no such group, and their logins need not wait for a directory. */
    if (access(GROUPS_PROGRAM_FILE, F_OK) < 0)
        return ENROLMENT_NONE;
    while (getgrouplist(user->pw_name, user->pw_gid, ids, &count) < 0)
        ids = arena_alloc(&arena, (size_t)count * sizeof(*ids));
    for (int i = 0; ids && i < count && strictest != ENROLMENT_LOGIN; i++) {
        enum enrolment each = enrolment_of_group(ids[i]);
        if (each == ENROLMENT_LOGIN || each == ENROLMENT_KEEP_SHELL)
            strictest = each;
    }
    arena_free(&arena);
    return strictest;
}

/* No higher than needed, since root in a container cannot raise a hard limit. */
static bool reset_limit(int resource, rlim_t least)
{
    struct rlimit limit;

    return getrlimit(resource, &limit) == 0 &&
           setrlimit(resource, &(struct rlimit){least, MAX(limit.rlim_max, least)}) == 0;
}

/* Under su the caller has chosen the limits, signals and real ids, and holds the terminal. */
static _Noreturn void become_sbxctl(const char *program, const char *name, int output)
{
    static const struct {
        int resource;
        rlim_t least;
    } limits[] = {{RLIMIT_AS, 1UL << 31},  {RLIMIT_DATA, 1UL << 31}, {RLIMIT_FSIZE, 1 << 30},
                  {RLIMIT_STACK, 8 << 20}, {RLIMIT_CPU, 600},        {RLIMIT_NOFILE, 1024}};
    sigset_t none;

    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    bool ready = dup2(output, STDERR_FILENO) >= 0 && setresuid(0, 0, 0) == 0 &&
                 setresgid(0, 0, 0) == 0 && setsid() >= 0 && chdir("/") == 0 &&
                 sigprocmask(SIG_SETMASK, &none, NULL) == 0;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        ready = ready && reset_limit(limits[i].resource, limits[i].least);
    int null = open("/dev/null", O_RDWR);
    if (ready && dup2(null, STDIN_FILENO) >= 0 && dup2(null, STDOUT_FILENO) >= 0 &&
        close_range(STDERR_FILENO + 1, ~0U, 0) == 0)
        execle(program, "sbxctl", "enroll", "--member", name, NULL, (char *[]){NULL});
    dprintf(STDERR_FILENO, "cannot run %s as root: %m", program);
    _exit(EXIT_FAULT);
}

void groups_enrol(const struct passwd *user, struct error *err)
{
    struct arena arena = {0};
    char *program = io_read_file(&arena, AT_FDCWD, GROUPS_PROGRAM_FILE, PATH_MAX, NULL);
    char said[sizeof(err->text) / 2] = "";
    int ends[2] = {-1, -1};
    pid_t child = program && pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;

    if (child == 0)
        become_sbxctl(strsep(&program, "\n"), user->pw_name, ends[1]);
    if (child < 0)
        snprintf(said, sizeof(said), "%m");
    io_close(&ends[1]);
    /* To the end of the pipe, since the application may reap the child before we do. */
    for (char part[sizeof(said)]; child > 0;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(ends[0], part, sizeof(part)));
        if (got <= 0)
            break;
        if (!said[0])
            snprintf(said, sizeof(said), "%.*s", (int)got, part);
    }
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    io_close(&ends[0]);
    arena_free(&arena);
    error_format(err, ERROR_FAULT, "this account's group is enrolled, but it cannot be: %.*s",
                 (int)strcspn(said, "\n"), said);
}
