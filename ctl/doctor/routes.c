#include "ctl/doctor/routes.h"

#include "ctl/enroll/forwarding.h"
#include "ctl/enroll/leftovers.h"
#include "ctl/enroll/pam_stack.h"
#include "ctl/enroll/sshd_settings.h"
#include "ctl/enroll/tool.h"
#include "lib/base/io.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BLANKS " \t\r"

enum {
    FILE_LIMIT = 1 << 20,
    CRON_TIME_FIELDS = 5
};

static const char *enroll_again(const struct report *report, const char *name)
{
    return arena_printf(report->arena, "sbxctl enroll %s", report_quote(report, name));
}

static const char *real_path(struct arena *arena, const char *path)
{
    char real[PATH_MAX];

    return realpath(path, real) ? arena_strdup(arena, real) : path;
}

static void check_pam(struct report *report, const char *enroll)
{
    const char *module = pam_stack_module(report->arena);
    string_list faults = pam_stack_faults(report->arena);

    if (!module)
        report_problem(report, "install sbxsh again",
                       PAM_MODULE " is not in PAM's folder of modules, so cron, at and systemd "
                                  "start an account's programs unconfined");
    const char *remedy = arena_printf(report->arena,
                                      "%s; if the file is edited by hand, have `" PAM_CONTROL
                                      " " PAM_MODULE "` come first in that stack",
                                      enroll);
    VEC_EACH (fault, &faults)
        report_problem(report, remedy, "%s", *fault);
    if (module && !faults.count)
        report_ok(report, PAM_MODULE " is in every service's stack, in the right order");
}

static void check_shells(struct report *report)
{
    setusershell();
    for (const char *shell; (shell = getusershell());)
        if (!strcmp(basename(real_path(report->arena, shell)), "sbxsh"))
            report_problem(report, "remove that line from /etc/shells",
                           "/etc/shells lists %s, so su -s, su -m and chsh let anyone with the "
                           "account's password choose another shell",
                           shell);
    endusershell();
}

void routes_check_host(struct report *report, const char *enroll)
{
    report->topic = "PAM";
    check_pam(report, enroll);
    report->topic = "shells";
    check_shells(report);
}

static void check_shell(struct report *report, const struct passwd *entry, const char *sbxsh)
{
    const char *shell = real_path(report->arena, entry->pw_shell);
    const char *remedy = enroll_again(report, entry->pw_name);

    if (!strcmp(basename(shell), "nologin") || !strcmp(basename(shell), "false"))
        report_warn(report, remedy, "cannot log in: its shell is %s", entry->pw_shell);
    else if (strcmp(basename(shell), "sbxsh") != 0)
        report_problem(report, remedy, "its shell is %s, so its logins are refused",
                       shell[0] ? entry->pw_shell : "/bin/sh");
    else if (access(shell, F_OK) < 0)
        report_problem(report, remedy, "its shell, %s, cannot be found: %m", shell);
    else if (strcmp(shell, sbxsh) != 0)
        report_warn(report, "run the sbxctl that lies beside it",
                    "its shell is %s, but these checks are of %s", shell, sbxsh);
    else
        report_ok(report, "its shell is %s", shell);
}

static void check_forwarding(struct report *report, const char *name, bool forwards, bool uses_pam)
{
    bool wanted = forwarding_is_wanted(report->arena, name);

    if (forwards && !wanted)
        report_problem(report, "sbxctl reload",
                       "its sshd drop-in is for network.sshForwarding, which policy has off, so "
                       "its ssh logins are refused");
    else if (forwards && !uses_pam)
        report_problem(report, "set UsePAM yes in " SSHD_CONFIG ", and reload sshd",
                       "network.sshForwarding needs PAM, so its ssh logins are refused");
    else if (wanted && !forwards)
        report_warn(report, uses_pam ? "sbxctl reload" : "set UsePAM yes, then sbxctl reload",
                    "policy has network.sshForwarding, but its sshd drop-in forwards nothing");
}

/* It matters only where the account cannot read sshd's own files, as is common on servers. */
static void check_copy(struct report *report, const char *name, bool forwards)
{
    const char *path = sshd_drop_in(report->arena, name);
    const char *text = io_read_file(report->arena, AT_FDCWD, path, FILE_LIMIT, NULL);

    if (text && strcmp(text, sshd_drop_in_text(report->arena, name, forwards)) != 0)
        report_warn(report, enroll_again(report, name),
                    "%s is out of date, so a forced command may not hold for its logins", path);
}

static void check_sshd(struct report *report, const char *name)
{
    struct arena *arena = report->arena;
    struct error err;

    if (!tool_find(arena, "sshd"))
        return;
    if (geteuid() != 0) {
        report_needs_root(report, "its effective sshd settings");
        return;
    }
    const char *settings = sshd_report(arena, SSHD_CONFIG, name, &err);
    if (!settings) {
        report_problem(report, "mend that line, until sshd -t is silent", "%s", err.text);
        return;
    }
    bool forwards = forwarding_is_set_up(arena, name);
    bool uses_pam = !strcmp(sshd_report_value(arena, settings, "UsePAM"), "yes");
    string_list faults = sshd_faults(arena, SSHD_CONFIG, name, settings, forwards);
    const char *remedy =
        arena_printf(arena, "have sshd read %s before any other Match for the account, then %s",
                     sshd_drop_in(arena, name), enroll_again(report, name));
    VEC_EACH (fault, &faults)
        report_problem(report, remedy, "sshd: %s", *fault);
    check_forwarding(report, name, forwards, uses_pam);
    check_copy(report, name, forwards);
    if (!uses_pam)
        report_warn(report, "set UsePAM yes in " SSHD_CONFIG ", and reload sshd",
                    "sshd does not use PAM, so ssh logins are missing from the audit");
    else if (!faults.count)
        report_ok(report, "sshd forces sbxsh, and forwards %s",
                  forwards ? "only into the sandbox" : "nothing");
}

unsigned routes_cron_line(char *text, const char *name)
{
    unsigned number = 0;

    for (char *line; (line = strsep(&text, "\n"));) {
        char *rest;
        const char *word = strtok_r(line, BLANKS, &rest);
        number++;
        if (!word || !strchr("@*0123456789", word[0]))
            continue;
        for (int left = word[0] == '@' ? 1 : CRON_TIME_FIELDS; word && left > 0; left--)
            word = strtok_r(NULL, BLANKS, &rest);
        if (word && !strcmp(word, name))
            return number;
    }
    return 0;
}

static void check_system_crontabs(struct report *report, const char *name)
{
    glob_t found;

    if (glob("/etc/{crontab,cron.d/*}", GLOB_BRACE, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        unsigned line =
            routes_cron_line(io_read_file(report->arena, AT_FDCWD, path, FILE_LIMIT, NULL), name);
        if (line)
            report_warn(report, "have root run it, as `su ACCOUNT -c COMMAND`",
                        "has a cron job at %s:%u, which PAM refuses", path, line);
    }
    globfree(&found);
}

static void check_leftovers(struct report *report, const struct passwd *entry)
{
    struct arena *arena = report->arena;

    if (geteuid() != 0) {
        report_needs_root(report, "its crontab, at jobs, lingering and ~/.forward");
        return;
    }
    /* Each has the form of every message: what is wrong, then what to do. */
    string_list leftovers = leftovers_find(arena, entry);
    VEC_EACH (line, &leftovers) {
        const char *cut = strchrnul(*line, ';');
        report_warn(report, cut + strspn(cut, "; "), "%.*s", (int)(cut - *line), *line);
    }
    const char *forward = leftovers_mail_route(arena, entry);
    if (forward) {
        const char *cut = strrchr(forward, ';');
        report_problem(report, cut + strspn(cut, "; "), "%.*s", (int)(cut - forward), forward);
    }
}

void routes_check_account(struct report *report, const struct member *member, const char *sbxsh)
{
    const struct passwd *entry = &member->entry;

    check_shell(report, entry, sbxsh);
    check_sshd(report, entry->pw_name);
    check_system_crontabs(report, entry->pw_name);
    check_leftovers(report, entry);
}
