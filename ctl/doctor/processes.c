#include "ctl/doctor/processes.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/proc.h"
#include "lib/plan/plan.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LISTED_LIMIT = 20
};

/* The part of sshd that carries a connection runs as the account, and runs nothing of its. */
static const char *const carriers[] = {
    "/usr/sbin/sshd",
    "/usr/lib/openssh/sshd-session",
    "/usr/libexec/openssh/sshd-session",
    "/usr/lib/ssh/sshd-session",
};

/* What follows `key`, which starts with a line end. The kernel escapes those in a name. */
static const char *field(const char *status, const char *key)
{
    const char *found = strstr(status, key);

    return found ? found + strlen(key) : "";
}

static bool runs_as(const char *status, uid_t uid)
{
    const char *real = field(status, "\nUid:\t");
    char *effective;

    return real[0] && (strtoul(real, &effective, 10) == uid || strtoul(effective, NULL, 10) == uid);
}

static size_t pid_namespace_depth(const char *status)
{
    size_t depth = 0;

    for (const char *at = field(status, "\nNSpid:"); *at && *at != '\n'; at++)
        depth += *at == '\t';
    return depth;
}

/* An upgrade leaves running programs marked as deleted. Without the link, the name must do. */
static bool is_program(const struct process_facts *process, const char *path)
{
    const char *found = process->program ? process->program : field(process->status, "Name:\t");
    const char *wanted = process->program ? path : path_name(path);
    size_t length = strlen(wanted);

    if (strncmp(found, wanted, length) != 0)
        return false;
    return process->program ? !found[length] || !strcmp(found + length, " (deleted)")
                            : found[length] == '\n';
}

bool processes_is_unconfined(const struct process_facts *process, uid_t uid, const char *sbxsh,
                             const char *own_status)
{
    const char *status = process->status;
    bool ended = field(status, "\nState:\t")[0] == 'Z' &&
                 strtoul(field(status, "\nThreads:\t"), NULL, 10) <= 1;

    if (!runs_as(status, uid) || ended || is_program(process, sbxsh))
        return false;
    for (size_t i = 0; i < COUNT_OF(carriers); i++)
        if (is_program(process, carriers[i]))
            return false;
    return process->lacks_marker || field(status, "\nNoNewPrivs:\t")[0] != '1' ||
           field(status, "\nSeccomp:\t")[0] != '2' ||
           pid_namespace_depth(status) <= pid_namespace_depth(own_status);
}

/* The status is read last: that of a process which ended meanwhile is empty, or a zombie's. */
static struct process_facts gather(struct arena *arena, int folder, uid_t uid)
{
    struct process_facts process = {.status = proc_read(arena, folder, "status")};
    char program[PATH_MAX];
    struct stat info;

    if (!runs_as(process.status, uid))
        return process;
    process.lacks_marker = fstatat(folder, "root" PLAN_MARKER, &info, 0) < 0 && errno == ENOENT &&
                           fstatat(folder, "root", &info, 0) == 0;
    ssize_t length = readlinkat(folder, "exe", program, sizeof(program));
    if (length > 0)
        process.program = arena_strndup(arena, program, (size_t)length);
    process.status = proc_read(arena, folder, "status");
    return process;
}

/* Names only: arguments may hold secrets, and a report gets passed around. */
void processes_check(struct report *report, uid_t uid, const char *sbxsh)
{
    const char *own_status = proc_read(report->arena, AT_FDCWD, "/proc/self/status");
    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, "/proc", 0);
    const char *names = "";
    const char *pids = "";
    size_t count = 0;

    if (!dir || !own_status[0]) {
        report_problem(report, "mount /proc", "cannot list processes");
        return;
    }
    for (struct dirent *entry; (entry = io_next_entry(dir));) {
        if (!isdigit((unsigned char)entry->d_name[0]))
            continue;
        struct arena scratch = {0};
        AUTO_CLOSE int folder = openat(dirfd(dir), entry->d_name, O_PATH | O_CLOEXEC);
        struct process_facts process = gather(&scratch, folder, uid);
        if (processes_is_unconfined(&process, uid, sbxsh, own_status) && count++ < LISTED_LIMIT) {
            const char *name = field(process.status, "Name:\t");
            names = arena_printf(report->arena, "%s%s%.*s (%s)", names, count > 1 ? ", " : "",
                                 (int)strcspn(name, "\n"), name, entry->d_name);
            pids = arena_printf(report->arena, "%s %s", pids, entry->d_name);
        }
        arena_free(&scratch);
    }
    if (count == 0)
        report_ok(report, "has no unconfined process");
    else
        report_warn(report,
                    arena_printf(report->arena,
                                 "kill%s; have sudo -u, runuser -u and units with User= start "
                                 "their programs through sbxsh -c",
                                 pids),
                    "has %zu unconfined process%s: %s%s", count, count == 1 ? "" : "es", names,
                    count > LISTED_LIMIT ? ", ..." : "");
}
