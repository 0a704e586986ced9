#include "shell/client/outside.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Not the policy's shell, which a lower scope may name, and whose start-up we do not know. */
#define BASH "/bin/bash"

static bool become_bash(struct arena *arena, const char *text, string_list environment,
                        struct error *err)
{
    /* Without --norc, a bash that sshd started reads ~/.bashrc. */
    const char *argv[] = {"bash", "--noprofile", "--norc", "-c", "--", text, NULL};

    VEC_PUSH(arena, &environment, NULL);
    execve(BASH, (char *const *)argv, (char *const *)environment.items);
    return error_set(err, "cannot run " BASH " outside the sandbox: %m");
}

static int await(pid_t child, const sigset_t *signals)
{
    siginfo_t info;
    int status = 0;

    /* The terminal's signals go to the whole group, so the child has them already. */
    while (waitpid(child, &status, WNOHANG) == 0)
        if (sigwaitinfo(signals, &info) > 0 && info.si_signo != SIGCHLD && info.si_pid != child &&
            (info.si_code != SI_KERNEL || info.si_signo == SIGHUP))
            kill(child, info.si_signo);
    return status;
}

bool outside_run(int *status, struct arena *arena, const char *text, string_list environment,
                 struct error *err)
{
    static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGCHLD};
    pid_t parent = getpid();
    sigset_t signals;
    sigset_t before;

    if (!status)
        return become_bash(arena, text, environment, err);
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        sigaddset(&signals, passed_on[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &before);
    pid_t child = fork();
    if (child < 0)
        return error_set(err, "cannot start the command: %m");
    if (child == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
            _exit(EXIT_FAULT);
        sigprocmask(SIG_SETMASK, &before, NULL);
        become_bash(arena, text, environment, err);
        _exit(error_report(err));
    }
    *status = await(child, &signals);
    return true;
}
