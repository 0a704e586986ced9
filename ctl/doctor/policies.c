#include "ctl/doctor/policies.h"

#include "ctl/context.h"
#include "ctl/doctor/risks.h"
#include "ctl/doctor/sockets.h"
#include "ctl/explain/lint.h"
#include "lib/approval/eligibility.h"
#include "lib/plan/inside.h"

#include <stdlib.h>
#include <unistd.h>

static void judge(struct report *report, const struct policy *policy,
                  const struct risk_subject *subject)
{
    VEC_EACH (notice, &policy->notices)
        report_warn(report, "change or remove that setting", "%s", *notice);
    if (approval_logs_unlisted(policy))
        report_warn(report, "list the hosts that sbxctl learn proposes, then remove that setting",
                    "%s: network.unlisted is \"log\", so every host that is not denied can be "
                    "reached",
                    policy->unlisted.origin.source);
    risks_judge(report, policy, subject);
}

/* From inside, neither the host's sockets nor the PATH that is used outside can be seen. */
static bool check_own(struct report *report, struct error *err)
{
    struct context here = {0};
    struct member member;

    if (!context_read_policy(&here, report->arena, err))
        return false;
    struct risk_subject subject = {.home = here.policy.home ? here.policy.home : getenv("HOME"),
                                   .path = here.inside ? NULL : getenv("PATH"),
                                   .login = here.policy.login_account};
    if (!here.inside && member_find(&member, report->arena, geteuid()))
        subject.sockets = sockets_open_to(&member, report->arena);
    report_ok(report, "the policy that applies here is valid");
    judge(report, &here.policy, &subject);
    return true;
}

static bool check_managed(struct report *report, bool managed, struct error *err)
{
    struct lint lint = {.arena = report->arena};
    policy_documents documents;
    struct policy policy;

    if (!policy_read_managed(&documents, report->arena, POLICY_FOLDER, managed, err) ||
        !lint_managed(&lint, &documents, POLICY_FOLDER, NULL, err) ||
        !policy_load_managed(&policy, report->arena, &documents,
                             &(struct policy_account){.enrolled = managed}, err))
        return false;
    report_ok(report,
              policy.files.count ? "the managed files are valid" : "there are no managed files");
    judge(report, &policy, &(struct risk_subject){0});
    VEC_EACH (warning, &lint.warnings)
        report_warn(report, "change or remove that setting", "%s", *warning);
    return true;
}

void policies_check(struct report *report, bool managed)
{
    bool as_root = geteuid() == 0 && !inside_shell(report->arena);
    struct error err;

    report->topic = "policy";
    if (!(as_root ? check_managed(report, managed, &err) : check_own(report, &err)))
        report_problem(report, "do as that says, until sbxctl check passes", "%s", err.text);
}

void policies_check_account(struct report *report, const struct member *member)
{
    struct policy policy;

    report->topic = "policy";
    /* Any fault in the text has been reported for the files as a whole. */
    if (subject_load(&policy, report->arena, member->entry.pw_name))
        judge(report, &policy,
              &(struct risk_subject){.home = member->entry.pw_dir,
                                     .login = policy.login_account,
                                     .sockets = sockets_open_to(member, report->arena)});
}
