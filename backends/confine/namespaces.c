#include "backends/confine/namespaces.h"

#include "lib/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_switched_off(void)
{
    static const char *const kinds[] = {"user", "mnt", "pid", "ipc", "net"};
    char path[64];
    char first;

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        snprintf(path, sizeof(path), "/proc/sys/user/max_%s_namespaces", kinds[i]);
        AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd >= 0 && read(fd, &first, 1) == 1 && first == '0')
            return true;
    }
    return false;
}

bool namespaces_explain(struct error *err, const char *action)
{
    /* A quota that other commands have used up must not count as a host with no sandbox. */
    if (errno == ENOSPC) {
        error_format(err, is_switched_off() ? ERROR_UNAVAILABLE : ERROR_FAULT,
                     "cannot %s: user namespaces are switched off or used up; raise the sysctl "
                     "user.max_user_namespaces and its siblings",
                     action);
        return false;
    }
    if (errno == ENOSYS || errno == EINVAL)
        return error_unavailable(
            err, "cannot %s: %m; sbxsh needs Linux 5.12 or later, with user namespaces", action);
    if (errno == EPERM || errno == EACCES)
        return error_unavailable(err,
                                 "cannot %s: %m; allow unprivileged user namespaces: `sbxctl "
                                 "doctor` says how, be it a sysctl, a container or Ubuntu's "
                                 "kernel.apparmor_restrict_unprivileged_userns that refuses them",
                                 action);
    return error_set(err, "cannot %s: %m; check this account's limits on processes and memory",
                     action);
}

bool namespaces_fork(pid_t *child, int *pidfd, struct error *err)
{
    const long flags = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_PIDFD;

    *child = (pid_t)syscall(SYS_clone, flags | SIGCHLD, NULL, pidfd, NULL, NULL);
    return *child >= 0 || namespaces_explain(err, "create the sandbox's namespaces");
}

bool namespaces_fork_inner(pid_t *child, struct error *err)
{
    *child = (pid_t)syscall(SYS_clone, CLONE_NEWPID | SIGCHLD, NULL, NULL, NULL, NULL);
    return *child >= 0 || namespaces_explain(err, "create the commands' pid namespace");
}

static bool write_text(const char *path, const char *text)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);

    return fd >= 0 && io_write_all(fd, text, strlen(text));
}

static bool map_id(const char *path, unsigned id)
{
    char line[32];

    snprintf(line, sizeof(line), "%u %u 1", id, id);
    return write_text(path, line);
}

/* exec leaves a process that is not root only its ambient capabilities. */
static bool keep_through_exec(void)
{
    static const unsigned needed[] = {
        CAP_SYS_ADMIN,
        CAP_SYS_CHROOT,
        CAP_DAC_OVERRIDE,
        CAP_DAC_READ_SEARCH, /* the view */
        CAP_NET_ADMIN,
        CAP_NET_RAW,
        CAP_NET_BIND_SERVICE,   /* the network */
        CAP_SYS_PTRACE,         /* to look into commands */
        CAP_SETPCAP,            /* to empty the bounding set */
        CAP_CHECKPOINT_RESTORE, /* to choose a command's pid */
    };
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    if (syscall(SYS_capget, &header, sets) < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        sets[CAP_TO_INDEX(needed[i])].inheritable |= CAP_TO_MASK(needed[i]);
    bool good = syscall(SYS_capset, &header, sets) == 0;
    for (size_t i = 0; good && i < COUNT_OF(needed); i++)
        good = prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, needed[i], 0, 0) == 0;
    return good;
}

bool namespaces_set_up(uid_t uid, gid_t gid, struct error *err)
{
    /* Else the files below would be root's. */
    if (prctl(PR_SET_DUMPABLE, 1) < 0 || !write_text("/proc/self/setgroups", "deny") ||
        !map_id("/proc/self/gid_map", gid) || !map_id("/proc/self/uid_map", uid))
        return namespaces_explain(err, "map the account into its user namespace");
    return keep_through_exec() || namespaces_explain(err, "pass on the sandbox's privileges");
}

int namespaces_open_pid_counter(void)
{
    return open("/proc/sys/kernel/ns_last_pid", O_RDWR | O_CLOEXEC);
}

/* Never backward: a pid that a command has just noted must not come round again at once. */
void namespaces_suggest_pid(int counter, pid_t pid)
{
    char last[16] = "";

    if (pread(counter, last, sizeof(last) - 1, 0) > 0 && strtol(last, NULL, 10) < pid - 1 &&
        pwrite(counter, last, (size_t)snprintf(last, sizeof(last), "%d", pid - 1), 0) < 0)
        return;
}

bool namespaces_enter_root(int root, struct error *err)
{
    return (fchdir(root) == 0 && chroot(".") == 0) ||
           namespaces_explain(err, "enter the sandbox's root");
}
