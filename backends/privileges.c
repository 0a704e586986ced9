#include "backends/privileges.h"

#include "lib/base/arena.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "filters.inc"

bool privileges_heed_permissions(struct error *err)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

    if (geteuid() != 0)
        return true;
    if (syscall(SYS_capget, &header, sets) == 0) {
        sets[0].effective &= ~(1U << CAP_DAC_OVERRIDE | 1U << CAP_DAC_READ_SEARCH);
        if (syscall(SYS_capset, &header, sets) == 0)
            return true;
    }
    return error_set(err, "cannot lower root's privileges: %m; run sbxsh as another user");
}

bool privileges_clear(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

    return syscall(SYS_capset, &header, none) == 0;
}

bool privileges_drop(struct error *err)
{
    unsigned long capability = 0;

    /* The kernel ends this with EINVAL after its last capability. */
    while (prctl(PR_CAPBSET_DROP, capability) == 0)
        capability++;
    if (errno != EINVAL || capability <= CAP_BPF || !privileges_clear() ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_set(err, "cannot drop the command's privileges: %m; check what confines sbxsh "
                              "itself, such as AppArmor or a container's seccomp profile");
    return true;
}

bool privileges_filter_calls(bool unix_sockets, struct error *err)
{
    struct sock_fprog program = {COUNT_OF(without_unix), (struct sock_filter *)without_unix};

    if (unix_sockets)
        program = (struct sock_fprog){COUNT_OF(with_unix), (struct sock_filter *)with_unix};
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0 ||
           error_set(err, "cannot install the seccomp filter: %m; sbxsh needs a kernel with "
                          "CONFIG_SECCOMP_FILTER");
}

int privileges_supervise_calls(void)
{
    /* A call that a signal interrupted would be made a second time. */
    const unsigned flags =
        SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    struct sock_fprog program = {COUNT_OF(supervised), (struct sock_filter *)supervised};

    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}
