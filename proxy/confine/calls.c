#include "proxy/confine/confine.h"

#include "lib/base/arena.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/sockios.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#ifdef __s390__
#define CLONE_FLAGS_ARGUMENT 1
#else
#define CLONE_FLAGS_ARGUMENT 0
#endif

/* libseccomp passes over those that an architecture lacks. */
static const int allowed[] = {
    /* Descriptors that it has. */
    SCMP_SYS(read),
    SCMP_SYS(readv),
    SCMP_SYS(pread64),
    SCMP_SYS(write),
    SCMP_SYS(writev),
    SCMP_SYS(lseek),
    SCMP_SYS(close),
    SCMP_SYS(dup2),
    SCMP_SYS(dup3),
    SCMP_SYS(flock),
    /* Blobs, and the pipes that keep the certificate authority and carry tunnels. */
    SCMP_SYS(memfd_create),
    SCMP_SYS(pipe2),
    SCMP_SYS(splice),
    /* Noticing that a file has changed. */
    SCMP_SYS(fstat),
    SCMP_SYS(stat),
    SCMP_SYS(newfstatat),
    SCMP_SYS(statx),
    /* Sockets. It never listens, and binds only to list the machine's addresses. */
    SCMP_SYS(accept4),
    SCMP_SYS(bind),
    SCMP_SYS(connect),
    SCMP_SYS(shutdown),
    SCMP_SYS(getsockname),
    SCMP_SYS(getpeername),
    SCMP_SYS(getsockopt),
    SCMP_SYS(setsockopt),
    SCMP_SYS(recvfrom),
    SCMP_SYS(recvmsg),
    SCMP_SYS(sendto),
    SCMP_SYS(sendmsg),
    SCMP_SYS(sendmmsg),
    /* The threads that look names up. */
    SCMP_SYS(eventfd2),
    SCMP_SYS(rseq),
    SCMP_SYS(set_robust_list),
    /* Waiting, and the time. */
    SCMP_SYS(epoll_ctl),
    SCMP_SYS(epoll_wait),
    SCMP_SYS(epoll_pwait),
    SCMP_SYS(poll),
    SCMP_SYS(ppoll),
    SCMP_SYS(futex),
    SCMP_SYS(clock_gettime),
    SCMP_SYS(gettimeofday),
    SCMP_SYS(time),
    SCMP_SYS(alarm),
    SCMP_SYS(setitimer),
    /* Memory. */
    SCMP_SYS(brk),
    SCMP_SYS(munmap),
    SCMP_SYS(mremap),
    SCMP_SYS(madvise),
    /* What libc and OpenSSL ask by themselves. */
    SCMP_SYS(getrandom),
    SCMP_SYS(getpid),
    SCMP_SYS(gettid),
    SCMP_SYS(getuid),
    SCMP_SYS(geteuid),
    SCMP_SYS(getgid),
    SCMP_SYS(getegid),
    SCMP_SYS(uname),
    SCMP_SYS(sysinfo),
    /* Its own signals, and its end. */
    SCMP_SYS(rt_sigaction),
    SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(rt_sigreturn),
    SCMP_SYS(sigaltstack),
    SCMP_SYS(restart_syscall),
    SCMP_SYS(exit),
    SCMP_SYS(exit_group),
};

/* A call is allowed if one argument, under a mask, has the value. */
struct condition {
    int call;
    unsigned argument;
    unsigned mask;
    unsigned value;
};

static const struct condition conditions[] = {
    /* No new code. */
    {SCMP_SYS(mmap), 2, PROT_EXEC, 0},
    {SCMP_SYS(mprotect), 2, PROT_EXEC, 0},
    /* Threads, but no process. clone3 keeps its flags out of seccomp's sight. */
    {SCMP_SYS(clone), CLONE_FLAGS_ARGUMENT, CLONE_THREAD, CLONE_THREAD},
    /* An old Landlock would let O_TRUNC pass. */
    {SCMP_SYS(openat), 2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY},
    /* No Unix socket but a connected pair, since Landlock does not keep it from the host's. */
    {SCMP_SYS(socket), 0, ~0U, AF_INET},
    {SCMP_SYS(socket), 0, ~0U, AF_INET6},
    {SCMP_SYS(socketpair), 1, ~(unsigned)(SOCK_NONBLOCK | SOCK_CLOEXEC), SOCK_STREAM},
    {SCMP_SYS(socketpair), 1, ~(unsigned)SOCK_CLOEXEC, SOCK_SEQPACKET},
    /* Its stderr may be a terminal. */
    {SCMP_SYS(ioctl), 1, ~0U, SIOCOUTQNSD},
    /* glibc's resolver: the size of an answer, and the zone of a link-local name server. */
    {SCMP_SYS(ioctl), 1, ~0U, FIONREAD},
    {SCMP_SYS(ioctl), 1, ~0U, SIOCGIFINDEX},
    /* F_SETOWN would be a way to send signals. */
    {SCMP_SYS(fcntl), 1, ~0U, F_GETFD},
    {SCMP_SYS(fcntl), 1, ~0U, F_SETFD},
    {SCMP_SYS(fcntl), 1, ~0U, F_GETFL},
    {SCMP_SYS(fcntl), 1, ~0U, F_SETFL},
    {SCMP_SYS(fcntl), 1, ~0U, F_SETPIPE_SZ},
    {SCMP_SYS(fcntl), 1, ~0U, F_ADD_SEALS},
    {SCMP_SYS(fcntl), 1, ~0U, F_GET_SEALS},
};

#define ALLOW(filter, call, count, ...) \
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, count, ##__VA_ARGS__)

/* Returns 0, or an errno negated. */
static int load(scmp_filter_ctx filter)
{
    int result = ALLOW(filter, SCMP_SYS(socket), 2, SCMP_A0(SCMP_CMP_MASKED_EQ, ~0U, AF_NETLINK),
                       SCMP_A2(SCMP_CMP_MASKED_EQ, ~0U, NETLINK_ROUTE));

    /* For abort. */
    result =
        result ?: ALLOW(filter, SCMP_SYS(tgkill), 1, SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)getpid()));
    for (size_t i = 0; !result && i < COUNT_OF(allowed); i++)
        result = ALLOW(filter, allowed[i], 0);
    for (const struct condition *it = conditions; !result && it < conditions + COUNT_OF(conditions);
         it++)
        result = ALLOW(filter, it->call, 1,
                       SCMP_CMP(it->argument, SCMP_CMP_MASKED_EQ, it->mask, it->value));
    return result ?: seccomp_load(filter);
}

bool confine_calls(struct error *err)
{
    /* libc takes ENOSYS for an older kernel, and falls back to the calls that are listed. */
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    int result = filter ? load(filter) : -ENOMEM;

    seccomp_release(filter);
    errno = -result;
    return !result || error_unavailable(err, "the proxy cannot confine itself with seccomp: %m");
}
