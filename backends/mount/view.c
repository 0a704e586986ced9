#include "backends/mount/view.h"

#include "backends/confine/namespaces.h"
#include "backends/mount/mounts.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

/* One pass over the steps. */
struct pass {
    struct view *view;
    bool first;
    bool joining; /* it makes new steps of a view in use */
    bool hold;
    bool waiting;
};

static int open_point(int root, const char *path)
{
    return path_open(root, path, O_PATH | O_NOFOLLOW);
}

bool view_bind(struct view *view, int fd, const char *name, const char *path)
{
    AUTO_CLOSE int tree = mounts_clone(fd, name, READ_ONLY);
    AUTO_CLOSE int point = tree < 0 ? -1 : open_point(view->root, path);

    return point >= 0 && mounts_attach(tree, point);
}

static bool is_absent(void)
{
    return errno == ENOENT || errno == ENOTDIR;
}

/*
 * The kernel refuses to rename or remove what is a mount point anywhere in the namespace. So a pin
 * is mounted in the host's tree, out of sight: in the view it would make rename fail with EXDEV.
 */
static int tree_for(const struct view *view, const struct step *step)
{
    return step->kind == STEP_PIN ? view->host : view->root;
}

/* Fails where it cannot tell: a second mount would bury the covers below the first. */
static bool look_for_mount(const struct view *view, const struct step *step, bool *mounted)
{
    struct statx info = {0};

    *mounted = step->kind >= STEP_FOLDER || step->kind == STEP_DEVICE;
    if (*mounted)
        return true;
    AUTO_CLOSE int point = open_point(tree_for(view, step), step->path);
    if (point < 0)
        return is_absent() || errno == ELOOP || errno == EACCES || errno == ESTALE;
    bool known = statx(point, "", AT_EMPTY_PATH, 0, &info) == 0;
    *mounted = info.stx_attributes & STATX_ATTR_MOUNT_ROOT;
    return known || is_absent() || errno == ESTALE;
}

/* On a full disk a command must still be able to clear it. That takes Landlock. */
static bool do_without(struct pass *pass, const struct step *step)
{
    struct view *view = pass->view;
    const struct step *steps = view->plan->steps.items;

    if (!view->fenced || !placeholders_lack_room() ||
        (!pass->first && !view->cramped[step - steps]))
        return false;
    for (; !view->cramped[step - steps]; step = &steps[step->parent]) {
        view->cramped[step - steps] = true;
        if (step->kind == STEP_WRITE && !view->full)
            view->full = step->path;
    }
    return true;
}

/* Opens what the host has at the step's path, which may be a placeholder. */
static int open_original(struct pass *pass, const struct step *step, struct stat *info)
{
    struct view *view = pass->view;
    AUTO_CLOSE int fd = open_point(view->host, step->path);

    if (fd < 0 ? errno != ENOENT : fstat(fd, info) < 0)
        return -1;
    if (fd >= 0 && !placeholder_marked(info))
        return io_take(&fd);
    if (fd < 0 && (step->placeholder.kind == PLACEHOLDER_NONE || !pass->hold)) {
        pass->waiting |= step->placeholder.kind != PLACEHOLDER_NONE;
        return -1;
    }
    if (!placeholders_hold(&view->placeholders, step->path, &step->placeholder) &&
        !do_without(pass, step))
        return -1;
    io_close(&fd);
    fd = open_point(view->host, step->path);
    return fd >= 0 && fstat(fd, info) == 0 ? io_take(&fd) : -1;
}

/* A private folder that outlasts the view is one of the host's, mounted in the staging tmpfs. */
static bool supply_scratch(struct view *view, const struct step *step, const char *name)
{
    AUTO_CLOSE int folder = path_open(view->host, step->text, O_PATH | O_DIRECTORY);
    AUTO_CLOSE int tree = folder < 0 ? -1 : mounts_clone(folder, "", PLAIN);
    AUTO_CLOSE int point = openat(view->staging.root, name, O_PATH | O_CLOEXEC);

    return tree >= 0 && point >= 0 && mounts_attach(tree, point);
}

static int from_staging(struct view *view, const struct step *step, const struct stat *original)
{
    const char **made = &view->staging_names[step - view->plan->steps.items];
    /* A masked file that is covered anew keeps its copy, as only that has a grant from Landlock. */
    bool keeps = *made && step->kind == STEP_BLANK && step->text && S_ISREG(original->st_mode);
    const char *name = keeps ? *made : staging_make(&view->staging, step, view->host, original);

    if (!name || (step->kind == STEP_SCRATCH && step->text && !supply_scratch(view, step, name)))
        return -1;
    *made = name;
    return mounts_clone(view->staging.root, name, step->kind == STEP_SCRATCH ? 0 : READ_ONLY);
}

/*
 * In the host's /proc, the kernel lets no process of another user namespace be followed by root,
 * cwd or fd, nor its mem or environ be opened. Read-only, the rest of it cannot be changed either.
 */
static int make_proc(struct view *view)
{
    /* uid 0 needs no capability to write the kernel's settings. */
    int own = mounts_new("proc", NULL, NULL, (geteuid() ? PLAIN : READ_ONLY) | MOUNT_ATTR_NOEXEC);
    AUTO_CLOSE int hosts = io_take(&view->host_proc);

    view->shows_host_proc = own < 0 && errno == EPERM && hosts >= 0;
    return view->shows_host_proc ? io_take(&hosts) : own;
}

/* The detached mount that a step puts in place. */
static int make_mount(struct view *view, const struct step *step, int original,
                      const struct stat *info)
{
    switch (step->kind) {
    case STEP_WRITE:
        return mounts_clone(original, "", PLAIN);
    case STEP_PIN:
        return mounts_clone(original, "", 0);
    case STEP_DEVICE:
        return mounts_clone(original, "", READ_ONLY & ~MOUNT_ATTR_NODEV);
    case STEP_PROC:
        return make_proc(view);
    case STEP_TERMINALS:
        return mounts_new("devpts", "ptmxmode", "666", MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC);
    case STEP_READ:
        /* Programs that look for a file take an empty one better than a socket. */
        if (S_ISSOCK(info->st_mode) && placeholder_marked(info) &&
            step->placeholder.kind != PLACEHOLDER_PLAIN_SOCKET)
            return from_staging(view, step, info);
        return mounts_clone(original, "", READ_ONLY);
    default:
        return from_staging(view, step, info);
    }
}

/* Where the step lies in a folder of our making, its name in the staging tmpfs; else NULL. */
static const char *name_in_staging(struct view *view, const struct step *step)
{
    const char *folder = view->staging_names[step->parent];

    if (!folder || step == view->plan->steps.items)
        return NULL;
    return arena_printf(view->arena, "%s/%s", folder,
                        path_below(step->path, view->plan->steps.items[step->parent].path));
}

bool view_open_way(struct view *view, const struct step *step)
{
    const struct step *parent = &view->plan->steps.items[step->parent];
    const char *name = view->staging_names[step->parent];
    struct arena scratch = {0};
    bool good = true;

    /* Such a blank lies along the way to another step. */
    if (!parent->closed || !name || step->kind == STEP_LINK ||
        (step->kind == STEP_BLANK && !step->text))
        return true;
    for (const char *path = parent->path; good && strcmp(path, step->path) != 0;) {
        good = staging_fill(&view->staging, &scratch, name, view->host, path);
        path = path_toward(&scratch, path, step->path);
        name = arena_printf(&scratch, "%s/%s", name, path_name(path));
    }
    arena_free(&scratch);
    return good;
}

static bool put_in_place(struct view *view, const struct step *step, int tree)
{
    const char *name = name_in_staging(view, step);
    struct stat info;

    if (name && (fstat(tree, &info) < 0 ||
                 !staging_make_point(&view->staging, name, S_ISDIR(info.st_mode)) ||
                 !view_open_way(view, step)))
        return false;
    bool is_root = step == view->plan->steps.items;
    AUTO_CLOSE int point = open_point(is_root ? view->host : tree_for(view, step), step->path);
    if (point < 0 || !mounts_attach(tree, point))
        return false;
    return !is_root || (view->root = fcntl(tree, F_DUPFD_CLOEXEC, 0)) >= 0;
}

static bool apply(struct pass *pass, const struct step *step)
{
    struct view *view = pass->view;
    AUTO_CLOSE int original = -1;
    struct stat info = {0};

    if (step->kind == STEP_LINK) {
        const char *name = name_in_staging(view, step);
        return !name || staging_make_link(&view->staging, name, step->text);
    }
    if (step->kind < STEP_FOLDER) {
        original = open_original(pass, step, &info);
        if (original < 0)
            return is_absent();
        /* The plan followed every link, so this one is newer, and its target has no rule. */
        if ((pass->first || pass->joining) && S_ISLNK(info.st_mode) && step->kind != STEP_PIN) {
            errno = ELOOP;
            return false;
        }
    }
    AUTO_CLOSE int tree = make_mount(view, step, original, &info);
    return tree >= 0 && put_in_place(view, step, tree);
}

static bool explain(struct error *err, const struct step *step)
{
    if (step->kind == STEP_PROC && errno == EPERM)
        return error_unavailable(err,
                                 "cannot mount a new /proc, as parts of the host's are covered; "
                                 "in a container, unmask it (Docker: --security-opt "
                                 "systempaths=unconfined), or set enableWeakerNestedSandbox");
    if (errno == ELOOP)
        return error_set(err, "a link took the place of %s, or of a folder above it; try again",
                         step->path);
    return error_set(err,
                     "cannot set up %s inside (%s): %m; check its file system for room and "
                     "permissions, and that it can hold a socket",
                     step->path, step->reason);
}

static bool open_trees(struct view *view)
{
    struct stat info;

    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return false;
    view->host = view->placeholders.host = open("/", O_PATH | O_CLOEXEC);
    view->staging.root = mounts_new("tmpfs", "mode", "700", PLAIN);
    /* Only an attached mount can be cloned from. No step looks into the host's /proc. */
    AUTO_CLOSE int place = open_point(view->host, "/proc");
    if (view->plan->host_proc)
        view->host_proc = mounts_clone(place, "", READ_ONLY | MOUNT_ATTR_NOEXEC);
    if (view->staging.root < 0 || place < 0 || !mounts_attach(view->staging.root, place) ||
        fstat(view->staging.root, &info) < 0)
        return false;
    view->staging.device = info.st_dev;
    return true;
}

bool view_enter(struct view *view, struct arena *arena, const struct plan *plan, uint64_t fenced,
                struct error *err)
{
    struct pass pass = {.view = view, .first = true, .hold = true};

    *view = (struct view){.plan = plan,
                          .arena = arena,
                          .host = -1,
                          .root = -1,
                          .host_proc = -1,
                          .fenced = fenced,
                          .staging = {.arena = arena, .root = -1},
                          .staging_names = arena_alloc(arena, plan->steps.count * sizeof(char *)),
                          .cramped = arena_alloc(arena, plan->steps.count * sizeof(bool)),
                          .placeholders = {.arena = arena}};
    clock_gettime(CLOCK_REALTIME_COARSE, &view->born);
    if (!open_trees(view))
        return namespaces_explain(err, "mount in the sandbox's namespace");
    VEC_EACH (step, &plan->steps) {
        if (!apply(&pass, step))
            return explain(err, step);
        if (!fenced && !shadows_make(view, step, err))
            return false;
    }
    spare_files_prepare(view);
    /* The view is the top mount on "/", so ".." leads nowhere, as after pivot_root. */
    if (fchdir(view->root) < 0 || chroot(".") < 0)
        return namespaces_explain(err, "enter the sandbox's root");
    return true;
}

bool view_guards(const struct view *view, const struct step *step)
{
    const struct step *steps = view->plan->steps.items;

    return step != steps && step->kind < STEP_FOLDER && step_shows_host(&steps[step->parent]);
}

bool view_mend(struct view *view, bool hold, bool *waiting, struct error *err)
{
    struct pass pass = {.view = view, .hold = hold};

    VEC_EACH (step, &view->plan->steps) {
        bool mounted;
        if (!look_for_mount(view, step, &mounted))
            return explain(err, step);
        if (mounted)
            continue;
        /* The host may still be at work on the name: the next pass sees what became of it. */
        if (!apply(&pass, step)) {
            if (!is_absent())
                return explain(err, step);
            pass.waiting = true;
        }
    }
    *waiting = pass.waiting;
    return true;
}

bool view_add(struct view *view, const struct step *step, bool is_new)
{
    struct pass pass = {.view = view, .joining = true, .hold = true};
    bool mounted = false;

    return (is_new || look_for_mount(view, step, &mounted)) && (mounted || apply(&pass, step));
}

bool view_uncover(struct view *view, const char *path)
{
    struct arena scratch = {0};
    const char *parent = path_parent(&scratch, path);
    const int trees[] = {view->root, view->host};

    for (size_t i = 0; i < COUNT_OF(trees); i++) {
        AUTO_CLOSE int folder = open_point(trees[i], parent);
        /* A cover whose text has changed lies on top of the earlier ones. */
        for (bool more = fchdir(folder) == 0; more;)
            more = umount2(path_name(path), MNT_DETACH | UMOUNT_NOFOLLOW) == 0;
    }
    arena_free(&scratch);
    return fchdir(view->root) == 0;
}

void view_leave(struct view *view)
{
    if (view->root >= 0 && fchdir(view->root) == 0)
        umount2(".", MNT_DETACH);
    io_close(&view->root);
}
