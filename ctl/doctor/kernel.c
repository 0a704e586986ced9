#include "ctl/doctor/kernel.h"

#include "lib/base/landlock_abi.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#define NEWER_KERNEL "run Linux 5.19 or later"
#define WITHOUT_GUARD                                                                          \
    "; only those protected names that exist are kept from change, by read-only mounts, so a " \
    "command can make a hook, a setting or a repository that is later obeyed outside; "        \
    "programs are not logged, and rules on commands see only the text of a call"
#define WITHOUT_LANDLOCK                                                                           \
    "; the mounts and seccomp hold alone, so commands can write to the account's named pipes and " \
    "read files passed to them for writing, and the proxy can read what its user can"
#define KEEP ", and keep the setting in /etc/sysctl.d"

/* WSL 1 reports "4.4.0-19041-Microsoft", and WSL 2 "5.15.153.1-microsoft-standard-WSL2". */
static bool is_wsl1(const struct kernel_facts *facts)
{
    return strstr(facts->release, "-Microsoft") != NULL;
}

static bool is_wsl2(const struct kernel_facts *facts)
{
    return strstr(facts->release, "microsoft-standard") || facts->wsl_folder;
}

static void judge_wsl2(struct report *report, const struct kernel_facts *facts)
{
    if (facts->wsl_interop)
        report_warn(report,
                    "set enabled = false under [interop] in /etc/wsl.conf, then wsl --shutdown",
                    "WSL 2 can start Windows programs, which no sandbox here binds; only the "
                    "refusal of the host's Unix sockets keeps commands from doing so");
    report_warn(report,
                "add /mnt/c/Users to filesystem.denyRead, or set enabled = false under [automount] "
                "in /etc/wsl.conf",
                "on WSL 2, credentials on Windows drives are not on the built-in list of hidden "
                "files");
}

/*
 * The shipped profile covers the two usual prefixes. Any other sbxsh gets a profile that is named
 * after its path, since a second one named "sbxsh" would replace the first.
 */
static const char *apparmor_remedy(struct arena *arena, const char *sbxsh)
{
    if (!strcmp(sbxsh, "/usr/bin/sbxsh") || !strcmp(sbxsh, "/usr/local/bin/sbxsh"))
        return arena_printf(arena,
                            "ln -sf %.*s/share/sbxsh/apparmor /etc/apparmor.d/sbxsh && "
                            "apparmor_parser -r /etc/apparmor.d/sbxsh",
                            (int)(strlen(sbxsh) - strlen("/bin/sbxsh")), sbxsh);

    char *name = arena_strdup(arena, sbxsh + 1);
    for (char *next = name; *next; next++)
        if (!isalnum((unsigned char)*next) && *next != '-')
            *next = *next == '/' ? '.' : '_';
    /* AppArmor reads the path as a pattern. */
    char *pattern = arena_alloc(arena, 2 * strlen(sbxsh) + 1);
    char *end = pattern;
    for (const char *next = sbxsh; *next; *end++ = *next++)
        if (strchr("\\\"*?[]{}", *next))
            *end++ = '\\';
    *end = '\0';
    return arena_printf(arena,
                        "put the line `abi <abi/4.0>, profile %s \"%s\" flags=(unconfined) "
                        "{ userns, }` in /etc/apparmor.d/%s, then apparmor_parser -r "
                        "/etc/apparmor.d/%s",
                        name, pattern, name, name);
}

static void judge_apparmor(struct report *report, const struct kernel_facts *facts)
{
    if (facts->sbxsh_exempt)
        report_ok(report, "AppArmor limits user namespaces, and lets sbxsh have them");
    else
        report_problem(report, apparmor_remedy(report->arena, facts->sbxsh),
                       "AppArmor keeps user namespaces from programs that have no profile "
                       "(kernel.apparmor_restrict_unprivileged_userns = 1)");
}

static void judge_proc(struct report *report, const struct kernel_facts *facts)
{
    const char *remedy = "start the container with /proc unmasked (Docker: --security-opt "
                         "systempaths=unconfined; Podman: --security-opt unmask=ALL)";

    if (!facts->container && facts->proc_cover)
        remedy = "remove the mounts below /proc; in a systemd unit, drop ProtectKernelTunables, "
                 "ProtectKernelLogs and ProcSubset";
    const char *cause = facts->proc_cover
                            ? arena_printf(report->arena, "%s is covered", facts->proc_cover)
                            : strerror(facts->probe.cause);
    if (facts->sbxsh_ran)
        report_warn(report, remedy,
                    "cannot mount a new /proc: %s; sandboxes show the host's, with outside "
                    "processes and their command lines, by enableWeakerNestedSandbox",
                    cause);
    else
        report_problem(report,
                       arena_printf(report->arena, "%s; or set enableWeakerNestedSandbox", remedy),
                       "cannot mount a new /proc: %s", cause);
}

static const char *namespace_remedy(const struct kernel_facts *facts)
{
    if (facts->probe.cause == ENOSPC)
        return "raise the sysctl user.max_user_namespaces and its siblings, here and on any host "
               "around this one";
    if (facts->probe.cause == EINVAL || facts->probe.cause == ENOSYS)
        return NEWER_KERNEL ", built with CONFIG_USER_NS";
    if (facts->container)
        return "start the container with profiles that allow user namespaces and mounts (Docker: "
               "--security-opt seccomp=unconfined --security-opt apparmor=unconfined)";
    if (facts->filtered)
        return "lift the seccomp filter around this process, such as a systemd unit's "
               "RestrictNamespaces, or another sandbox";
    return "leave any chroot, and look for a denial by SELinux or AppArmor in the kernel's log";
}

static void judge_namespaces(struct report *report, const struct kernel_facts *facts)
{
    const struct probe *probe = &facts->probe;
    bool refused = probe->cause == EPERM || probe->cause == EACCES;

    if (probe->reached == PROBE_DONE)
        report_ok(report, "an unprivileged user can make namespaces, and mount in them");
    else if (probe->reached == PROBE_START)
        report_problem(report, "check the limits on processes and memory",
                       "cannot start a process to try namespaces: %s", strerror(probe->cause));
    else if (probe->reached == PROBE_PROC)
        judge_proc(report, facts);
    else if (facts->zero_limit)
        report_problem(report,
                       arena_printf(report->arena, "sysctl -w %s=16384" KEEP, facts->zero_limit),
                       "namespaces are switched off: %s is 0", facts->zero_limit);
    else if (refused && facts->userns_clone_off)
        report_problem(report, "sysctl -w kernel.unprivileged_userns_clone=1" KEEP,
                       "user namespaces are for root alone: kernel.unprivileged_userns_clone is 0");
    /* AppArmor lets the namespace be made, and withholds the capabilities in it. */
    else if (refused && facts->apparmor_restricts &&
             !(facts->container && facts->filtered && probe->reached == PROBE_CREATE))
        judge_apparmor(report, facts);
    else
        report_problem(
            report, namespace_remedy(facts), "an unprivileged user cannot %s user namespaces: %s",
            probe->reached == PROBE_CREATE ? "make" : "mount in", strerror(probe->cause));
}

static void judge_landlock(struct report *report, const struct kernel_facts *facts)
{
    const char *update = is_wsl2(facts) ? "wsl --update" : NEWER_KERNEL;
    long abi = facts->landlock_abi;

    if (abi == -EOPNOTSUPP)
        report_warn(report,
                    "add landlock to the boot parameter lsm=, keeping the modules that "
                    "/sys/kernel/security/lsm lists",
                    "Landlock is switched off" WITHOUT_LANDLOCK);
    else if (abi < 0)
        report_warn(report,
                    arena_printf(report->arena, "%s, for CONFIG_SECURITY_LANDLOCK%s", update,
                                 facts->filtered ? "; allow the landlock_* calls in the seccomp "
                                                   "profile around this process"
                                                 : ""),
                    "Landlock is not available: %s" WITHOUT_LANDLOCK, strerror((int)-abi));
    else if (abi < ABI_REFER)
        report_warn(report, update,
                    "Landlock ABI %ld would forbid moving files between folders, so commands do "
                    "without it; they can write to the account's named pipes and read files passed "
                    "to them for writing",
                    abi);
    else
        report_ok(report, "Landlock ABI %ld%s", abi,
                  abi < ABI_SOCKETS ? "; below ABI 9, connect, sendto and sendmsg go through the "
                                      "sandbox's guard, and are slower"
                                    : "");
    if (abi >= ABI_REFER && abi < ABI_SCOPES)
        report_warn(report, "run Linux 6.12 or later",
                    "Landlock ABI %ld does not fence signals and abstract sockets: only the "
                    "namespaces do",
                    abi);
}

/* Without Landlock, commands could write without asking the guard. */
static void judge_guard(struct report *report, const struct kernel_facts *facts)
{
    if (facts->guard_obstacle)
        report_warn(
            report,
            "run Linux 5.19 or later with kernel.yama.ptrace_scope below 3; in a container, "
            "allow pidfd_getfd and do without a seccomp supervisor",
            "the guard cannot run, because %s" WITHOUT_GUARD "%s", facts->guard_obstacle,
            facts->landlock_abi < ABI_SOCKETS
                ? "; commands cannot make Unix sockets other than pairs"
                : "");
    else if (facts->landlock_abi < ABI_REFER)
        report_warn(report, NEWER_KERNEL ", with Landlock",
                    "the guard cannot check changes to files without Landlock" WITHOUT_GUARD);
    else
        report_ok(report, "the guard checks each change to a file");
}

void kernel_judge(struct report *report, const struct kernel_facts *facts)
{
    report->topic = "kernel";
    if (is_wsl1(facts)) {
        report_problem(report, "in Windows: wsl --set-version DISTRIBUTION 2",
                       "WSL 1 has no Linux kernel, and so no user namespaces, Landlock or seccomp");
        return;
    }
    report_ok(report, "Linux %s%s%s", facts->release, is_wsl2(facts) ? ", on WSL 2" : "",
              facts->container ? ", in a container" : "");
    judge_namespaces(report, facts);
    if (facts->probe.lacks_nat)
        report_warn(report, "modprobe -a nft_chain_nat nft_redir, and list both in /etc/modules",
                    "there is no NAT by nftables, so only programs that obey proxy variables "
                    "reach allowed hosts");
    judge_landlock(report, facts);
    judge_guard(report, facts);
    if (facts->seccomp_filters)
        report_ok(report, "seccomp filters are available");
    else
        report_problem(report, "run a kernel built with CONFIG_SECCOMP_FILTER",
                       "seccomp filters are not available");
    if (is_wsl2(facts))
        judge_wsl2(report, facts);
}
