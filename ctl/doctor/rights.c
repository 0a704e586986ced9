#include "ctl/doctor/rights.h"

#include <string.h>
#include <unistd.h>

#define AS_ROOT "which makes root of any process of its that runs outside"

static const struct {
    const char *name;
    bool acts_inside; /* by the modes of files, which a sandbox can read */
    const char *effect;
} risky_groups[] = {
    {"sudo", false, AS_ROOT},
    {"wheel", false, AS_ROOT},
    {"admin", false, AS_ROOT},
    {"docker", false, AS_ROOT},
    {"lxd", false, AS_ROOT},
    {"incus-admin", false, AS_ROOT},
    {"libvirt", false, AS_ROOT},
    {"disk", false, AS_ROOT},
    {"kmem", false, AS_ROOT},
    {"root", true, "whose files its commands can read"},
    {"shadow", true, "so its commands can read password hashes"},
    {"ssl-cert", true, "so its commands can read the host's TLS keys"},
    {"adm", true, "so its commands can read the system's logs"},
    {"systemd-journal", true, "so its commands can read the journal, and the audit in it"},
};

void rights_judge_groups(struct report *report, const char *name, const string_list *groups,
                         bool login)
{
    VEC_EACH (group, groups)
        for (size_t i = 0; i < COUNT_OF(risky_groups); i++)
            if (!strcmp(*group, risky_groups[i].name) && (login || risky_groups[i].acts_inside))
                report_warn(report,
                            arena_printf(report->arena, "gpasswd --delete %s %s",
                                         report_quote(report, name), *group),
                            "is in the group %s, %s", *group, risky_groups[i].effect);
}

/* The exit status does not tell rights from none. */
void rights_judge_sudo(struct report *report, const struct tool_result *listing)
{
    const char *rules = strstr(listing->output, " may run the following commands");

    if (rules) {
        char *rest = arena_strdup(report->arena, strchrnul(rules, '\n'));
        const char *joined = "";
        for (const char *line; (line = strsep(&rest, "\n"));)
            if (*(line += strspn(line, " \t")))
                joined = arena_printf(report->arena, "%s%s%s", joined, joined[0] ? "; " : "", line);
        report_warn(report, "remove its rules with visudo, and its groups that sudoers names",
                    "has sudo rights, of no use inside but open to any process outside: %s",
                    joined);
    } else if (strstr(listing->output, " is not allowed to run sudo")) {
        report_ok(report, "has no sudo rights");
    } else {
        report_add(report, FINDING_SKIPPED, "run visudo -c", "sudo does not list its rights: %s",
                   tool_one_line(report->arena, listing->output));
    }
}

void rights_check(struct report *report, const struct member *member, bool login)
{
    const char *name = member->entry.pw_name;

    rights_judge_groups(report, name, &member->groups, login);
    if (!login || !tool_find(report->arena, "sudo"))
        return;
    if (geteuid() != 0) {
        report_needs_root(report, "its sudo rights");
        return;
    }
    struct tool_result listing =
        tool_run(report->arena, NULL, WORDS("sudo", "-n", "-l", "-U", name));
    rights_judge_sudo(report, &listing);
}
