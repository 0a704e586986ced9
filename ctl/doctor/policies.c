#include "ctl/doctor/policies.h"

#include "ctl/context.h"
#include "ctl/doctor/risks.h"
#include "ctl/doctor/sockets.h"
#include "lib/plan/inside.h"

#include <stdlib.h>
#include <unistd.h>

static bool load_managed(struct policy *policy, struct arena *arena,
                         const struct policy_account *account, struct error *err)
{
    policy_documents documents;

    return policy_read_managed(&documents, arena, POLICY_FOLDER, account->enrolled, err) &&
           policy_load_managed(policy, arena, &documents, account, err);
}

static void judge(struct report *report, const struct policy *policy,
                  const struct risk_subject *subject)
{
    VEC_EACH (notice, &policy->notices)
        report_warn(report, "change or remove that setting", "%s", *notice);
    risks_judge(report, policy, subject);
}

/* From inside, neither the host's sockets nor the PATH that is used outside can be seen. */
static bool check_own(struct report *report, struct error *err)
{
    struct context here = {0};
    struct member member;

    if (!context_load(&here, report->arena, err))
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
    struct policy policy;

    if (!load_managed(&policy, report->arena, &(struct policy_account){.enrolled = managed}, err))
        return false;
    report_ok(report,
              policy.files.count ? "the managed files are valid" : "there are no managed files");
    judge(report, &policy, &(struct risk_subject){0});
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

void policies_check_account(struct report *report, const struct member *member, bool login)
{
    struct policy_account account = {.name = member->entry.pw_name,
                                     .home = member->entry.pw_dir,
                                     .groups = member->groups,
                                     .enrolled = true,
                                     .login = login};
    struct policy policy;
    struct error err;

    report->topic = "policy";
    /* Any fault in the text has been reported for the files as a whole. */
    if (load_managed(&policy, report->arena, &account, &err))
        judge(report, &policy,
              &(struct risk_subject){.home = account.home,
                                     .login = login,
                                     .sockets = sockets_open_to(member, report->arena)});
}
