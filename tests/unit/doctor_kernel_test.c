#include "tests/unit/doctor_findings.h"

#include "ctl/doctor/kernel.h"

#include <errno.h>
#include <string.h>

static struct kernel_facts healthy(void)
{
    return (struct kernel_facts){.release = "6.12.0-1-amd64",
                                 .probe = {.reached = PROBE_DONE, .cause = 0},
                                 .sbxsh = "/opt/bin/sbxsh",
                                 .landlock_abi = 6,
                                 .seccomp_filters = true};
}

static const char *judged(struct kernel_facts facts, enum finding_level level)
{
    struct report report = empty_report();

    kernel_judge(&report, &facts);
    return findings_of(&report, level);
}

TEST(a_recent_kernel_has_no_problem_and_no_warning)
{
    CHECK_TEXT(judged(healthy(), FINDING_PROBLEM), "");
    CHECK_TEXT(judged(healthy(), FINDING_WARNING), "");
}

TEST(wsl_1_is_one_problem_whose_remedy_is_wsl_2)
{
    struct kernel_facts facts = {.release = "4.4.0-19041-Microsoft",
                                 .probe = {.reached = PROBE_CREATE, .cause = EINVAL},
                                 .landlock_abi = -ENOSYS};
    const char *problems = judged(facts, FINDING_PROBLEM);

    CHECK_CONTAINS(problems, "wsl --set-version");
    CHECK_TEXT(strchr(problems, '\n'), "\n");
}

TEST(wsl_2_works_and_earns_a_warning_while_interop_is_on)
{
    struct kernel_facts facts = healthy();

    facts.release = "6.6.87.2-microsoft-standard-WSL2";
    CHECK_TEXT(judged(facts, FINDING_PROBLEM), "");
    CHECK_CONTAINS(judged(facts, FINDING_WARNING), "/mnt/c/Users");
    CU_ASSERT(!strstr(judged(facts, FINDING_WARNING), "[interop]"));
    facts.wsl_interop = true;
    CHECK_CONTAINS(judged(facts, FINDING_WARNING), "[interop] in /etc/wsl.conf");
}

TEST(wsl_2_is_known_under_a_kernel_of_the_users_own)
{
    struct kernel_facts facts = healthy();

    facts.wsl_folder = true;
    CHECK_CONTAINS(judged(facts, FINDING_OK), "on WSL 2");
}

TEST(an_old_wsl_2_kernel_is_mended_by_an_update_of_wsl)
{
    struct kernel_facts facts = healthy();

    facts.release = "5.15.153.1-microsoft-standard-WSL2";
    facts.landlock_abi = 1;
    facts.guard_obstacle = "the kernel is older than Linux 5.19";
    CHECK_CONTAINS(judged(facts, FINDING_WARNING), "for writing => wsl --update");
    CHECK_CONTAINS(judged(facts, FINDING_WARNING), "cannot make Unix sockets");
    CHECK_TEXT(judged(facts, FINDING_PROBLEM), "");
}

TEST(ubuntus_apparmor_limit_is_mended_by_a_profile_for_this_sbxsh)
{
    struct kernel_facts facts = healthy();

    facts.apparmor_restricts = true;
    CHECK_TEXT(judged(facts, FINDING_PROBLEM), "");
    facts.probe = (struct probe){.reached = PROBE_USE, .cause = EPERM};
    CHECK_CONTAINS(judged(facts, FINDING_PROBLEM), "profile opt.bin.sbxsh \"/opt/bin/sbxsh\"");
    facts.probe = (struct probe){.reached = PROBE_CREATE, .cause = EACCES};
    CHECK_CONTAINS(judged(facts, FINDING_PROBLEM), "apparmor_restrict_unprivileged_userns");
}

TEST(the_remedy_for_apparmor_never_replaces_the_profile_of_another_sbxsh)
{
    struct kernel_facts facts = healthy();

    facts.apparmor_restricts = true;
    facts.probe = (struct probe){.reached = PROBE_USE, .cause = EACCES};
    facts.sbxsh = "/usr/local/bin/sbxsh";
    CHECK_CONTAINS(judged(facts, FINDING_PROBLEM),
                   "ln -sf /usr/local/share/sbxsh/apparmor /etc/apparmor.d/sbxsh &&");
    facts.sbxsh = "/home/a b/[x]/bin/sbxsh";
    CHECK_CONTAINS(judged(facts, FINDING_PROBLEM), "\"/home/a b/\\[x\\]/bin/sbxsh\"");
    CHECK_CONTAINS(judged(facts, FINDING_PROBLEM), "in /etc/apparmor.d/home.a_b._x_.bin.sbxsh,");
}

TEST(apparmors_limit_is_no_problem_where_sbxsh_has_a_profile)
{
    struct kernel_facts facts = healthy();

    facts.apparmor_restricts = facts.sbxsh_exempt = true;
    facts.probe = (struct probe){.reached = PROBE_USE, .cause = EPERM};
    CHECK_TEXT(judged(facts, FINDING_PROBLEM), "");
    CHECK_CONTAINS(judged(facts, FINDING_OK), "lets sbxsh have them");
}

TEST(a_containers_own_filter_is_blamed_before_the_hosts_apparmor)
{
    struct kernel_facts facts = healthy();

    facts.apparmor_restricts = facts.container = facts.filtered = true;
    facts.probe = (struct probe){.reached = PROBE_CREATE, .cause = EPERM};
    CHECK_CONTAINS(judged(facts, FINDING_PROBLEM), "--security-opt seccomp=unconfined");
}

TEST(each_cause_of_missing_user_namespaces_has_its_own_remedy)
{
    struct kernel_facts facts = healthy();

    facts.probe = (struct probe){.reached = PROBE_CREATE, .cause = EINVAL};
    CHECK_CONTAINS(judged(facts, FINDING_PROBLEM), "CONFIG_USER_NS");
    facts.probe.cause = ENOSPC;
    CHECK_CONTAINS(judged(facts, FINDING_PROBLEM), "raise the sysctl");
    facts.zero_limit = "user.max_net_namespaces";
    CHECK_CONTAINS(judged(facts, FINDING_PROBLEM), "sysctl -w user.max_net_namespaces=");
    facts.zero_limit = NULL;
    facts.probe.cause = EPERM;
    CHECK_CONTAINS(judged(facts, FINDING_PROBLEM), "chroot");
    facts.filtered = true;
    CHECK_CONTAINS(judged(facts, FINDING_PROBLEM), "RestrictNamespaces");
    facts.userns_clone_off = true;
    CHECK_CONTAINS(judged(facts, FINDING_PROBLEM), "kernel.unprivileged_userns_clone=1");
}

TEST(a_covered_proc_is_named_with_the_remedy_for_a_container_or_a_unit)
{
    struct kernel_facts facts = healthy();

    facts.probe = (struct probe){.reached = PROBE_PROC, .cause = EPERM};
    facts.proc_cover = "/proc/kcore";
    CHECK_CONTAINS(judged(facts, FINDING_PROBLEM), "/proc/kcore is covered => remove the mounts");
    facts.container = true;
    CHECK_CONTAINS(judged(facts, FINDING_PROBLEM), "systempaths=unconfined");
}

TEST(each_older_landlock_says_what_it_loses)
{
    static const struct {
        long abi;
        enum finding_level level;
        const char *part;
    } cases[] = {
        {-ENOSYS, FINDING_WARNING, "CONFIG_SECURITY_LANDLOCK"},
        {-EOPNOTSUPP, FINDING_WARNING, "lsm="},
        {1, FINDING_WARNING, "Linux 5.19"},
        {2, FINDING_WARNING, "signals and abstract sockets"},
        {5, FINDING_WARNING, "signals and abstract sockets"},
        {8, FINDING_OK, "go through the sandbox's guard"},
        {9, FINDING_OK, "Landlock ABI 9 =>"},
    };
    struct kernel_facts facts = healthy();

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        facts.landlock_abi = cases[i].abi;
        CHECK_CONTAINS(judged(facts, cases[i].level), cases[i].part);
        CHECK_TEXT(judged(facts, FINDING_PROBLEM), "");
    }
}

TEST(a_kernel_without_seccomp_filters_is_a_problem)
{
    struct kernel_facts facts = healthy();

    facts.seccomp_filters = false;
    CHECK_CONTAINS(judged(facts, FINDING_PROBLEM), "CONFIG_SECCOMP_FILTER");
}

TEST(a_host_that_cannot_run_the_guard_is_told_why_and_what_it_loses)
{
    struct kernel_facts facts = healthy();

    CHECK_TEXT(judged(facts, FINDING_WARNING), "");
    facts.guard_obstacle = "kernel.yama.ptrace_scope is 3";
    CHECK_CONTAINS(judged(facts, FINDING_WARNING),
                   "because kernel.yama.ptrace_scope is 3; only those");
    CHECK_CONTAINS(judged(facts, FINDING_WARNING), "cannot make Unix sockets");
    facts.guard_obstacle = NULL;
    facts.landlock_abi = -ENOSYS;
    CHECK_CONTAINS(judged(facts, FINDING_WARNING), "without Landlock; only those protected names");
}
