#include "ctl/doctor/ownership.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/daemon/places.h"
#include "lib/fs/resolve.h"
#include "lib/policy/load.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static const struct place {
    const char *path;
    enum file_role role;
    int depth; /* how many levels below it count */
} places[] = {
    {POLICY_FOLDER, FILE_PUBLIC, 2}, /* accounts that are not enrolled read it themselves */
    {"/etc/claude-code", FILE_PLAIN, 2}, {"/etc/github-copilot", FILE_PLAIN, 1},
    {STATE_FOLDER, FILE_PUBLIC, 0},      {ENROLLED_FOLDER, FILE_PUBLIC, 1},
    {SECRETS_FOLDER, FILE_SECRET, 1},    {RUN_FOLDER, FILE_PUBLIC, 0},
    {AUDIT_FOLDER, FILE_PLAIN, 0},       {AUDIT_LOG, FILE_LOG, 0},
};

struct inspection {
    struct report *report;
    bool managed;
};

static const char *command(const struct report *report, const char *start, const char *path)
{
    return arena_printf(report->arena, "%s %s", start, report_quote(report, path));
}

void ownership_judge(struct report *report, const struct file_facts *file, bool managed,
                     uid_t caller)
{
    enum finding_level level = managed ? FINDING_PROBLEM : FINDING_WARNING;
    const char *path = file->path;
    mode_t mode = file->mode;
    bool sticky = file->role == FILE_ABOVE && (mode & S_ISVTX);
    /* Many systems give each user a group of their own, and a umask of 002. */
    bool own = !managed && caller != 0 && file->owner == caller;
    bool shut = !(mode & (S_ISDIR(mode) ? S_IXOTH : S_IROTH));

    if (file->owner != 0 && !own)
        report_add(report, level, command(report, "chown root", path),
                   "%s belongs to uid %u, not to root", path, file->owner);
    if ((mode & (own ? S_IWOTH : S_IWGRP | S_IWOTH)) && !sticky)
        report_add(report, level, command(report, "chmod go-w", path),
                   "%s can be changed by others than its owner (mode %04o)", path, mode & ALLPERMS);
    if (file->role == FILE_PROGRAM && (mode & (S_ISUID | S_ISGID)))
        report_problem(report, command(report, "chmod ug-s", path),
                       "%s is setuid or setgid, which no part of sbxsh is written for", path);
    if (file->role == FILE_PUBLIC && shut)
        report_warn(report, command(report, "chmod o+rX", path),
                    "%s is closed to ordinary users (mode %04o), and their sbxsh may need it", path,
                    mode & ALLPERMS);
    if (file->role == FILE_LOG && (mode & S_IROTH))
        report_problem(report, command(report, "chmod o-r", path),
                       "%s, which holds every command, is readable by all", path);
    if (file->role == FILE_SECRET && (mode & (S_IRGRP | S_IROTH | S_IXGRP | S_IXOTH)))
        report_problem(report, command(report, "chmod go=", path),
                       "%s is open to others than root (mode %04o); replace any secret that may "
                       "have been read",
                       path, mode & ALLPERMS);
}

static void judge(const struct inspection *inspection, const char *path, enum file_role role,
                  const struct stat *info)
{
    ownership_judge(inspection->report,
                    &(struct file_facts){path, role, info->st_uid, info->st_mode},
                    inspection->managed, geteuid());
}

static void check_above(const struct inspection *inspection, const char *path)
{
    struct stat info;

    while (path[1]) {
        path = path_parent(inspection->report->arena, path);
        if (stat(path, &info) == 0)
            judge(inspection, path, FILE_ABOVE, &info);
    }
}

static void check(const struct inspection *inspection, const char *path, enum file_role role,
                  int depth)
{
    struct report *report = inspection->report;
    struct resolved found;

    if (!resolve_path(&found, report->arena, path)) {
        report_problem(report, "check its file system", "cannot examine %s: %m", path);
        return;
    }
    if (found.state == RESOLVED_SHUT)
        report_needs_root(report, arena_printf(report->arena, "what lies in %s", found.path));
    if (found.state != RESOLVED_PRESENT)
        return;
    /* Ubuntu lets the group syslog write /var/log. */
    if (!path_within(path, AUDIT_FOLDER)) {
        VEC_EACH (link, &found.links)
            check_above(inspection, link->path);
        check_above(inspection, found.path);
    }
    judge(inspection, found.path, role, &found.info);
    if (depth == 0 || !S_ISDIR(found.info.st_mode))
        return;
    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, found.path, 0);
    if (!dir && errno == EACCES)
        report_needs_root(report, arena_printf(report->arena, "what lies in %s", found.path));
    for (struct dirent *entry; dir && (entry = io_next_entry(dir));)
        check(inspection, path_join(report->arena, found.path, entry->d_name), role, depth - 1);
}

void ownership_check(struct report *report, const string_list *programs, bool managed)
{
    const struct inspection inspection = {report, managed};
    size_t before = report->findings.count;

    report->topic = "files";
    VEC_EACH (program, programs)
        check(&inspection, *program, FILE_PROGRAM, 0);
    for (size_t i = 0; i < COUNT_OF(places); i++)
        check(&inspection, places[i].path, places[i].role, places[i].depth);
    if (report->findings.count == before)
        report_ok(report, "owners and modes of programs, policy, state and log are right");
}
