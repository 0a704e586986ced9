#include "backends/confine/privileges.h"

#include "lib/base/arena.h"
#include "lib/wire/message.h"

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

/* Both are masks of the first 32 capabilities. */
static bool keep_only(uint32_t effective, uint32_t permitted)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{effective, permitted, 0}};

    return syscall(SYS_capset, &header, sets) == 0;
}

bool privileges_for_guard(bool over_network)
{
    const uint32_t always = 1U << CAP_SYS_PTRACE | 1U << CAP_SYS_ADMIN;
    const uint32_t all = always | 1U << CAP_NET_ADMIN;

    return keep_only(over_network ? all : always, all);
}

bool privileges_drop(struct error *err)
{
    unsigned long capability = 0;

    /* The kernel ends this with EINVAL after its last capability. */
    while (prctl(PR_CAPBSET_DROP, capability) == 0)
        capability++;
    if (errno != EINVAL || capability <= CAP_BPF || !keep_only(0, 0) ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_set(err, "cannot drop the command's privileges: %m; check what confines sbxsh "
                              "itself, such as AppArmor or a container's seccomp profile");
    return true;
}

static int install(const struct sock_filter *lines, unsigned short count, unsigned flags)
{
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags,
                        &(struct sock_fprog){count, (struct sock_filter *)lines});
}

static int install_guarded(void)
{
    struct sock_filter lines[COUNT_OF(guarded)];

    for (size_t i = 0; i < COUNT_OF(guarded); i++) {
        lines[i] = guarded[i];
        if (lines[i].k == (uint32_t)FILTER_BLANK_PASS)
            lines[i].k = (uint32_t)message_pass();
        else if (lines[i].k == FILTER_BLANK_PASS >> 32)
            lines[i].k = (uint32_t)(message_pass() >> 32);
    }
    /* Without the second flag, a call that a signal interrupted would be made a second time. */
    return install(lines, COUNT_OF(lines),
                   SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);
}

bool privileges_filter_calls(enum unix_sockets how, int *listener, struct error *err)
{
    *listener = how == UNIX_GUARDED ? install_guarded() : -1;
    return *listener >= 0 ||
           (how == UNIX_FREE ? install(with_unix, COUNT_OF(with_unix), 0)
                             : install(pairs_only, COUNT_OF(pairs_only), 0)) == 0 ||
           error_set(err, "cannot install the seccomp filter: %m; sbxsh needs a kernel with "
                          "CONFIG_SECCOMP_FILTER");
}
