#include "ctl/doctor/enrolments.h"

#include "ctl/accounts.h"
#include "ctl/doctor/routes.h"
#include "ctl/enroll/pam_stack.h"
#include "ctl/enroll/sshd_settings.h"
#include "ctl/enroll/steps.h"
#include "ctl/enroll/tool.h"

#include <grp.h>
#include <string.h>
#include <unistd.h>

static void check_group(struct report *report, const struct marker *marker)
{
    struct arena *arena = report->arena;
    const char *again =
        arena_printf(arena, "sbxctl enroll %s--group %s", marker->keep_shell ? "--keep-shell " : "",
                     report_quote(report, marker->name));
    string_list faults = {0};

    routes_check_host(report, again);
    report->topic = arena_printf(arena, "group %s", marker->name);
    const struct group *group = getgrgid(marker->uid);
    if (!group || strcmp(group->gr_name, marker->name) != 0) {
        report_problem(report, "if it was renamed, enrol it by its new name; else unenrol it",
                       "gid %u is enrolled, but no longer has that name", marker->uid);
        return;
    }
    if (!marker->keep_shell && geteuid() == 0 && tool_find(arena, "sshd"))
        faults = sshd_group_faults(arena, marker->name);
    VEC_EACH (fault, &faults)
        report_problem(report, again, "sshd: %s", *fault);
    if (!faults.count)
        report_ok(report, "a new member is enrolled at its first login");
}

static void check_unenrolled(struct report *report, bool guarded)
{
    struct arena *arena = report->arena;
    account_list accounts;
    struct error ignored; /* reported with the markers */

    accounts_list(&accounts, arena, &ignored);
    VEC_EACH (account, &accounts) {
        if (account->state != ACCOUNT_REFUSED || enrolment_of(account->uid) != ENROLMENT_NONE)
            continue;
        report->topic = arena_printf(arena, "account %s", account->name);
        report_problem(report,
                       arena_printf(arena, "sbxctl enroll %s", report_quote(report, account->name)),
                       "%s%s, so %s", account->group ? "it is in an enrolled group, but " : "",
                       account->note, guarded ? "it cannot log in" : "sshd still forwards for it");
    }
}

void enrolments_check(struct report *report, const marker_list *groups)
{
    bool guarded = !pam_stack_faults(report->arena).count;

    VEC_EACH (group, groups)
        check_group(report, group);
    check_unenrolled(report, guarded);
    report->topic = "PAM";
    if (!guarded && accounts_has_directory(report->arena))
        report_warn(report, "sbxctl enroll --host",
                    "accounts come from a directory, and sshd would forward for one whose shell "
                    "is sbxsh though it is not enrolled");
}
