#include "backends/confine/privileges.h"

#include "lib/base/arena.h"
#include "lib/base/pass.h"

#include <errno.h>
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

/* With no inheritable capability, the kernel also empties the ambient set. */
static bool keep_only(uint64_t effective, uint64_t permitted)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {
        {(uint32_t)effective, (uint32_t)permitted, 0},
        {(uint32_t)(effective >> 32), (uint32_t)(permitted >> 32), 0}};

    return syscall(SYS_capset, &header, sets) == 0;
}

bool privileges_use(uint32_t effective)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

    return syscall(SYS_capget, &header, sets) == 0 && keep_only(effective, sets[0].permitted);
}

bool privileges_drop(uint64_t kept, struct error *err)
{
    unsigned long capability = 0;

    /* The kernel ends this with EINVAL after its last capability. */
    while (prctl(PR_CAPBSET_DROP, capability) == 0)
        capability++;
    if (errno != EINVAL || capability <= CAP_BPF || !keep_only(kept, kept) ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_set(err, "cannot drop the command's privileges: %m; check what confines sbxsh "
                              "itself, such as AppArmor or a container's seccomp profile");
    return true;
}

bool privileges_drop_rest(void)
{
    return keep_only(0, 0);
}

/* Installs a program with its blanks filled in. Returns what the system call does. */
static int install(const struct sock_filter *program, size_t count, unsigned flags)
{
    struct sock_filter lines[COUNT_OF(guarded_both)]; /* the longest */
    const uid_t user = getuid();
    const gid_t group = getgid();

    for (size_t i = 0; i < count; i++) {
        lines[i] = program[i];
        if (lines[i].k == (uint32_t)FILTER_BLANK_PASS)
            lines[i].k = (uint32_t)pass_value();
        else if (lines[i].k == FILTER_BLANK_PASS >> 32)
            lines[i].k = (uint32_t)(pass_value() >> 32);
        else if (lines[i].k == FILTER_BLANK_USER)
            lines[i].k = user;
        else if (lines[i].k == FILTER_BLANK_GROUP)
            lines[i].k = group;
    }
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags,
                        &(struct sock_fprog){(unsigned short)count, lines});
}

/* Without the second flag, a call that a signal interrupted would be made a second time. */
#define LISTENING (SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
/* From Linux 7.4: a call that a signal takes back before the guard has it is always restarted. */
#define RESTART_BEFORE_RECV (1U << 6)

static int install_listening(const struct sock_filter *program, size_t count)
{
    int listener = install(program, count, LISTENING | RESTART_BEFORE_RECV);

    return listener < 0 && errno == EINVAL ? install(program, count, LISTENING) : listener;
}

#define INSTALL(program) install(program, COUNT_OF(program), 0)
#define LISTEN(program) install_listening(program, COUNT_OF(program))

bool privileges_for_guard(uint32_t permitted)
{
    return keep_only(0, permitted) && prctl(PR_SET_DUMPABLE, 0) == 0 &&
           prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && INSTALL(for_guard) == 0;
}

bool privileges_filter_calls(struct filter_choice choice, int *listener, struct error *err)
{
    int result;

    *listener = -1;
    if (choice.unix_sockets == UNIX_PAIRS_ONLY)
        result = INSTALL(pairs_only);
    else if (choice.unix_sockets == UNIX_GUARDED)
        result = *listener = choice.files ? LISTEN(guarded_both) : LISTEN(guarded_sockets);
    else if (choice.unix_sockets == UNIX_FENCED)
        result = *listener = LISTEN(fenced);
    else if (choice.files)
        result = *listener = LISTEN(guarded_files);
    else
        result = INSTALL(unguarded);
    return result >= 0 || error_set(err, "cannot install the seccomp filter: %m; sbxsh needs a "
                                         "kernel with CONFIG_SECCOMP_FILTER");
}
