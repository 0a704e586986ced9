#include "backends/confine/landlock.h"

#include "lib/base/guard_support.h"
#include "lib/base/io.h"
#include "lib/base/landlock_abi.h"
#include "lib/base/pass.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define READ LANDLOCK_ACCESS_FS_READ_FILE
#define WRITE (LANDLOCK_ACCESS_FS_WRITE_FILE | FS_TRUNCATE)
#define REMOVE (LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE)
#define CHANGE_FOLDER                                                                            \
    (REMOVE | LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |                        \
     LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_SYM | \
     LANDLOCK_ACCESS_FS_REFER)
#define MAKE_DEVICE (LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK)

#define REMEDY "see sbxctl doctor"

bool landlock_start(struct landlock *landlock, bool host_sockets, struct error *err)
{
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    struct ruleset_attributes wanted = {READ | WRITE | CHANGE_FOLDER | MAKE_DEVICE, 0, 0};

    if (abi < 0 && !landlock_is_absent(errno))
        return error_set(err, "cannot use Landlock: %m; " REMEDY);
    /* The first version would forbid moving files between folders. */
    if (abi < ABI_REFER) {
        *landlock = (struct landlock){.ruleset = -1};
        return true;
    }
    if (abi < ABI_TRUNCATE)
        wanted.handled_access_fs &= ~FS_TRUNCATE;
    /* Signals are not scoped: a command may have to end one that runs in another domain. */
    if (abi >= ABI_SCOPES)
        wanted.scoped = SCOPE_ABSTRACT_SOCKET;
    /* With no path granted this right, only sockets made within the same domain can be reached. */
    landlock->fences_sockets = abi >= ABI_SOCKETS && !host_sockets;
    if (landlock->fences_sockets)
        wanted.handled_access_fs |= FS_RESOLVE_UNIX;
    landlock->guarded = !guard_obstacle();
    landlock->handled = wanted.handled_access_fs;
    landlock->ruleset = (int)syscall(SYS_landlock_create_ruleset, &wanted, sizeof(wanted), 0);
    return landlock->ruleset >= 0 || error_set(err, "cannot make a Landlock ruleset: %m; " REMEDY);
}

static bool grant(const struct landlock *landlock, int fd, uint64_t rights)
{
    struct landlock_path_beneath_attr rule = {.allowed_access = rights & landlock->handled,
                                              .parent_fd = fd};

    if (!landlock->handled)
        return true;
    return granted_note(landlock->granted, fd, rule.allowed_access) &&
           (landlock->ruleset < 0 || syscall(SYS_landlock_add_rule, landlock->ruleset,
                                             LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0);
}

/* A name that is gone, or that we may not look up, needs no grant. */
static bool is_out_of_reach(void)
{
    return errno == ENOENT || errno == ENOTDIR || errno == EACCES || errno == ENOTCONN ||
           errno == ESTALE;
}

/* A run of the plan's secrets. */
struct secrets {
    const struct plan *plan;
    const char *const *first;
    const char *const *end;
};

static bool leads_to_secret(struct secrets secrets, const char *folder, const char *name)
{
    size_t length = strlen(name);

    for (const char *const *secret = secrets.first; secret < secrets.end; secret++) {
        const char *rest = path_below(*secret, folder);
        if (!strncmp(rest, name, length) && (!rest[length] || rest[length] == '/'))
            return true;
    }
    return false;
}

static bool grant_sibling(const struct landlock *landlock, int fd, const char *folder,
                          const char *name, struct secrets secrets)
{
    if (leads_to_secret(secrets, folder, name))
        return true;
    AUTO_CLOSE int sibling = openat(fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    return sibling < 0 ? is_out_of_reach() : grant(landlock, sibling, READ) || errno == EBADFD;
}

/* For a folder such as a /home of mode 711: the entries that the texts mention. */
static bool grant_mentioned(const struct landlock *landlock, int fd, const char *folder,
                            const string_list *texts, struct secrets secrets)
{
    char name[NAME_MAX + 1];

    VEC_EACH (text, texts)
        for (const char *at = *text; (at = strstr(at, folder)); at++) {
            const char *rest = path_below(at, folder);
            snprintf(name, sizeof(name), "%.*s", (int)strcspn(rest, "/:"), rest);
            if (rest[-1] == '/' && name[strspn(name, ".")] &&
                !grant_sibling(landlock, fd, folder, name, secrets))
                return false;
        }
    return true;
}

static bool grant_siblings(const struct landlock *landlock, int fd, const char *folder,
                           struct secrets secrets)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(fd, ".", 0);

    landlock->granted->unsteady |= !dir;
    if (!dir)
        return is_out_of_reach() &&
               grant_mentioned(landlock, fd, folder, &secrets.plan->granted, secrets) &&
               grant_mentioned(landlock, fd, folder, &secrets.plan->environment, secrets);
    for (struct dirent *entry; (entry = io_next_entry(dir));)
        if (entry->d_type != DT_LNK && !grant_sibling(landlock, fd, folder, entry->d_name, secrets))
            return false;
    return errno == 0;
}

/*
 * Landlock can only allow. So a folder that holds a secret gets no grant, and each of its other
 * entries does: whatever the host later puts under the secret's name has none.
 */
static bool grant_tree(const struct landlock *landlock, struct arena *arena, int host,
                       const char *path, struct secrets secrets)
{
    while (secrets.first < secrets.end && !path_within(*secrets.first, path))
        secrets.first++;
    while (secrets.first < secrets.end && !path_within(secrets.end[-1], path))
        secrets.end--;
    if (secrets.first < secrets.end && !strcmp(*secrets.first, path))
        return true;

    AUTO_CLOSE int fd = path_open(host, path, O_PATH | O_NOFOLLOW);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0)
        return is_out_of_reach();
    if (secrets.first == secrets.end || !S_ISDIR(info.st_mode))
        return grant(landlock, fd, READ);
    granted_note_folder(landlock->granted, path, &info);
    if (!grant_siblings(landlock, fd, path, secrets))
        return false;
    while (secrets.first < secrets.end) {
        const char *next = path_toward(arena, path, *secrets.first);
        struct secrets below = {secrets.plan, secrets.first, secrets.first};
        while (below.end < secrets.end && path_within(*below.end, next))
            below.end++;
        if (!grant_tree(landlock, arena, host, next, below))
            return false;
        secrets.first = below.end;
    }
    return true;
}

bool landlock_grant_reading(const struct landlock *landlock, const struct plan *plan, int host,
                            struct error *err)
{
    const string_list *list = &plan->secrets;
    struct secrets secrets = {plan, list->items,
                              list->count ? list->items + list->count : list->items};
    const struct step *root = plan->steps.items;
    struct arena arena = {0};
    bool good = true;

    /* The root, and each place where the host shows through something of ours. */
    VEC_EACH (step, &plan->steps)
        if (good && landlock->handled && step->kind == STEP_READ &&
            (step == root || !step_shows_host(&root[step->parent])))
            good = grant_tree(landlock, &arena, host, step->path, secrets) ||
                   error_set(err, "cannot give Landlock the rules for reading %s: %m; " REMEDY,
                             step->path);
    arena_free(&arena);
    return good;
}

/* A private folder with nothing of the host's below it holds only sockets that were made inside. */
static uint64_t socket_right(const struct plan *plan, const struct step *step)
{
    const struct step *next = step + 1;
    bool is_bare =
        next == plan->steps.items + plan->steps.count || !path_within(next->path, step->path);

    return step->kind == STEP_SCRATCH && is_bare ? FS_RESOLVE_UNIX : 0;
}

/*
 * Harnesses send a command's output to a new file in the host's /tmp. The view does not show that
 * folder, so this grant serves only to open such a descriptor again, as /dev/stdout does.
 */
static bool grant_spool(const struct landlock *landlock, const struct view *view)
{
    AUTO_CLOSE int fd = view->plan->spool && !landlock->guarded
                            ? path_open(view->host, view->plan->spool, O_PATH)
                            : -1;

    return fd < 0 || grant(landlock, fd, WRITE);
}

static bool grant_step(const struct landlock *landlock, const struct view *view,
                       const struct step *step)
{
    struct stat info;

    if (step->kind == STEP_READ || step->kind == STEP_PIN || step->kind == STEP_LINK)
        return true;
    AUTO_CLOSE int fd = path_open(view->root, step->path, O_PATH);
    if (fd < 0 || fstat(fd, &info) < 0)
        return is_out_of_reach();
    switch (step->kind) {
    case STEP_WRITE:
    case STEP_SCRATCH:
        if (landlock->guarded)
            return grant(landlock, fd, READ | socket_right(view->plan, step));
        if (view->cramped[step - view->plan->steps.items])
            return grant(landlock, fd, READ | WRITE | REMOVE);
        return grant(landlock, fd,
                     READ | WRITE | (S_ISDIR(info.st_mode) ? CHANGE_FOLDER : 0) |
                         socket_right(view->plan, step));
    case STEP_DEVICE:
    case STEP_TERMINALS:
    case STEP_PROC:
        return grant(landlock, fd, READ | WRITE);
    default:
        /* Only a file that is ours: the host may have replaced a cover by now. */
        return !S_ISREG(info.st_mode) || info.st_dev != view->staging.device ||
               grant(landlock, fd, READ);
    }
}

bool landlock_grant_steps(const struct landlock *landlock, const struct view *view,
                          struct error *err)
{
    if (!grant_spool(landlock, view))
        return error_set(err, "cannot give Landlock the rule for output files: %m; " REMEDY);
    VEC_EACH (step, &view->plan->steps)
        if (!grant_step(landlock, view, step))
            return error_set(err, "cannot give Landlock the rule for %s: %m; " REMEDY, step->path);
    VEC_EACH (file, &view->spare_files.files) {
        AUTO_CLOSE int fd = openat(view->staging.root, *file, O_PATH | O_CLOEXEC);
        if (fd < 0 || !grant(landlock, fd, READ))
            return error_set(err,
                             "cannot give Landlock the rules for " STAND_IN_FOLDER ": %m; " REMEDY);
    }
    VEC_EACH (path, &view->plan->unix_sockets) {
        AUTO_CLOSE int fd = landlock->fences_sockets ? path_open(view->root, *path, O_PATH) : -1;
        if (fd >= 0 && !grant(landlock, fd, FS_RESOLVE_UNIX))
            return error_set(err, "cannot give Landlock the rule for %s: %m; " REMEDY, *path);
    }
    return true;
}

bool landlock_grant_descriptor(const struct landlock *landlock, int fd, struct error *err)
{
    int flags = fcntl(fd, F_GETFL);
    struct stat info;

    if (flags < 0 || (flags & O_PATH) || fstat(fd, &info) < 0 || S_ISDIR(info.st_mode))
        return true;
    int mode = flags & O_ACCMODE;
    /* Pipes, sockets and the like have no path, need no rule, and are refused one with EBADFD. */
    return grant(landlock, fd, (mode != O_WRONLY ? READ : 0) | (mode != O_RDONLY ? WRITE : 0)) ||
           errno == EBADFD ||
           error_set(err, "cannot give Landlock the rule for descriptor %d: %m; " REMEDY, fd);
}

bool landlock_enforce(const struct landlock *landlock, struct error *err)
{
    return !landlock->handled ||
           syscall(SYS_landlock_restrict_self, landlock->ruleset, 0, 0, 0, 0, pass_value()) == 0 ||
           error_set(err, "cannot switch Landlock on: %m; it takes at most 16 nested sandboxes");
}
