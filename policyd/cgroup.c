#include "policyd/cgroup.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/proc.h"
#include "lib/daemon/places.h"
#include "lib/session/unit.h"

#include <bsd/stdlib.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#define MOUNT_POINT "/sys/fs/cgroup"
#define SUBTREE UNIT_SESSIONS
#define LOCK_FILE RUN_FOLDER "/cgroups.lock" /* shared while they are made */

enum {
    MICROSECONDS_PER_PERCENT = 1000, /* of the kernel's period of 100 ms */
    UNLISTED = 0711,                 /* an account that could open a folder could lock it */
};

static const struct controller {
    const char *name;
    const char *limit[2]; /* for version 1, and version 2 */
    const char *unlimited[2];
    const char *witness[2];
} controllers[CGROUP_LIMITS] = {
    [LIMIT_MEMORY] = {"memory",
                      {"memory.limit_in_bytes", "memory.max"},
                      {"-1", "max"},
                      {"memory.oom_control", "memory.events"}},
    [LIMIT_PROCESSES] = {"pids",
                         {"pids.max", "pids.max"},
                         {"max", "max"},
                         {"pids.events", "pids.events"}},
    [LIMIT_CPU] = {"cpu", {"cpu.cfs_quota_us", "cpu.max"}, {"-1", "max"}, {NULL, NULL}},
};

struct subtree {
    enum limit kind;
    bool unified;
    const char *path; /* NULL if the controller is not mounted */
};

static bool is_cgroup(const char *path, bool unified)
{
    struct statfs info;

    return statfs(path, &info) == 0 &&
           info.f_type == (unified ? CGROUP2_SUPER_MAGIC : CGROUP_SUPER_MAGIC);
}

/*
 * In version 2 it lies beside the daemon's own cgroup. One whose children have controllers can take
 * no process, so below it the subtree would keep systemd from starting the daemon again.
 */
static struct subtree find_subtree(struct arena *arena, enum limit kind)
{
    const char *name = controllers[kind].name;
    char *rest = proc_read(arena, AT_FDCWD, "/proc/self/cgroup");
    struct subtree subtree = {.kind = kind};
    const char *parent = NULL;

    for (char *own; (own = strsep(&rest, "\n")) && strsep(&own, ":") && own;) {
        const char *list = arena_printf(arena, ",%s,", strsep(&own, ":"));
        subtree.unified = !strcmp(list, ",,");
        if (own && subtree.unified)
            parent = arena_printf(arena, MOUNT_POINT "%s", path_parent(arena, own));
        else if (own && strstr(list, arena_printf(arena, ",%s,", name)))
            parent = arena_printf(arena, MOUNT_POINT "/%s%s", name, own);
        if (parent)
            break;
    }
    if (parent && is_cgroup(parent, subtree.unified))
        subtree.path = arena_printf(arena, "%s%s" SUBTREE, parent,
                                    parent[strlen(parent) - 1] == '/' ? "" : "/");
    return subtree;
}

static bool put(struct arena *arena, const char *folder, const char *name, const char *text)
{
    AUTO_CLOSE int fd = open(path_join(arena, folder, name), O_WRONLY | O_CLOEXEC);

    return fd >= 0 && write(fd, text, strlen(text)) >= 0;
}

static bool make(const char *folder)
{
    return (mkdir(folder, UNLISTED) == 0 || errno == EEXIST) && chmod(folder, UNLISTED) == 0;
}

static bool hand_down(struct arena *arena, const struct subtree *subtree, const char *folder)
{
    return !subtree->unified || put(arena, folder, "cgroup.subtree_control",
                                    arena_printf(arena, "+%s", controllers[subtree->kind].name));
}

static bool set_limit(struct arena *arena, const struct subtree *subtree, const char *folder,
                      long value)
{
    const struct controller *controller = &controllers[subtree->kind];
    const char *file = controller->limit[subtree->unified];
    long scale = subtree->kind == LIMIT_CPU ? MICROSECONDS_PER_PERCENT : 1;
    const char *text =
        value ? arena_printf(arena, "%ld", value * scale) : controller->unlimited[subtree->unified];

    if (subtree->kind != LIMIT_MEMORY)
        return put(arena, folder, file, text);
    /* Swap would take what is over the limit. A kernel that has none lacks its files. */
    if (subtree->unified)
        return put(arena, folder, file, text) &&
               (put(arena, folder, "memory.swap.max", value ? "0" : "max") || errno == ENOENT);
    /* The one limit may never be above the other, so either may have to be written first. */
    bool done = put(arena, folder, file, text);
    return (put(arena, folder, "memory.memsw.limit_in_bytes", text) || errno == ENOENT) &&
           (done || put(arena, folder, file, text));
}

/* NULL if the subtree is there, and has its controller. */
static const char *open_subtree(struct arena *arena, const struct subtree *subtree)
{
    const char *name = controllers[subtree->kind].name;

    if (!subtree->path)
        return arena_printf(arena, "sbxpolicyd finds no %s controller in " MOUNT_POINT, name);
    if (!make(subtree->path))
        return arena_printf(arena, "sbxpolicyd cannot make %s: %m", subtree->path);
    if (!hand_down(arena, subtree, subtree->path))
        return arena_printf(arena, "%s has no %s controller; see Delegate= in sbxpolicyd's unit",
                            subtree->path, name);
    return NULL;
}

/* Returns the session's folder, or NULL. Its descriptor stays open, for the lock. */
static const char *prepare(const struct enlistment *enlistment, struct arena *arena,
                           const struct subtree *subtree)
{
    const char *account = arena_printf(arena, "%s/%u", subtree->path, enlistment->uid);
    const char *session = arena_printf(arena, "%s/%d", account, enlistment->init);
    long shared = enlistment->of_account[subtree->kind];
    long own = enlistment->of_session[subtree->kind];

    return make(account) && set_limit(arena, subtree, account, shared) &&
                   hand_down(arena, subtree, account) && make(session) &&
                   set_limit(arena, subtree, session, !shared || own < shared ? own : 0) &&
                   flock(open(session, O_RDONLY | O_CLOEXEC), LOCK_SH) == 0
               ? session
               : NULL;
}

static int take_lock(int how)
{
    AUTO_CLOSE int lock = open(LOCK_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    return lock >= 0 && flock(lock, how) == 0 ? io_take(&lock) : -1;
}

bool cgroup_enlist(struct enlistment *enlistment, struct arena *arena, struct error *err)
{
    AUTO_CLOSE int lock = take_lock(LOCK_SH);
    const char *entered = "";

    if (lock < 0)
        return error_set(err, "sbxpolicyd cannot lock " LOCK_FILE ": %m");
    for (enum limit kind = 0; kind < CGROUP_LIMITS; kind++) {
        if (!enlistment->of_account[kind] && !enlistment->of_session[kind])
            continue;
        struct subtree subtree = find_subtree(arena, kind);
        const char *witness = controllers[kind].witness[subtree.unified];
        if ((enlistment->faults[kind] = open_subtree(arena, &subtree)))
            continue;
        const char *session = prepare(enlistment, arena, &subtree);
        if (!session ||
            (strcmp(session, entered) != 0 &&
             !put(arena, session, "cgroup.procs", arena_printf(arena, "%d", enlistment->process))))
            return error_set(err,
                             "sbxpolicyd cannot apply the %s limit in %s: %m; if it has just been "
                             "lowered, end the account's sessions with sbxctl kill",
                             controllers[kind].name, subtree.path);
        entered = session;
        enlistment->witnesses[kind] = witness ? path_join(arena, session, witness) : NULL;
    }
    return true;
}

/* While its init lives, a session may hold memory with no process: files in /dev/shm. */
static void sweep_account(int subtree, const char *name)
{
    AUTO_CLOSEDIR DIR *account = io_opendir(subtree, name, 0);

    for (const struct dirent *entry; account && (entry = io_next_entry(account));) {
        pid_t init = (pid_t)strtonum(entry->d_name, 1, INT32_MAX, NULL);
        if (!init || kill(init, 0) == 0)
            continue;
        AUTO_CLOSE int session = openat(dirfd(account), entry->d_name, O_RDONLY | O_CLOEXEC);
        if (session >= 0 && flock(session, LOCK_EX | LOCK_NB) == 0)
            unlinkat(dirfd(account), entry->d_name, AT_REMOVEDIR);
    }
    unlinkat(subtree, name, AT_REMOVEDIR);
}

/* The kernel removes no cgroup that has a process or a child. */
void cgroup_sweep(void)
{
    struct arena arena = {0};

    for (enum limit kind = 0; kind < CGROUP_LIMITS; kind++) {
        const char *path = find_subtree(&arena, kind).path;
        AUTO_CLOSEDIR DIR *subtree = path ? io_opendir(AT_FDCWD, path, 0) : NULL;
        AUTO_CLOSE int lock = subtree ? take_lock(LOCK_EX | LOCK_NB) : -1;
        if (!subtree || lock < 0)
            continue;
        for (const struct dirent *entry; (entry = io_next_entry(subtree));)
            if (entry->d_type == DT_DIR)
                sweep_account(dirfd(subtree), entry->d_name);
        rmdir(path);
    }
    arena_free(&arena);
}
