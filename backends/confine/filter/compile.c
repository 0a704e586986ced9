/* Runs at build time and prints the seccomp programs as C, so that no command waits for them. */
#include "backends/confine/filter/filter.h"
#include "lib/base/arena.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/fsverity.h>
#include <linux/netlink.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <sched.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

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

/* The calls that always go to the guard when it makes the changes to files. */
static const char *const changing_calls[] = {
    "openat2",   "creat",       "truncate",     "mkdir",        "mkdirat", "mknod",    "mknodat",
    "symlink",   "symlinkat",   "link",         "linkat",       "unlink",  "unlinkat", "rmdir",
    "rename",    "renameat",    "renameat2",    "chmod",        "fchmod",  "fchmodat", "chown",
    "lchown",    "fchown",      "fchownat",     "utime",        "utimes",  "setxattr", "lsetxattr",
    "fsetxattr", "removexattr", "lremovexattr", "fremovexattr",
};

/* These change a file that is only open for reading, in ways that the guard does not judge. */
static const unsigned long unjudged_requests[] = {
    /* They make or remove a folder, and Landlock is not asked. */
    BTRFS_IOC_SUBVOL_CREATE,
    BTRFS_IOC_SUBVOL_CREATE_V2,
    BTRFS_IOC_SNAP_CREATE,
    BTRFS_IOC_SNAP_CREATE_V2,
    BTRFS_IOC_SNAP_DESTROY,
    BTRFS_IOC_SNAP_DESTROY_V2,
    _IOW(0xbc, 16, char[32]), /* bcachefs's SUBVOLUME_CREATE */
    _IOW(0xbc, 17, char[32]), /* and SUBVOLUME_DESTROY */
    /* They leave a file or folder unwritable for its owner. */
    BTRFS_IOC_SUBVOL_SETFLAGS,
    FS_IOC_ENABLE_VERITY,
    FS_IOC_SET_ENCRYPTION_POLICY,
};

enum {
    /* These are newer than Debian 12's headers. */
    PEER_PIDFD = 77,       /* SO_PEERPIDFD */
    SET_DELEGATION = 1040, /* F_SETDELEG */
};

static const unsigned long refused_requests[] = {
    /* Each types into a terminal, for whoever reads it next. */
    TIOCSTI,
    TIOCLINUX,
    /* Each has the kernel load a module for any user: a line discipline, bridges or VLANs. */
    TIOCSETD,
    SIOCGIFBR,
    SIOCSIFBR,
    SIOCBRADDBR,
    SIOCBRDELBR,
    SIOCGIFVLAN,
    SIOCSIFVLAN,
};

/* A network namespace does not contain every family: vsock, for one, reaches the hypervisor. */
static const unsigned families[] = {AF_UNIX, AF_INET, AF_INET6, AF_NETLINK};

/*
 * SCTP, DCCP, SMC, MPTCP, L2TP and the like are large, seldom used parts of the kernel, most of
 * which it loads for whoever asks. 0 is each type's default.
 */
static const unsigned protocols[] = {0, IPPROTO_TCP, IPPROTO_UDP, IPPROTO_ICMP, IPPROTO_ICMPV6};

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

#define TYPE_MASK 0xf /* the rest of a socket's type is flags */
#define TYPE_IS(type) SCMP_A1(SCMP_CMP_MASKED_EQ, TYPE_MASK, (scmp_datum_t)(type))

static void print_line(struct sock_filter line)
{
    printf("    {0x%02x, %u, %u, 0x%08x},\n", line.code, line.jt, line.jf, line.k);
}

#define STEP(code, value) ((struct sock_filter)BPF_STMT(code, (uint32_t)(value)))
#define LOAD(offset) STEP(BPF_LD | BPF_W | BPF_ABS, offset)
#define LOW_HALF (BYTE_ORDER == LITTLE_ENDIAN ? 0 : sizeof(uint32_t)) /* of an argument */
#define SKIP(value, if_equal, if_not)                                                    \
    ((struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, (uint8_t)(if_equal), \
                                  (uint8_t)(if_not)))

/*
 * Refuses the call unless an int argument has one of these values. libseccomp has no such rule, so
 * the lines go ahead of its program, into which all other calls fall through.
 */
static void print_allow_list(unsigned call, size_t index, const unsigned *values, size_t count,
                             unsigned error)
{
    print_line(LOAD(offsetof(struct seccomp_data, nr)));
    print_line(SKIP(call, 0, count + 2));
    print_line(LOAD(offsetof(struct seccomp_data, args) + index * sizeof(uint64_t) + LOW_HALF));
    for (size_t i = 0; i < count; i++)
        print_line(SKIP(values[i], count - i, 0));
    print_line(STEP(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error));
}

/*
 * Lets a call go by whose sixth argument is pass_value(). libseccomp would branch on each half
 * in turn, and a command that times its calls could then guess 32 bits at a time, in minutes.
 */
static void print_pass(unsigned call)
{
    const size_t pass = offsetof(struct seccomp_data, args[5]);
    const struct sock_filter lines[] = {
        LOAD(offsetof(struct seccomp_data, nr)),
        SKIP(call, 0, 10),
        LOAD(offsetof(struct seccomp_data, arch)),
        SKIP(seccomp_arch_native(), 0, 8),
        LOAD(pass + LOW_HALF),
        STEP(BPF_ALU | BPF_XOR | BPF_K, FILTER_BLANK_PASS),
        STEP(BPF_MISC | BPF_TAX, 0),
        LOAD(pass + sizeof(uint32_t) - LOW_HALF),
        STEP(BPF_ALU | BPF_XOR | BPF_K, FILTER_BLANK_PASS >> 32),
        STEP(BPF_ALU | BPF_OR | BPF_X, 0),
        SKIP(0, 0, 1),
        STEP(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    for (size_t i = 0; i < COUNT_OF(lines); i++)
        print_line(lines[i]);
}

/*
 * No other id exists in the sandbox's user namespace, so the kernel would say EINVAL. Programs that
 * try for another expect EPERM, as outside.
 */
static void print_own_ids(void)
{
    static const struct {
        unsigned user_call;
        unsigned group_call;
    } by_count[] = {
        {SYS_setuid, SYS_setgid}, {SYS_setreuid, SYS_setregid}, {SYS_setresuid, SYS_setresgid}};
    const unsigned users[] = {FILTER_BLANK_USER, (uid_t)-1};
    const unsigned groups[] = {FILTER_BLANK_GROUP, (gid_t)-1};

    for (size_t i = 0; i < COUNT_OF(by_count); i++)
        for (size_t argument = 0; argument <= i; argument++) {
            print_allow_list(by_count[i].user_call, argument, users, COUNT_OF(users), EPERM);
            print_allow_list(by_count[i].group_call, argument, groups, COUNT_OF(groups), EPERM);
        }
}

/* What the two lists leave. The errors are those of a kernel that lacks what was asked for. */
static void refuse_other_sockets(scmp_filter_ctx filter)
{
    const int call = SCMP_SYS(socket);

    /* With no upper bits, later rules can compare the whole argument. */
    REFUSE(filter, EAFNOSUPPORT, call, 1, SCMP_A0(SCMP_CMP_GT, AF_NETLINK));
    REFUSE(filter, EPROTONOSUPPORT, call, 2, SCMP_A0(SCMP_CMP_EQ, AF_NETLINK),
           SCMP_A2(SCMP_CMP_NE, NETLINK_ROUTE));
    /* By type alone, SOCK_SEQPACKET is SCTP. Below 4 are only stream, datagram and raw. */
    for (scmp_datum_t bit = 4; bit < TYPE_MASK; bit *= 2)
        REFUSE(filter, ESOCKTNOSUPPORT, call, 2, SCMP_A0(SCMP_CMP_NE, AF_UNIX),
               SCMP_A1(SCMP_CMP_MASKED_EQ, bit, bit));
    /* The kernel makes both sockets, and loads their module, before it finds that none can pair. */
    REFUSE(filter, EOPNOTSUPP, SCMP_SYS(socketpair), 1, SCMP_A0(SCMP_CMP_NE, AF_UNIX));
}

/* Each puts another protocol on a TCP or UDP socket: TLS, SMC, ESP, L2TP or GTP. */
static void refuse_layers(scmp_filter_ctx filter)
{
    REFUSE(filter, ENOENT, SCMP_SYS(setsockopt), 2, INT_IS(1, SOL_TCP), INT_IS(2, TCP_ULP));
    REFUSE(filter, ENOPROTOOPT, SCMP_SYS(setsockopt), 2, INT_IS(1, SOL_UDP), INT_IS(2, UDP_ENCAP));
}

/*
 * Profilers may measure the sandbox's processes, as far as kernel.perf_event_paranoid allows. A lax
 * setting would also let them sample a whole processor or cgroup, and so the host's processes.
 */
static void refuse_wide_profiling(scmp_filter_ctx filter)
{
    REFUSE(filter, EACCES, SCMP_SYS(perf_event_open), 1, INT_IS(1, 0xffffffff));
    REFUSE(filter, EACCES, SCMP_SYS(perf_event_open), 1,
           SCMP_A4(SCMP_CMP_MASKED_EQ, PERF_FLAG_PID_CGROUP, PERF_FLAG_PID_CGROUP));
}

/* A stream goes only where it is connected, but a datagram socket can send to any path. */
static void allow_only_pairs(scmp_filter_ctx filter)
{
    REFUSE(filter, EPERM, SCMP_SYS(socket), 1, SCMP_A0(SCMP_CMP_EQ, AF_UNIX));
    for (int type = 0; type <= TYPE_MASK; type++)
        if (type != SOCK_STREAM && type != SOCK_SEQPACKET)
            REFUSE(filter, EPERM, SCMP_SYS(socketpair), 2, SCMP_A0(SCMP_CMP_EQ, AF_UNIX),
                   TYPE_IS(type));
}

#define GUARD(filter, call, count, ...) \
    must(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(call), count, ##__VA_ARGS__))

/* See shell/guard/sockets.h. A filter sees neither a socket's family nor what is in a msghdr. */
static void guard_sockets(scmp_filter_ctx filter)
{
    GUARD(filter, connect, 0);
    GUARD(filter, sendto, 1, SCMP_A4(SCMP_CMP_NE, 0));
    GUARD(filter, sendmsg, 0);
    GUARD(filter, sendmmsg, 0);
    GUARD(filter, getsockopt, 2, INT_IS(1, SOL_SOCKET), INT_IS(2, SO_PEERCRED));
    /* It would name the guard. Programs fall back to SO_PEERCRED, as before Linux 6.5. */
    REFUSE(filter, ENOPROTOOPT, SCMP_SYS(getsockopt), 2, INT_IS(1, SOL_SOCKET),
           INT_IS(2, PEER_PIDFD));
    /* The guard sends from a copy, which it frees at once. */
    REFUSE(filter, ENOPROTOOPT, SCMP_SYS(setsockopt), 2, INT_IS(1, SOL_SOCKET),
           INT_IS(2, SO_ZEROCOPY));
}

/* A call with none of these flags only reads. */
static void guard_opening(scmp_filter_ctx filter, int call, unsigned flags_index)
{
    const scmp_datum_t flags[] = {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC};

    for (size_t i = 0; i < COUNT_OF(flags); i++)
        must(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, call, 1,
                              SCMP_CMP(flags_index, SCMP_CMP_MASKED_EQ, flags[i], flags[i])));
}

/* See shell/guard/files.h. libseccomp passes over a call that this architecture lacks. */
static void guard_files(scmp_filter_ctx filter)
{
    for (size_t i = 0; i < COUNT_OF(changing_calls); i++)
        must(seccomp_rule_add(filter, SCMP_ACT_NOTIFY,
                              seccomp_syscall_resolve_name(changing_calls[i]), 0));
    must(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, CALL_FCHMODAT2, 0));
    guard_opening(filter, SCMP_SYS(open), 1);
    guard_opening(filter, SCMP_SYS(openat), 2);
    GUARD(filter, utimensat, 0);
    GUARD(filter, futimesat, 0);
    GUARD(filter, ioctl, 1, INT_IS(1, FS_IOC_SETFLAGS));
    GUARD(filter, ioctl, 1, INT_IS(1, FS_IOC_FSSETXATTR));
    for (size_t i = 0; i < COUNT_OF(unjudged_requests); i++)
        REFUSE(filter, EOPNOTSUPP, SCMP_SYS(ioctl), 1, INT_IS(1, unjudged_requests[i]));
    /* See files_await_handovers. */
    GUARD(filter, flock, 1, SCMP_A1(SCMP_CMP_MASKED_EQ, LOCK_UN, 0));
    GUARD(filter, fcntl, 1, INT_IS(1, F_OFD_SETLK));
    GUARD(filter, fcntl, 1, INT_IS(1, F_OFD_SETLKW));
    GUARD(filter, fcntl, 1, INT_IS(1, F_SETLEASE));
    /* Its holder could keep the guard waiting in a rename, and so hold up every other change. */
    REFUSE(filter, EINVAL, SCMP_SYS(fcntl), 1, INT_IS(1, SET_DELEGATION));
    /* Programs fall back to the older calls. */
    REFUSE(filter, ENOSYS, CALL_SETXATTRAT, 0);
    REFUSE(filter, ENOSYS, CALL_REMOVEXATTRAT, 0);
    REFUSE(filter, ENOSYS, CALL_FILE_SETATTR, 0);
    /* See shell/guard/nested.h. */
    GUARD(filter, landlock_restrict_self, 0);
    GUARD(filter, setrlimit, 1, INT_IS(0, RLIMIT_LOCKS));
    GUARD(filter, prlimit64, 3, SCMP_A0(SCMP_CMP_EQ, 0), INT_IS(1, RLIMIT_LOCKS),
          SCMP_A2(SCMP_CMP_NE, 0));
}

/* For a filter that has a listener. */
static void guard_either(scmp_filter_ctx filter)
{
    /* It makes a file, which the guard must know for a socket of the sandbox's own. */
    GUARD(filter, bind, 0);
    /* See shell/guard/programs.h. */
    GUARD(filter, execve, 0);
    GUARD(filter, execveat, 0);
    /* The kernel refuses a second listener only while ours is open, and asks the newest. */
    REFUSE(filter, EBUSY, SCMP_SYS(seccomp), 1,
           SCMP_A1(SCMP_CMP_MASKED_EQ, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                   SECCOMP_FILTER_FLAG_NEW_LISTENER));
}

static void refuse_user_namespaces(scmp_filter_ctx filter)
{
    const struct scmp_arg_cmp asked = SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER);

    REFUSE(filter, EPERM, SCMP_SYS(unshare), 1, asked);
    REFUSE(filter, EPERM, SCMP_SYS(clone), 1, asked);
    /* Its flags are in memory, where a filter cannot look. On ENOSYS, callers use clone. */
    REFUSE(filter, ENOSYS, SCMP_SYS(clone3), 0);
}

/* What commands and the guard are both refused. */
static scmp_filter_ctx begin_program(const char *name)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

    must(filter ? 0 : -ENOMEM);
    /* Another ABI, such as i386 or x32, numbers its calls differently. */
    must(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)));
    /* A search tree: the kernel runs the program for every call number when it installs it. */
    must(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2));
    for (size_t i = 0; i < COUNT_OF(refused_calls); i++)
        REFUSE(filter, EPERM, seccomp_syscall_resolve_name(refused_calls[i]), 0);
    REFUSE(filter, EPERM, CALL_OPEN_TREE_ATTR, 0);
    refuse_user_namespaces(filter);
    printf("static const struct sock_filter %s[] = {\n", name);
    return filter;
}

static void end_program(scmp_filter_ctx filter)
{
    FILE *compiled = tmpfile();
    struct sock_filter line;

    must(compiled ? seccomp_export_bpf(filter, fileno(compiled)) : -ENOMEM);
    rewind(compiled);
    while (fread(&line, sizeof(line), 1, compiled) == 1)
        print_line(line);
    printf("};\n");
    fclose(compiled);
    seccomp_release(filter);
}

static void print_for_guard(void)
{
    scmp_filter_ctx filter = begin_program("for_guard");

    REFUSE(filter, EPERM, SCMP_SYS(execve), 0);
    REFUSE(filter, EPERM, SCMP_SYS(execveat), 0);
    end_program(filter);
}

static void print_program(const char *name, enum unix_sockets unix_sockets, bool files)
{
    scmp_filter_ctx filter = begin_program(name);

    for (size_t i = 0; i < COUNT_OF(refused_requests); i++)
        REFUSE(filter, EPERM, SCMP_SYS(ioctl), 1, INT_IS(1, refused_requests[i]));
    /*
     * The kernel asks only for equal ids, and a starved init could not mend or clean up. Any id
     * may be that of one of its threads.
     */
    REFUSE(filter, EPERM, SCMP_SYS(prlimit64), 2, SCMP_A0(SCMP_CMP_NE, 0), SCMP_A2(SCMP_CMP_NE, 0));
    refuse_wide_profiling(filter);
    refuse_other_sockets(filter);
    refuse_layers(filter);
    /* An address of this size is all but certain to be IPv4's. Landlock fences it if it is not. */
    if (unix_sockets == UNIX_FENCED)
        GUARD(filter, connect, 1, SCMP_A2(SCMP_CMP_NE, sizeof(struct sockaddr_in), 0));
    if (unix_sockets == UNIX_GUARDED)
        guard_sockets(filter);
    else if (unix_sockets == UNIX_PAIRS_ONLY)
        allow_only_pairs(filter);
    if (files)
        guard_files(filter);
    if (files || unix_sockets == UNIX_GUARDED)
        guard_either(filter);

    print_allow_list(SYS_socket, 0, families, COUNT_OF(families), EAFNOSUPPORT);
    print_allow_list(SYS_socket, 2, protocols, COUNT_OF(protocols), EPROTONOSUPPORT);
    print_own_ids();
    if (unix_sockets == UNIX_GUARDED)
        print_pass(SYS_sendmsg);
    if (files) {
        print_pass(SYS_openat2);
        print_pass(SYS_landlock_restrict_self);
    }
    end_program(filter);
}

int main(void)
{
    /* Or libseccomp would go by the kernel of the machine that builds. */
    must(seccomp_api_set(6));
    print_program("unguarded", UNIX_FREE, false);
    print_program("pairs_only", UNIX_PAIRS_ONLY, false);
    print_program("guarded_sockets", UNIX_GUARDED, false);
    print_program("guarded_files", UNIX_FREE, true);
    print_program("fenced", UNIX_FENCED, true);
    print_program("guarded_both", UNIX_GUARDED, true);
    print_for_guard();
    return fflush(stdout) != 0;
}
