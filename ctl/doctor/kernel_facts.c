#include "ctl/doctor/kernel.h"

#include "backends/net/redirect.h"
#include "ctl/enroll/tool.h"
#include "lib/base/guard_support.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/proc.h"
#include "lib/plan/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <mntent.h>
#include <net/if.h>
#include <sched.h>
#include <spawn.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    NOBODY = 65534
};

static bool write_text(const char *path, const char *text)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);

    return fd >= 0 && io_write_all(fd, text, strlen(text));
}

static bool raise_loopback(void)
{
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    return ioctl(fd, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}) == 0;
}

static void use_namespaces(struct probe *probe, const char *uid_map)
{
    probe->reached = PROBE_USE;
    if (!write_text("/proc/self/uid_map", uid_map) ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return;
    probe->reached = PROBE_PROC;
    if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
        return;
    probe->reached = PROBE_DONE;
    probe->lacks_nat = !raise_loopback() || !redirect_install(PLAN_DIRECT_PORT);
}

static void make_namespaces(struct probe *probe)
{
    const long flags = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWNET;
    char uid_map[32];

    /* The limits in question spare root. A container may have no other user to become. */
    if (geteuid() == 0 && setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0)
        prctl(PR_SET_DUMPABLE, 1); /* or the map would stay root's */
    snprintf(uid_map, sizeof(uid_map), "%u %u 1", geteuid(), geteuid());
    probe->reached = PROBE_CREATE;
    pid_t child = (pid_t)syscall(SYS_clone, flags | SIGCHLD, NULL, NULL, NULL, NULL);
    if (child == 0)
        use_namespaces(probe, uid_map);
    if (child > 0)
        waitpid(child, NULL, 0);
    else
        probe->cause = errno;
}

static struct probe try_namespaces(void)
{
    struct probe *shared =
        mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (shared == MAP_FAILED)
        return (struct probe){.reached = PROBE_START, .cause = errno};
    pid_t child = fork();
    if (child == 0) {
        make_namespaces(shared);
        _exit(0);
    }
    if (child < 0)
        shared->cause = errno;
    else
        waitpid(child, NULL, 0);
    struct probe probe = *shared;
    munmap(shared, sizeof(*shared));
    return probe;
}

static bool starts_with(struct arena *arena, const char *path, const char *start)
{
    return !strncmp(proc_read(arena, AT_FDCWD, path), start, strlen(start));
}

static const char *find_zero_limit(struct arena *arena)
{
    static const char *const kinds[] = {"user", "mnt", "pid", "ipc", "net"};

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (starts_with(arena, arena_printf(arena, "/proc/sys/user/max_%s_namespaces", kinds[i]),
                        "0\n"))
            return arena_printf(arena, "user.max_%s_namespaces", kinds[i]);
    return NULL;
}

static const char *find_proc_cover(struct arena *arena)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    const char *cover = NULL;

    if (!mounts)
        return NULL;
    /* The kernel keeps these two folders empty for a mount. */
    for (const struct mntent *entry; !cover && (entry = getmntent(mounts));)
        if (!strncmp(entry->mnt_dir, "/proc/", strlen("/proc/")) &&
            !path_within(entry->mnt_dir, "/proc/sys/fs/binfmt_misc") &&
            !path_within(entry->mnt_dir, "/proc/fs/nfsd"))
            cover = arena_strdup(arena, entry->mnt_dir);
    endmntent(mounts);
    return cover;
}

/* Some of Ubuntu's kernels let only root read the sysctl, and its default is on. */
static bool apparmor_restricts(struct arena *arena)
{
    const char *path = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

    return access(path, F_OK) == 0 && !starts_with(arena, path, "0");
}

/*
 * Starts sbxsh, and asks the kernel which profile it has given that process. A loaded profile's
 * name would not tell, since it may be for a sbxsh in another folder.
 */
static bool has_apparmor_profile(struct arena *arena, const char *sbxsh)
{
    posix_spawn_file_actions_t actions;
    pid_t child;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    int failure = posix_spawn(&child, sbxsh, &actions, NULL,
                              (char *const *)WORDS(sbxsh, "--version"), (char *const[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        return false;
    /* A process keeps its label until it is reaped. */
    waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT);
    const char *label =
        proc_read(arena, AT_FDCWD, arena_printf(arena, "/proc/%d/attr/apparmor/current", child));
    waitpid(child, NULL, 0);
    return *label && strcmp(label, "unconfined\n") != 0;
}

struct kernel_facts kernel_gather(struct arena *arena, const char *sbxsh, bool ran_unprivileged)
{
    struct utsname system = {0};

    uname(&system);
    struct kernel_facts facts = {
        .release = arena_strdup(arena, system.release),
        .probe = try_namespaces(),
        .zero_limit = find_zero_limit(arena),
        .userns_clone_off = starts_with(arena, "/proc/sys/kernel/unprivileged_userns_clone", "0"),
        .apparmor_restricts = apparmor_restricts(arena),
        .sbxsh = sbxsh,
        .guard_obstacle = guard_obstacle(),
        .filtered = prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER,
        .container = access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0 ||
                     (access("/run/systemd/container", F_OK) == 0 &&
                      !starts_with(arena, "/run/systemd/container", "wsl")),
        .proc_cover = find_proc_cover(arena),
        .wsl_folder = access("/run/WSL", F_OK) == 0,
        .wsl_interop = starts_with(arena, "/proc/sys/fs/binfmt_misc/WSLInterop", "enabled") ||
                       starts_with(arena, "/proc/sys/fs/binfmt_misc/WSLInterop-late", "enabled"),
    };
    facts.sbxsh_exempt =
        ran_unprivileged || (facts.apparmor_restricts && has_apparmor_profile(arena, sbxsh));
    /* A kernel that takes filters gets as far as looking for this one. */
    facts.seccomp_filters =
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) < 0 && errno == EFAULT;
    facts.landlock_abi =
        syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (facts.landlock_abi < 0)
        facts.landlock_abi = -errno;
    return facts;
}
