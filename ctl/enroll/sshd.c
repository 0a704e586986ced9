/* The step that gives sshd an account's drop-in. A running sshd sees none that failed its checks.
 */
#include "ctl/enroll/forwarding.h"
#include "ctl/enroll/sshd_settings.h"
#include "ctl/enroll/steps.h"
#include "ctl/enroll/tool.h"
#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/daemon/enrolment.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TRIAL_CONFIG "/run/sbxsh-enroll.sshd_config"

enum {
    RESTART_MILLISECONDS = 5000
};

/* The pid in the file, if root's sshd has it. Otherwise 0. */
static pid_t listener(struct arena *arena, const char *pid_file)
{
    const char *text = io_read_file(arena, AT_FDCWD, pid_file, 64, NULL);
    long pid = text ? strtol(text, NULL, 10) : 0;
    AUTO_CLOSE int fd = open(arena_printf(arena, "/proc/%ld/comm", pid), O_RDONLY | O_CLOEXEC);
    char name[16] = "";
    struct stat info;

    return pid > 0 && fd >= 0 && fstat(fd, &info) == 0 && info.st_uid == 0 &&
                   read(fd, name, sizeof(name) - 1) > 0 && !strcmp(name, "sshd\n")
               ? (pid_t)pid
               : 0;
}

static bool reload_by_systemd(struct changes *changes, bool *done)
{
    static const char *const units[] = {"ssh.service", "sshd.service"};

    for (size_t i = 0; i < COUNT_OF(units) && !*done && service_systemd_runs(); i++) {
        *done =
            tool_run(changes->arena, NULL, WORDS("systemctl", "is-active", units[i])).status == 0;
        if (*done && !changes_run(changes, NULL, WORDS("systemctl", "reload", units[i]), NULL))
            return false;
    }
    return true;
}

/* sshd refuses connections while it restarts, and writes its pid file anew when it listens again.
 */
static bool reload_by_signal(struct changes *changes, const char *pid_file, bool *done)
{
    const struct timespec long_ago[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = 1}};
    pid_t pid = listener(changes->arena, pid_file);
    long deadline = clock_now() + RESTART_MILLISECONDS;
    struct stat info;

    if (!pid)
        return true;
    if (utimensat(AT_FDCWD, pid_file, long_ago, 0) < 0 || kill(pid, SIGHUP) < 0)
        return error_set(changes->err, "cannot reload sshd: %m");
    while (stat(pid_file, &info) < 0 || info.st_mtime == 1 || !info.st_size) {
        if (!clock_until(deadline))
            return error_set(changes->err, "sshd is not back after a reload; see its log, and "
                                           "start it before you log out");
        usleep(5000);
    }
    *done = true;
    return true;
}

static void reload_again(struct changes *changes);

/* Also when no file changed: an earlier run may have been cut short just before this. */
static bool reload(struct changes *changes, const char *report)
{
    bool done = false;

    changes->after_undoing = reload_again;
    if (!reload_by_systemd(changes, &done) ||
        (!done &&
         !reload_by_signal(changes, sshd_report_value(changes->arena, report, "pidfile"), &done)))
        return false;
    if (!done &&
        tool_run(changes->arena, NULL, WORDS("pgrep", "-x", "-u", "root", "sshd")).status == 0)
        log_line("an sshd runs that neither systemd nor a pid file knows of; reload it yourself, "
                 "as it keeps its old settings until then");
    return true;
}

/* A reload with bad settings would end sshd. */
static bool reload_if_valid(struct changes *changes)
{
    struct error err;
    const char *report = sshd_report(changes->arena, SSHD_CONFIG, "root", &err);

    if (!report)
        log_line("%s; mend them, then reload sshd", err.text);
    return !report || reload(changes, report);
}

static void reload_again(struct changes *changes)
{
    if (!reload_if_valid(changes))
        log_line("while undoing: %s", changes->err->text);
}

/* Where systemd starts sshd for each connection, a drop-in counts as soon as it is there. */
static bool try_out(struct changes *changes, const char *name, const char *text)
{
    AUTO_CLOSE int fd =
        open(TRIAL_CONFIG, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);

    text = arena_printf(changes->arena, "Include " SSHD_CONFIG "\n%s", text);
    bool good = (fd >= 0 && io_write_all(fd, text, strlen(text))) ||
                error_set(changes->err, "cannot write " TRIAL_CONFIG ": %m");
    good = good && sshd_report(changes->arena, TRIAL_CONFIG, name, changes->err);
    unlink(TRIAL_CONFIG);
    return good;
}

/* Without PAM, a drop-in that forwards would refuse every login. */
static bool may_forward(struct arena *arena, const char *name)
{
    struct error err;

    if (!forwarding_is_wanted(arena, name))
        return false;
    const char *report = sshd_report(arena, SSHD_CONFIG, name, &err);
    if (!report || !strcmp(sshd_report_value(arena, report, "usepam"), "yes"))
        return true;
    log_line("network.sshForwarding stays off for %s until sshd has `UsePAM yes`", name);
    return false;
}

static bool refuse_faults(struct changes *changes, const string_list *faults, const char *name)
{
    VEC_EACH (fault, faults)
        log_line("%s", *fault);
    return !faults->count ||
           error_set(changes->err,
                     "sshd would not confine %s; make `Include " SSHD_DROP_INS
                     "/*.conf` the first line of " SSHD_CONFIG
                     ", let no file there with a Match sort before 00-sbxsh, and run this again",
                     name);
}

/* Sets `report` to sshd's settings for `user` afterwards, or to NULL if there is no sshd. */
static bool put_in_place(struct changes *changes, const char *path, const char *text,
                         const char *user, const char **report)
{
    *report = NULL;
    if (!tool_find(changes->arena, "sshd")) {
        log_line("sshd is not installed; if you add it, run this again to check its settings");
        return changes_write(changes, path, text);
    }
    return try_out(changes, user, text) && changes_write(changes, path, text) &&
           (*report = sshd_report(changes->arena, SSHD_CONFIG, user, changes->err));
}

static bool uses_pam(struct arena *arena, const char *report)
{
    return !strcmp(sshd_report_value(arena, report, "usepam"), "yes");
}

bool sshd_confine(struct changes *changes, const char *name)
{
    struct arena *arena = changes->arena;
    bool forwards = may_forward(arena, name);
    const char *report;

    if (!put_in_place(changes, sshd_drop_in(arena, name), sshd_drop_in_text(arena, name, forwards),
                      name, &report))
        return false;
    if (!report)
        return true;
    string_list faults = sshd_faults(arena, SSHD_CONFIG, name, report, forwards);
    if (!refuse_faults(changes, &faults, name))
        return false;
    if (!uses_pam(arena, report))
        log_line("sshd does not use PAM, so its logins are not audited; set `UsePAM yes`");
    return reload(changes, report);
}

bool sshd_confine_group(struct changes *changes, const char *name)
{
    struct arena *arena = changes->arena;
    const char *report;

    if (!put_in_place(changes, sshd_group_drop_in(arena, name),
                      sshd_group_drop_in_text(arena, name), "root", &report))
        return false;
    if (!report)
        return true;
    string_list faults = sshd_group_faults(arena, name);
    return refuse_faults(changes, &faults, name) &&
           (uses_pam(arena, report) ||
            error_set(changes->err, "sshd does not use PAM, which enrols a group's new members; "
                                    "set `UsePAM yes`, and run this again")) &&
           reload(changes, report);
}

bool sshd_release_group(struct changes *changes, const char *name)
{
    const char *path = sshd_group_drop_in(changes->arena, name);

    return access(path, F_OK) < 0 ||
           (changes_remove(changes, path) &&
            (!tool_find(changes->arena, "sshd") || reload_if_valid(changes)));
}

static bool has_drop_in(enum enrolment enrolment)
{
    return enrolment != ENROLMENT_NONE && enrolment != ENROLMENT_KEEP_SHELL;
}

bool sshd_release(struct changes *changes, const char *name, uid_t uid)
{
    const struct passwd *heir = getpwnam(name);

    if (heir && heir->pw_uid != uid && has_drop_in(enrolment_of(heir->pw_uid)))
        return true;
    return changes_remove(changes, sshd_drop_in(changes->arena, name)) &&
           (!tool_find(changes->arena, "sshd") || reload_if_valid(changes));
}
