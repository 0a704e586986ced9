#include "ctl/doctor/service.h"

#include "ctl/member.h"
#include "lib/daemon/places.h"

#include <string.h>

#define MEND "mend the file until sbxctl check passes, then sbxctl reload"

void service_judge(struct report *report, const struct daemon_state *state)
{
    if (!state->has_policy)
        report_problem(report, MEND,
                       "sbxpolicyd has no policy, so enrolled accounts can run nothing: %s",
                       state->fault);
    else if (state->fault[0])
        report_problem(report, MEND, "sbxpolicyd is serving an older policy: %s", state->fault);
    else
        report_ok(report, "sbxpolicyd answers, and serves the current policy");
    if (strcmp(state->release, SBXSH_VERSION) != 0)
        report_warn(report, "systemctl restart sbxpolicyd",
                    "sbxpolicyd is of release %s, and sbxctl of " SBXSH_VERSION, state->release);
}

/* Whoever shares a uid with the proxies can signal them, and is a step from root's secrets. */
static void check_proxy_user(struct report *report)
{
    const struct passwd *found = getpwnam(PROXY_USER);
    struct member user;

    if (!found || !member_find(&user, report->arena, found->pw_uid)) {
        report_problem(report, "run sbxctl enroll again for any enrolled account",
                       "there is no user " PROXY_USER ", so enrolled accounts have no network");
        return;
    }
    const char *namesake = member_namesake(report->arena, user.entry.pw_uid, PROXY_USER);
    const char *shell = basename(user.entry.pw_shell);
    if (namesake || user.entry.pw_gid == 0)
        report_problem(report, "userdel " PROXY_USER ", then run sbxctl enroll again",
                       "the user " PROXY_USER
                       ", whose processes hold secrets, shares its %s with %s",
                       namesake ? "uid" : "group", namesake ? namesake : "root");
    else if (strcmp(shell, "nologin") != 0 && strcmp(shell, "false") != 0)
        report_warn(report, "usermod --shell /usr/sbin/nologin " PROXY_USER,
                    "the user " PROXY_USER ", whose processes hold secrets, has a login shell");
    else
        report_ok(report, "proxies run as the user " PROXY_USER);
}

bool service_check(struct report *report, bool managed)
{
    struct daemon_state state;
    struct error err;
    bool answers = call_for_state(&state, DAEMON_STATUS, &err);

    report->topic = "daemon";
    if (answers)
        service_judge(report, &state);
    else if (managed)
        report_problem(report,
                       "systemctl restart sbxpolicyd; without systemd, run sbxpolicyd as root",
                       "enrolled accounts can run nothing: %s", err.text);
    else
        report_ok(report, "not needed, as no account is enrolled");
    if (managed)
        check_proxy_user(report);
    return answers && state.has_policy;
}
