#include "ctl/freezer.h"

#include "lib/base/io.h"
#include "lib/base/map.h"
#include "lib/base/path.h"
#include "lib/base/proc.h"
#include "lib/base/text.h"
#include "lib/session/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <unistd.h>

#define FROZEN_NAME "sbxsh-suspended-"

enum {
    SETTLE_MICROSECONDS = 100 * 1000, /* for a command that the daemon had just let start */
    ROUND_LIMIT = 100,
};

struct freezing {
    struct arena *arena;
    uid_t uid;
    int journal;
    const char *name; /* of its cgroups. Containers that share a cgroup may share uids too. */
    struct map seen;  /* pids and cgroups */
    struct frozen result;
};

static bool put(struct arena *arena, const char *cgroup, const char *file, long number)
{
    AUTO_CLOSE int fd = open(path_join(arena, cgroup, file), O_WRONLY | O_CLOEXEC);
    const char *text = arena_printf(arena, "%ld", number);

    return fd >= 0 && io_write_all(fd, text, strlen(text));
}

/* Where the process is or would be frozen, or NULL. */
static const char *cgroup_for(struct arena *arena, pid_t pid, const char *name)
{
    const char *lines = arena_printf(
        arena, "\n%s", proc_read(arena, AT_FDCWD, arena_printf(arena, "/proc/%d/cgroup", pid)));
    const char *line = strstr(lines, "\n0::/");
    const char *top = access("/sys/fs/cgroup/cgroup.controllers", F_OK) == 0
                          ? "/sys/fs/cgroup"
                          : "/sys/fs/cgroup/unified";

    if (!line || strstr(line, "/.."))
        return NULL;
    line += strlen("\n0::");
    const char *own = arena_printf(arena, "%s%.*s", top, (int)strcspn(line, "\n"), line);
    return text_starts_with(path_name(own), FROZEN_NAME) ? own : path_join(arena, own, name);
}

static bool freeze_by_cgroup(struct freezing *freezing, pid_t pid)
{
    struct arena *arena = freezing->arena;
    const char *cgroup = cgroup_for(arena, pid, freezing->name);

    return cgroup &&
           (!map_add(&freezing->seen, arena, cgroup) ||
            dprintf(freezing->journal, "%s\n", cgroup) > 0) &&
           (mkdir(cgroup, 0755) == 0 || errno == EEXIST) &&
           put(arena, cgroup, "cgroup.freeze", 1) && put(arena, cgroup, "cgroup.procs", pid);
}

/* A shell that is still in its wait would see its child stop. */
static void await_stop(pid_t pid)
{
    for (int round = 0; round < ROUND_LIMIT; round++) {
        struct arena arena = {0};
        bool stopped = strchr("TtZX", *process_status(&arena, pid, "State"));
        arena_free(&arena);
        if (stopped)
            return;
        usleep(1000);
    }
}

static void freeze(struct freezing *freezing, pid_t pid)
{
    struct arena *arena = freezing->arena;
    AUTO_CLOSE int process = pidfd_open(pid, 0);
    char state = *process_status(arena, pid, "State");

    if (!process_is_of(arena, pid, freezing->uid) || state == 'Z')
        return;
    /* A job that was stopped stays so afterwards. */
    if (freeze_by_cgroup(freezing, pid) || state == 'T') {
        freezing->result.processes++;
    } else if (dprintf(freezing->journal, "%d\n", pid) > 0 &&
               pidfd_send_signal(process, SIGSTOP, NULL, 0) == 0) {
        freezing->result.processes++;
        freezing->result.signalled++;
        await_stop(pid);
    } else if (process_is_of(arena, pid, freezing->uid)) {
        freezing->result.missed++;
    }
}

/*
 * A command can take any name, but lies two pid namespaces down. The guard is left to run: it acts
 * only for commands, and frozen it could hold the history's lock, or have to end a caller that it
 * was handing a descriptor.
 */
static bool is_our_own(struct arena *arena, pid_t pid)
{
    const char *ids = process_status(arena, pid, "NSpid");

    return strchr(ids, '\t') == strrchr(ids, '\t') &&
           text_starts_with(process_status(arena, pid, "Name"), "sbx");
}

/* Parents come first, so that no shell sees its job stop. Returns whether any process was new. */
static bool freeze_round(struct freezing *freezing)
{
    AUTO_CLOSEDIR DIR *all = io_opendir(AT_FDCWD, "/proc", 0);
    struct arena *arena = freezing->arena;
    bool found = false;

    freezing->result.missed += !all;
    for (const struct dirent *entry; all && (entry = io_next_entry(all));) {
        pid_t top = (pid_t)strtol(entry->d_name, NULL, 10);
        if (top <= 0 || !process_is_of(arena, top, freezing->uid) || !is_our_own(arena, top) ||
            strncmp(process_status(arena, top, "Name"), "sbxsh", strlen("sbxsh")) != 0)
            continue;
        pid_list below = processes_below(arena, top);
        VEC_EACH (pid, &below) {
            if (is_our_own(arena, *pid) ||
                !map_add(&freezing->seen, arena, arena_printf(arena, "%d", *pid)))
                continue;
            freeze(freezing, *pid);
            found = true;
        }
    }
    return found;
}

struct frozen freezer_freeze(struct arena *arena, uid_t uid, int journal)
{
    struct freezing freezing = {
        .arena = arena,
        .uid = uid,
        .journal = journal,
        .name = arena_printf(arena, FROZEN_NAME "%u-%s", uid, text_draw(arena, 8))};
    int round = 0;

    /* A process may have forked between the look at its children and its freezing. */
    freeze_round(&freezing);
    usleep(SETTLE_MICROSECONDS);
    while (freeze_round(&freezing) && round < ROUND_LIMIT)
        round++;
    freezing.result.missed += round == ROUND_LIMIT;
    return freezing.result;
}

static bool thaw_cgroup(struct arena *arena, const char *cgroup)
{
    if (!put(arena, cgroup, "cgroup.freeze", 0))
        return errno == ENOENT;
    for (int round = 0; round < ROUND_LIMIT && rmdir(cgroup) < 0 && errno == EBUSY; round++) {
        char *rest = proc_read(arena, AT_FDCWD, path_join(arena, cgroup, "cgroup.procs"));
        for (long pid; (pid = strtol(rest, &rest, 10)) > 0;)
            put(arena, path_parent(arena, cgroup), "cgroup.procs", pid);
    }
    return true;
}

/* Children come first, so that a shell wakes to find its job running. */
bool freezer_thaw(struct arena *arena, uid_t uid, char *journal)
{
    string_list lines = {0};

    while (journal)
        VEC_PUSH(arena, &lines, strsep(&journal, "\n"));
    while (lines.count--) {
        const char *line = lines.items[lines.count];
        pid_t pid = (pid_t)strtol(line, NULL, 10);
        AUTO_CLOSE int process = pid > 0 ? pidfd_open(pid, 0) : -1;
        if (process >= 0 && process_is_of(arena, pid, uid))
            pidfd_send_signal(process, SIGCONT, NULL, 0);
        if (line[0] == '/' && !thaw_cgroup(arena, line))
            return false;
    }
    return true;
}
