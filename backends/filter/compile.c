/* Runs at build time and prints the seccomp programs as C, so that no command waits for them. */
#include "lib/base/arena.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

static const char *const refused_calls[] = {
    /* Its operations bypass this filter. */
    "io_uring_setup",
    "io_uring_enter",
    "io_uring_register",
    /* The caller's keyrings are inherited, and hold credentials. */
    "add_key",
    "keyctl",
    "request_key",
    /* These would change the view of the files, or leave it. */
    "mount",
    "umount2",
    "pivot_root",
    "chroot",
    "setns",
    "open_tree",
    "move_mount",
    "fsopen",
    "fsconfig",
    "fsmount",
    "fspick",
    "mount_setattr",
    "open_by_handle_at",
    /* The usual tools for attacking the kernel, which ordinary work does without. */
    "bpf",
    "userfaultfd",
    "syslog",
    "init_module",
    "finit_module",
    "delete_module",
    "kexec_load",
    "kexec_file_load",
};

/* Linux 6.15 added this one of the mount calls, and Debian 12's libseccomp has no name for it. */
enum {
    OPEN_TREE_ATTR = 467
};

/* Each types into a terminal, for whoever reads it next. */
static const unsigned long refused_requests[] = {TIOCSTI, TIOCLINUX};

static void must(int result)
{
    if (result < 0) {
        errno = -result;
        perror("libseccomp");
        exit(1);
    }
}

#define REFUSE(filter, error, call, count, ...) \
    must(seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), call, count, ##__VA_ARGS__))

/* The kernel reads an int, so a rule that refuses one value must not look at the upper bits. */
#define INT_IS(index, value) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, 0xffffffff, (scmp_datum_t)(value))

/* A network namespace does not contain every family: vsock, for one, reaches the hypervisor. */
static void refuse_families(scmp_filter_ctx filter, int call)
{
    REFUSE(filter, EAFNOSUPPORT, call, 1, SCMP_A0(SCMP_CMP_GT, AF_NETLINK));
    for (int family = 0; family < AF_NETLINK; family++)
        if (family != AF_UNIX && family != AF_INET && family != AF_INET6)
            REFUSE(filter, EAFNOSUPPORT, call, 1, SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)family));
    REFUSE(filter, EPROTONOSUPPORT, call, 2, SCMP_A0(SCMP_CMP_EQ, AF_NETLINK),
           SCMP_A2(SCMP_CMP_NE, NETLINK_ROUTE));
}

/* A stream goes only where it is connected, but a datagram socket can send to any path. */
static void refuse_unix_datagrams(scmp_filter_ctx filter, int call)
{
    const scmp_datum_t type_mask = 0xf;

    for (scmp_datum_t type = 0; type <= type_mask; type++)
        if (type != SOCK_STREAM && type != SOCK_SEQPACKET)
            REFUSE(filter, EPERM, call, 2, SCMP_A0(SCMP_CMP_EQ, AF_UNIX),
                   SCMP_A1(SCMP_CMP_MASKED_EQ, type_mask, type));
}

enum unix_sockets {
    UNIX_FREE,
    UNIX_SUPERVISED, /* see backends/sockets.h */
    UNIX_PAIRS_ONLY,
};

static void restrict_unix_sockets(scmp_filter_ctx filter, enum unix_sockets how)
{
    if (how != UNIX_FREE)
        refuse_unix_datagrams(filter, SCMP_SYS(socketpair));
    if (how == UNIX_PAIRS_ONLY)
        REFUSE(filter, EPERM, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_EQ, AF_UNIX));
    if (how == UNIX_SUPERVISED) {
        refuse_unix_datagrams(filter, SCMP_SYS(socket));
        must(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(connect), 0));
        must(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(listen), 0));
        /* The kernel refuses a second listener only while ours is open, and asks the newest. */
        REFUSE(filter, EBUSY, SCMP_SYS(seccomp), 1,
               SCMP_A1(SCMP_CMP_MASKED_EQ, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                       SECCOMP_FILTER_FLAG_NEW_LISTENER));
    }
}

static void refuse_user_namespaces(scmp_filter_ctx filter)
{
    const struct scmp_arg_cmp asked = SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER);

    REFUSE(filter, EPERM, SCMP_SYS(unshare), 1, asked);
    REFUSE(filter, EPERM, SCMP_SYS(clone), 1, asked);
    /* Its flags are in memory, where a filter cannot look. On ENOSYS, callers use clone. */
    REFUSE(filter, ENOSYS, SCMP_SYS(clone3), 0);
}

static void print_program(const char *name, enum unix_sockets unix_sockets)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    FILE *compiled = tmpfile();
    struct sock_filter line;

    must(filter && compiled ? 0 : -ENOMEM);
    /* Another ABI, such as i386 or x32, numbers its calls differently. */
    must(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)));
    /* A search tree: the kernel runs the program for every call number when it installs it. */
    must(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2));
    for (size_t i = 0; i < COUNT_OF(refused_calls); i++)
        REFUSE(filter, EPERM, seccomp_syscall_resolve_name(refused_calls[i]), 0);
    REFUSE(filter, EPERM, OPEN_TREE_ATTR, 0);
    for (size_t i = 0; i < COUNT_OF(refused_requests); i++)
        REFUSE(filter, EPERM, SCMP_SYS(ioctl), 1, INT_IS(1, refused_requests[i]));
    /*
     * The kernel asks only for equal ids, and a starved keeper could not mend or clean up. Any id
     * may be that of one of its threads.
     */
    REFUSE(filter, EPERM, SCMP_SYS(prlimit64), 2, SCMP_A0(SCMP_CMP_NE, 0), SCMP_A2(SCMP_CMP_NE, 0));
    refuse_user_namespaces(filter);
    refuse_families(filter, SCMP_SYS(socket));
    refuse_families(filter, SCMP_SYS(socketpair));
    restrict_unix_sockets(filter, unix_sockets);

    must(seccomp_export_bpf(filter, fileno(compiled)));
    rewind(compiled);
    printf("static const struct sock_filter %s[] = {\n", name);
    while (fread(&line, sizeof(line), 1, compiled) == 1)
        printf("    {0x%02x, %u, %u, 0x%08x},\n", line.code, line.jt, line.jf, line.k);
    printf("};\n");
    fclose(compiled);
    seccomp_release(filter);
}

int main(void)
{
    /* Or libseccomp would go by the kernel of the machine that builds. */
    must(seccomp_api_set(6));
    print_program("with_unix", UNIX_FREE);
    print_program("supervised", UNIX_SUPERVISED);
    print_program("without_unix", UNIX_PAIRS_ONLY);
    return fflush(stdout) != 0;
}
