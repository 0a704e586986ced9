#include "backends/confine/landlock.h"

#include "backends/mount/mounts.h"
#include "backends/mount/view.h"
#include "lib/base/io.h"
#include "lib/base/landlock_abi.h"
#include "lib/base/pass.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define READ LANDLOCK_ACCESS_FS_READ_FILE
#define WRITE (LANDLOCK_ACCESS_FS_WRITE_FILE | FS_TRUNCATE)
#define CHANGE_FOLDER                                                                           \
    (LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |                           \
     LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK | \
     LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_SYM)
#define MAKE_DEVICE (LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK)
#define MOVE LANDLOCK_ACCESS_FS_REFER

#define REMEDY "see sbxctl doctor"

bool landlock_find_abi(long *abi, struct error *err)
{
    *abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (*abi < 0 && !landlock_is_absent(errno))
        return error_set(err, "cannot use Landlock: %m; " REMEDY);
    /* The first version would forbid moving files between folders. */
    if (*abi < ABI_REFER)
        *abi = 0;
    return true;
}

struct ruleset {
    int fd;
    uint64_t handled;
};

/* A name that is absent needs no grant. */
static bool grant(const struct ruleset *ruleset, int root, const char *path, uint64_t rights)
{
    AUTO_CLOSE int fd = path_open(root, path, O_PATH);
    struct landlock_path_beneath_attr rule = {.allowed_access = rights & ruleset->handled,
                                              .parent_fd = fd};

    if (fd < 0)
        return errno == ENOENT;
    return syscall(SYS_landlock_add_rule, ruleset->fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

/*
 * mq_open opens a file on a mount that no path leads to. A rule holds for every mount of a file
 * system, and this one is the sandbox's own, as its IPC namespace is. A kernel may have none.
 * The mount stays open, since to let go of it the kernel would wait for an RCU grace period.
 */
static bool grant_queues(const struct ruleset *ruleset)
{
    int queues = mounts_new("mqueue", NULL, NULL, 0);

    return queues < 0 || grant(ruleset, queues, "/", READ | WRITE);
}

static bool grant_all(const struct ruleset *ruleset, const struct view *view)
{
    const char *spool = view->plan->spool;

    VEC_EACH (step, &view->plan->steps)
        if ((step->kind == STEP_DEVICE || step->kind == STEP_TERMINALS ||
             step->kind == STEP_PROC) &&
            !grant(ruleset, view->root, step->path, READ | WRITE))
            return false;
    /* With a guard the first plan has none of these, or Landlock leaves sockets to the guard. */
    VEC_EACH (path, &view->plan->unix_sockets)
        if ((ruleset->handled & FS_RESOLVE_UNIX) &&
            !grant(ruleset, view->root, *path, FS_RESOLVE_UNIX))
            return false;
    /*
     * The view does not show the host's /tmp. That grant serves only to open a passed descriptor
     * again, as /dev/stdin does, where init cannot mount it: a file with no name.
     */
    return grant_queues(ruleset) &&
           grant(ruleset, view->staging.root, "/" STAGING_ANCHOR,
                 READ | (ruleset->handled & CHANGE_FOLDER ? 0 : MOVE)) &&
           (!spool || grant(ruleset, view->host, spool, READ));
}

int landlock_make_rules(const struct landlock_terms *terms, const struct view *view,
                        struct error *err)
{
    struct ruleset_attributes wanted = {READ | MOVE | MAKE_DEVICE, 0, 0};

    if (terms->fences_writes)
        wanted.handled_access_fs |= WRITE | CHANGE_FOLDER;
    if (terms->abi < ABI_TRUNCATE)
        wanted.handled_access_fs &= ~FS_TRUNCATE;
    if (terms->abi >= ABI_SCOPES)
        wanted.scoped = SCOPE_ABSTRACT_SOCKET | SCOPE_SIGNAL;
    /* With no path granted this right, only sockets made within the same domain can be reached. */
    if (terms->fences_sockets)
        wanted.handled_access_fs |= FS_RESOLVE_UNIX;
    AUTO_CLOSE int fd = (int)syscall(SYS_landlock_create_ruleset, &wanted, sizeof(wanted), 0);
    if (fd >= 0 && grant_all(&(struct ruleset){fd, wanted.handled_access_fs}, view))
        return io_take(&fd);
    error_format(err, ERROR_FAULT, "cannot give Landlock its rules: %m; " REMEDY);
    return -1;
}

bool landlock_enforce(int ruleset, struct error *err)
{
    return syscall(SYS_landlock_restrict_self, ruleset, 0, 0, 0, 0, pass_value()) == 0 ||
           error_set(err, "cannot switch Landlock on: %m; it takes at most 16 nested sandboxes");
}
