#include "ctl/doctor/processes.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/proc.h"
#include "lib/base/text.h"
#include "lib/plan/plan.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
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

/* The worker that holds a session's opens takes only the account's effective uid. */
static bool is_daemons_worker(const char *status)
{
    return text_starts_with(field(status, "\nUid:\t"), "0\t") &&
           text_starts_with(field(status, "Name:\t"), "sbxpolicyd\n");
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

    if (!runs_as(status, uid) || ended || is_program(process, sbxsh) || is_daemons_worker(status))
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

/* The 22nd field of stat, in ticks since boot. The second is the name, which may hold anything. */
static time_t start_time(struct arena *arena, int folder)
{
    const char *at = strrchr(proc_read(arena, folder, "stat"), ')');
    struct timespec now;
    struct timespec up;

    for (int field = 2; at && field < 22; field++)
        at = strchr(at + 1, ' ');
    clock_gettime(CLOCK_REALTIME, &now);
    clock_gettime(CLOCK_BOOTTIME, &up);
    double boot = (double)(now.tv_sec - up.tv_sec) + (double)(now.tv_nsec - up.tv_nsec) / 1e9;
    return at ? (time_t)(boot + (strtod(at, NULL) + 1) / (double)sysconf(_SC_CLK_TCK)) : 0;
}

void processes_visit_unconfined(struct report *report, uid_t uid, const char *sbxsh,
                                process_visitor *visit, void *state)
{
    const char *own_status = proc_read(report->arena, AT_FDCWD, "/proc/self/status");
    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, "/proc", 0);

    if (!dir || !own_status[0]) {
        report_problem(report, "mount /proc", "cannot list processes");
        return;
    }
    for (struct dirent *entry; (entry = io_next_entry(dir));) {
        if (!isdigit((unsigned char)entry->d_name[0]))
            continue;
        struct arena scratch = {0};
        AUTO_CLOSE int folder = openat(dirfd(dir), entry->d_name, O_PATH | O_CLOEXEC);
        struct process_facts facts = gather(&scratch, folder, uid);
        if (processes_is_unconfined(&facts, uid, sbxsh, own_status))
            visit(report,
                  &(struct process){entry->d_name, folder, facts.status,
                                    start_time(&scratch, folder)},
                  state);
        arena_free(&scratch);
    }
}

struct tally {
    const char *names;
    const char *pids;
    size_t count;
};

/* Names only: arguments may hold secrets, and a report gets passed around. */
static void count_process(struct report *report, const struct process *process, void *state)
{
    struct tally *tally = state;
    const char *name = field(process->status, "Name:\t");

    if (tally->count++ >= LISTED_LIMIT)
        return;
    tally->names =
        arena_printf(report->arena, "%s%s%.*s (%s)", tally->names, tally->count > 1 ? ", " : "",
                     (int)strcspn(name, "\n"), name, process->pid);
    tally->pids = arena_printf(report->arena, "%s %s", tally->pids, process->pid);
}

void processes_check(struct report *report, uid_t uid, const char *sbxsh)
{
    struct tally tally = {"", "", 0};

    processes_visit_unconfined(report, uid, sbxsh, count_process, &tally);
    if (tally.count == 0)
        report_ok(report, "has no unconfined process");
    else
        report_warn(report,
                    arena_printf(report->arena,
                                 "kill%s; have sudo -u, runuser -u and units with User= start "
                                 "their programs through sbxsh -c",
                                 tally.pids),
                    "has %zu unconfined process%s: %s%s", tally.count, tally.count == 1 ? "" : "es",
                    tally.names, tally.count > LISTED_LIMIT ? ", ..." : "");
}
