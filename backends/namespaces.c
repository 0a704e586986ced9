#include "backends/namespaces.h"

#include "lib/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

bool namespaces_explain(struct error *err, const char *action)
{
    if (errno == ENOSPC)
        return error_unavailable(err,
                                 "cannot %s: user namespaces are switched off or used up; raise "
                                 "the sysctl user.max_user_namespaces and its siblings",
                                 action);
    if (errno == ENOSYS || errno == EINVAL)
        return error_unavailable(
            err, "cannot %s: %m; sbxsh needs Linux 5.19 or later, with user namespaces", action);
    if (errno == EPERM || errno == EACCES)
        return error_unavailable(err,
                                 "cannot %s: %m; allow unprivileged user namespaces: see the "
                                 "sysctls kernel.unprivileged_userns_clone and "
                                 "kernel.apparmor_restrict_unprivileged_userns, or a container's "
                                 "seccomp profile",
                                 action);
    return error_set(err, "cannot %s: %m; check this account's limits on processes and memory",
                     action);
}

bool namespaces_fork(pid_t *child, struct error *err)
{
    const long flags = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC;

    *child = (pid_t)syscall(SYS_clone, flags | SIGCHLD, NULL, NULL, NULL, NULL);
    return *child >= 0 || namespaces_explain(err, "create the sandbox's namespaces");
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

static bool raise_loopback(void)
{
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};

    return fd >= 0 && ioctl(fd, SIOCSIFFLAGS, &request) == 0;
}

bool namespaces_set_up(uid_t uid, gid_t gid, struct error *err)
{
    if (!write_text("/proc/self/setgroups", "deny") || !map_id("/proc/self/gid_map", gid) ||
        !map_id("/proc/self/uid_map", uid))
        return namespaces_explain(err, "map the account into its user namespace");
    /* This process holds the caller's environment. The flag also locks the files above. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0)
        return namespaces_explain(err, "shield the sandbox's first process");
    return raise_loopback() || namespaces_explain(err, "bring up the sandbox's loopback");
}

void namespaces_suggest_pid(pid_t pid)
{
    char last[16];

    snprintf(last, sizeof(last), "%d", pid - 1);
    (void)write_text("/proc/sys/kernel/ns_last_pid", last);
}

int namespaces_listen(int family, uint16_t port)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address = {.v6 = {.sin6_family = AF_INET6,
                        .sin6_port = htons(port),
                        .sin6_addr = IN6ADDR_LOOPBACK_INIT}};
    AUTO_CLOSE int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (family == AF_INET)
        address.v4 = (struct sockaddr_in){.sin_family = AF_INET,
                                          .sin_port = htons(port),
                                          .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    if (fd < 0 || bind(fd, &address.any, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0)
        return -1;
    return io_take(&fd);
}
