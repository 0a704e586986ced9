/* sbxctl doctor: what is wrong with this host, and how to put it right. */
#include "ctl/command.h"
#include "ctl/doctor/enrolments.h"
#include "ctl/doctor/harnesses.h"
#include "ctl/doctor/kernel.h"
#include "ctl/doctor/ownership.h"
#include "ctl/doctor/policies.h"
#include "ctl/doctor/processes.h"
#include "ctl/doctor/rights.h"
#include "ctl/doctor/routes.h"
#include "ctl/doctor/service.h"
#include "ctl/doctor/trial.h"
#include "ctl/enroll/installation.h"
#include "ctl/enroll/marker.h"
#include "ctl/enroll/pam_stack.h"
#include "lib/daemon/enrolment.h"
#include "lib/plan/inside.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct visit {
    struct report *report;
    const char *prefix;
    const char *sbxsh;
    marker_list enrolled;
    marker_list groups;
    bool managed; /* there is one of either */
    bool daemon_serves;
    bool ran_as_root;
    bool ran_unprivileged; /* a trial was confined for a user other than root */
};

static void check_files(const struct visit *visit)
{
    static const struct {
        const char *path;
        bool managed_only;
    } parts[] = {{"bin/sbxsh", false},
                 {"bin/sbxctl", false},
                 {"libexec/sbxsh/sbxproxy", false},
                 {"sbin/sbxpolicyd", true}};
    struct report *report = visit->report;
    bool managed = visit->managed;
    const char *module = managed ? pam_stack_module(report->arena) : NULL;
    string_list programs = {0};

    report->topic = "files";
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *path = arena_printf(report->arena, "%s/%s", visit->prefix, parts[i].path);
        if (access(path, X_OK) == 0)
            VEC_PUSH(report->arena, &programs, path);
        else if (managed || !parts[i].managed_only)
            report_problem(report, "install sbxsh again", "%s cannot be run: %m", path);
    }
    if (module)
        VEC_PUSH(report->arena, &programs, module);
    ownership_check(report, &programs, managed);
}

/* Root's own sandbox says little about a host whose accounts are enrolled. */
static void try_as_caller(struct visit *visit)
{
    visit->report->topic = "sbxsh";
    if (geteuid() != 0)
        visit->ran_unprivileged = trial_check(visit->report, visit->sbxsh, NULL);
    else if (!visit->enrolled.count)
        visit->ran_as_root = trial_check(visit->report, visit->sbxsh, NULL);
}

static void try_as_account(struct visit *visit, const struct passwd *entry)
{
    if (entry->pw_uid == geteuid())
        return;
    if (geteuid() != 0)
        report_needs_root(visit->report, "its trial command");
    else if (!visit->daemon_serves)
        report_add(visit->report, FINDING_SKIPPED, "mend the daemon first", "its trial command");
    else
        visit->ran_unprivileged |= trial_check(visit->report, visit->sbxsh, entry);
}

static void check_account(struct visit *visit, const struct marker *marker)
{
    struct report *report = visit->report;
    bool login = !marker->keep_shell;
    struct member member;

    if (!member_find(&member, report->arena, marker->uid)) {
        report->topic = "accounts";
        /* If an enrolled account has that name again, unenroll would take it to be meant. */
        const struct passwd *heir = marker->name ? getpwnam(marker->name) : NULL;
        report_warn(
            report,
            marker->name && (!heir || enrolment_of(heir->pw_uid) == ENROLMENT_NONE)
                ? arena_printf(report->arena, "sbxctl unenroll %s",
                               report_quote(report, marker->name))
                : arena_printf(report->arena, "rm %s", marker_path(report->arena, marker->uid)),
            "uid %u is enrolled but has no account; the next to get it would be enrolled",
            marker->uid);
        return;
    }
    if (login)
        routes_check_host(report, arena_printf(report->arena, "sbxctl enroll %s",
                                               report_quote(report, member.entry.pw_name)));
    policies_check_account(report, &member);
    report->topic = arena_printf(report->arena, "account %s", member.entry.pw_name);
    try_as_account(visit, &member.entry);
    rights_check(report, &member, login);
    if (!login) {
        harnesses_check(report, &member.entry, visit->sbxsh);
        return;
    }
    routes_check_account(report, &member, visit->sbxsh);
    if (geteuid() == 0)
        processes_check(report, marker->uid, visit->sbxsh);
    else
        report_needs_root(report, "its processes");
}

static bool check_host(struct report *report, struct error *err)
{
    struct arena *arena = report->arena;
    struct visit visit = {.report = report, .prefix = installation_prefix(arena, err)};

    if (!visit.prefix)
        return false;
    visit.sbxsh = arena_printf(arena, "%s/bin/sbxsh", visit.prefix);
    report->topic = "accounts";
    if (!marker_read_all(&visit.enrolled, arena, err) ||
        !marker_read_groups(&visit.groups, arena, err))
        report_problem(report, "as root, make it a folder that all can read", "%s", err->text);
    visit.managed = visit.enrolled.count || visit.groups.count;
    check_files(&visit);
    policies_check(report, visit.managed);
    visit.daemon_serves = service_check(report, visit.managed);
    try_as_caller(&visit);
    VEC_EACH (marker, &visit.enrolled)
        check_account(&visit, marker);
    enrolments_check(report, &visit.groups);

    /* Last, as only a trial tells whether AppArmor makes an exception for sbxsh. */
    struct kernel_facts facts = kernel_gather(arena, visit.sbxsh, visit.ran_unprivileged);
    facts.sbxsh_ran = visit.ran_as_root || visit.ran_unprivileged;
    kernel_judge(report, &facts);
    return true;
}

static void check_from_inside(struct report *report)
{
    report->topic = "sbxsh";
    report_ok(report, "this process is confined");
    report_add(report, FINDING_SKIPPED, "run sudo sbxctl doctor outside the sandbox",
               "the host cannot be seen from inside");
    policies_check(report, false);
}

static int doctor(struct arena *arena, char **arguments)
{
    struct report report = {.arena = arena, .topic = "host"};
    bool json = arguments[0] && !strcmp(arguments[0], "--json");
    struct error err;

    if (arguments[json])
        return EXIT_USAGE;
    if (inside_shell(arena))
        check_from_inside(&report);
    else if (!check_host(&report, &err))
        report_problem(&report, "mount /proc", "%s", err.text);
    if (json)
        report_print_json(&report);
    else
        report_print(&report, stdout);
    return report_count(&report, FINDING_PROBLEM) ? EXIT_FAILURE : EXIT_SUCCESS;
}

CTL_COMMAND(doctor, "[--json]", "say what is wrong with this host; exit 1 if anything is", doctor);
