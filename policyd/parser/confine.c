#include "policyd/parser/parser.h"

#include "lib/base/arena.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    NOBODY = 65534
};

static const int allowed[] = {
    /* The question, the answer and their blobs. */
    SCMP_SYS(recvmsg),
    SCMP_SYS(sendmsg),
    SCMP_SYS(memfd_create),
    SCMP_SYS(fstat), /* glibc's may be the next, which can also look at a path */
    SCMP_SYS(newfstatat),
    SCMP_SYS(pread64),
    SCMP_SYS(write),
    SCMP_SYS(close),
    /* Memory, the seed of json-c's tables, and the end. */
    SCMP_SYS(brk),
    SCMP_SYS(mmap),
    SCMP_SYS(mremap),
    SCMP_SYS(munmap),
    SCMP_SYS(getrandom),
    SCMP_SYS(exit_group),
};

/* For the files that root passes it, and for syslog, whose socket it must be able to open again. */
static const int allowed_to_scribe[] = {
    SCMP_SYS(pwrite64), SCMP_SYS(ftruncate),     SCMP_SYS(fstatfs), SCMP_SYS(uname),
    SCMP_SYS(getpid),   SCMP_SYS(clock_gettime), SCMP_SYS(connect), SCMP_SYS(sendto),
    SCMP_SYS(poll),     SCMP_SYS(ppoll),
};

/* Returns 0, or an errno negated. */
static int load(scmp_filter_ctx filter, bool is_scribe)
{
    int result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
                                  SCMP_A1(SCMP_CMP_EQ, F_GET_SEALS))
                     ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
                                         SCMP_A1(SCMP_CMP_EQ, F_ADD_SEALS));

    for (size_t i = 0; !result && i < COUNT_OF(allowed); i++)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
    for (size_t i = 0; !result && is_scribe && i < COUNT_OF(allowed_to_scribe); i++)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed_to_scribe[i], 0);
    if (!result && is_scribe)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), 2,
                                  SCMP_A0(SCMP_CMP_EQ, AF_UNIX),
                                  SCMP_A1(SCMP_CMP_EQ, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK));
    return result ?: seccomp_load(filter);
}

/*
 * The real uid stays, or any process of nobody's could signal this one and lower its limits. The
 * filter has no call that would make it the effective one again. A container may fix the groups, or
 * not map the id; root's then stay, with no capability.
 */
bool parser_leave_root(struct error *err)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

    prctl(PR_SET_NAME, PARSER_NAME);
    return ((setgroups(0, NULL) == 0 || errno == EPERM) &&
            (setresgid(NOBODY, NOBODY, NOBODY) == 0 || errno == EINVAL) &&
            (setresuid(0, NOBODY, 0) == 0 || errno == EINVAL) &&
            syscall(SYS_capset, &header, none) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0) ||
           error_set(err, "the parser cannot give up root: %m");
}

static bool confine(bool is_scribe, struct error *err)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    int result = filter ? load(filter, is_scribe) : -ENOMEM;

    seccomp_release(filter);
    errno = -result;
    return !result || error_set(err, "the parser cannot confine itself with seccomp: %m");
}

bool parser_confine(struct error *err)
{
    return confine(false, err);
}

bool parser_confine_as_scribe(struct error *err)
{
    return confine(true, err);
}
