#include "lib/base/guard_support.h"

#include "lib/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdalign.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The kernel checks the flags first, and then fails to read the program. */
static bool knows_flags(void)
{
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                   SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
                   NULL) < 0 &&
           errno == EFAULT;
}

static int try_listener(void *is_refused)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

    *(bool *)is_refused =
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                &(struct sock_fprog){1, &allow}) < 0 &&
        errno == EBUSY;
    return 0;
}

/* A process's filters can have one listener among them. Only trying tells, so a child tries. */
static bool listener_is_taken(void)
{
    alignas(16) char stack[16 * 1024];
    bool is_refused = false;

    if (prctl(PR_GET_SECCOMP) == SECCOMP_MODE_DISABLED)
        return false;
    pid_t child = clone(try_listener, stack + sizeof(stack), CLONE_VM | CLONE_VFORK, &is_refused);
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, __WALL));
    return is_refused;
}

const char *guard_obstacle(void)
{
    AUTO_CLOSE int self = pidfd_open(getpid(), 0);
    AUTO_CLOSE int copy = self < 0 ? -1 : pidfd_getfd(self, self, 0);
    char scope = '0';

    /* A passing shortage must not cost the protection. Starting the guard will report it. */
    if (copy < 0 && errno != EMFILE && errno != ENFILE && errno != ENOMEM)
        return "pidfd_getfd is refused, as by a container's seccomp profile";
    AUTO_CLOSE int yama = open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC);
    if (yama >= 0 && read(yama, &scope, 1) == 1 && scope == '3')
        return "kernel.yama.ptrace_scope is 3";
    if (!knows_flags())
        return "the kernel is older than Linux 5.19";
    return listener_is_taken() ? "the container has a seccomp supervisor of its own" : NULL;
}
