#include "shell/exec/job.h"

#include "backends/confine/procfs.h"
#include "lib/base/io.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

bool job_open_terminal(struct job *job, int outer, int *master, struct error *err)
{
    const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    struct termios modes;
    struct winsize size;

    *master = open("/dev/pts/ptmx", flags | O_NONBLOCK);
    if (*master >= 0 && unlockpt(*master) == 0)
        job->terminal = ioctl(*master, TIOCGPTPEER, flags);
    if (job->terminal < 0 || ioctl(job->terminal, TIOCSCTTY, 0) < 0)
        return error_set(err,
                         "cannot give the command a terminal: %m; see the sysctl kernel.pty.max");
    if (tcgetattr(outer, &modes) == 0)
        tcsetattr(job->terminal, TCSANOW, &modes);
    if (ioctl(outer, TIOCGWINSZ, &size) == 0)
        ioctl(job->terminal, TIOCSWINSZ, &size);
    return true;
}

/*
 * sbxsh cannot tell whether a signal was sent to it alone or to its group. Those that end or stop a
 * job go to the group: a shell that waits for a child would otherwise sit on its trap.
 */
void job_signal(const struct job *job, int signal)
{
    bool to_group = signal == SIGHUP || signal == SIGINT || signal == SIGQUIT ||
                    signal == SIGTERM || signal == SIGTSTP || signal == SIGWINCH;
    pid_t group = getpgid(job->pid);

    kill(to_group && group > 1 ? -group : job->pid, signal);
}

void job_resume(struct job *job, bool foreground)
{
    pid_t holder = job->terminal < 0 ? -1 : tcgetpgrp(job->terminal);

    if (!foreground && holder > 0 && holder != getpgrp()) {
        job->ousted = holder;
        tcsetpgrp(job->terminal, getpgrp());
    } else if (foreground && holder == getpgrp()) {
        if (!job->ousted || tcsetpgrp(job->terminal, job->ousted) < 0)
            tcsetpgrp(job->terminal, job->pid);
    }
    if (kill(-job->pid, SIGCONT) < 0)
        kill(job->pid, SIGCONT);
}

void job_kill(pid_t monitor)
{
    AUTO_CLOSEDIR DIR *processes = io_opendir(AT_FDCWD, "/proc", 0);

    for (const struct dirent *entry; processes && (entry = io_next_entry(processes));) {
        char name[NAME_MAX + sizeof("/status")];
        snprintf(name, sizeof(name), "%s/status", entry->d_name);
        pid_t pid = procfs_number(name, "NSpid");
        pid_t group = pid > 0 && getsid(pid) == monitor ? getpgid(pid) : -1;
        if (group > 1 && group != monitor)
            kill(-group, SIGKILL);
    }
}

void job_leave(const struct job *job)
{
    if (job->terminal >= 0)
        tcsetpgrp(job->terminal, getpgrp());
}
