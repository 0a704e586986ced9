#include "backends/mount/view.h"

#include "backends/confine/namespaces.h"
#include "backends/mount/mounts.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    BRIDGE_LIMIT = 1 << 20,
    PASSED_LIMIT = 1024,
};

/* A folder of the host's that a newer mount lies on, and that a process may still be in. */
struct buried {
    const char *path;
    int fd;
};

/* One update. The view's layout is still the old one. */
struct pass {
    struct view *view;
    struct layout *layout;
    bool busy;
    int base; /* the mount below which nodes are being placed, and its path */
    const char *base_path;
};

/* `base` is the folder at `base_path`, which `path` lies within. */
static int open_below(int base, const char *base_path, const char *path)
{
    const char *rest = base_path[1] ? path + strlen(base_path) : path;

    return path_open(base, rest[0] ? rest : "/", O_PATH | O_NOFOLLOW);
}

static int open_point(int root, const char *path)
{
    return open_below(root, "/", path);
}

/* The host, or a command, has changed the name since the layout was made. The watch will tell. */
static bool is_gone(void)
{
    return errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == ESTALE;
}

/* Where the node lies in a folder of our making, its name in the staging tmpfs; else NULL. */
static const char *name_in_staging(struct layout *layout, const struct node *node)
{
    const struct node *parent = &layout->nodes.items[node->step.parent];

    if (!parent->staging || node == parent)
        return NULL;
    return arena_printf(&layout->arena, "%s/%s", parent->staging,
                        path_below(node->step.path, parent->step.path));
}

/* There nobody but init can take a mount point away. */
static bool lies_in_own_folder(const struct layout *layout, const struct node *node)
{
    const struct node *parent = &layout->nodes.items[node->step.parent];

    return parent->staging && parent->step.kind != STEP_SCRATCH;
}

/* A private folder that outlasts the view is one of the host's, mounted in the staging tmpfs. */
static bool supply_scratch(struct view *view, const struct node *node)
{
    AUTO_CLOSE int folder = path_open(view->host, node->step.text, O_PATH | O_DIRECTORY);
    AUTO_CLOSE int tree = folder < 0 ? -1 : mounts_clone(folder, "", PLAIN);

    return tree >= 0 && staging_attach(&view->staging, node->staging, tree);
}

static bool stage(struct view *view, struct arena *arena, struct node *node)
{
    const struct step *step = &node->step;
    struct stat original = {.st_mode = node->is_folder ? S_IFDIR : S_IFREG};

    if (step->kind == STEP_BLANK || step->kind == STEP_COPY) {
        AUTO_CLOSE int fd = open_point(view->host, step->path);
        if (fd < 0 || fstat(fd, &original) < 0)
            return false;
    }
    node->staging = staging_make(&view->staging, arena, step, view->host, &original);
    if (node->staging && node->origin == NODE_SHADOW)
        return fchmodat(view->staging.root, node->staging, (node->facts.mode & 0755) | 0500, 0) ==
               0;
    return node->staging &&
           (step->kind != STEP_SCRATCH || !step->text || supply_scratch(view, node));
}

static int clone_original(const struct view *view, const struct node *node, unsigned attributes)
{
    AUTO_CLOSE int original = open_point(view->host, node->step.path);

    return original < 0 ? -1 : mounts_clone(original, "", attributes);
}

/* The detached mount that a node puts in place. */
static int make_mount(struct view *view, struct arena *arena, struct node *node)
{
    switch (node->step.kind) {
    case STEP_WRITE:
        return clone_original(view, node, PLAIN);
    case STEP_READ:
        return clone_original(view, node, READ_ONLY);
    case STEP_DEVICE:
        return clone_original(view, node, READ_ONLY & ~MOUNT_ATTR_NODEV);
    case STEP_PROC:
        return io_take(&view->proc);
    case STEP_TERMINALS:
        return mounts_new("devpts", "ptmxmode", "666", MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC);
    default:
        if (!node->staging && !stage(view, arena, node))
            return -1;
        return mounts_clone(view->staging.root, node->staging,
                            node->step.kind == STEP_SCRATCH ? 0 : READ_ONLY);
    }
}

/* If the node lies in a closed folder, lets what the host has along the way not seem deleted. */
static bool open_way(struct pass *pass, const struct node *node)
{
    const struct step *step = &node->step;
    const struct node *parent = &pass->layout->nodes.items[step->parent];
    struct arena *arena = &pass->layout->arena;
    const char *name = parent->staging;

    /* A blank file there only fills in a tracked name for git, and opens no way of its own. */
    if (!parent->step.closed || !name || step->kind == STEP_LINK ||
        (step->kind == STEP_BLANK && !step->text))
        return true;
    for (const char *path = parent->step.path; strcmp(path, step->path) != 0;) {
        if (!staging_fill(&pass->view->staging, arena, name, pass->view->host, path))
            return false;
        path = path_toward(arena, path, step->path);
        name = arena_printf(arena, "%s/%s", name, path_name(path));
    }
    return true;
}

static void unmount(struct arena *arena, int base, const char *base_path, const char *path)
{
    AUTO_CLOSE int folder = open_below(base, base_path, path_parent(arena, path));

    if (folder >= 0)
        mounts_detach(folder, path_name(path));
}

/* Takes a node of the old layout out of the view, with all below it. */
static void take_away(struct view *view, const struct node *old)
{
    struct arena *arena = &view->layout.arena;
    const char *name = name_in_staging(&view->layout, old);
    const char *path = old->step.path;

    unmount(arena, view->root, "/", path);
    if (name)
        staging_remove(&view->staging, name);
    VEC_EACH (buried, &view->buried)
        if (node_hides(old) && path_within(path, buried->path) && strcmp(path, buried->path) != 0)
            unmount(arena, buried->fd, buried->path, path);
}

static bool explain(struct error *err, const struct node *node)
{
    return error_set(err,
                     "cannot set up %s inside%s%s%s: %m; check the limits on open files and "
                     "mounts (fs.mount-max), and the folders that lead to it",
                     node->step.path, node->step.reason ? " (" : "", node->step.reason ?: "",
                     node->step.reason ? ")" : "");
}

static bool is_alike(const struct node *old, const struct node *node)
{
    return old && !old->absent && !old->buries && !node->absent &&
           old->step.kind == node->step.kind && old->step.closed == node->step.closed &&
           old->is_folder == node->is_folder &&
           (old->origin == NODE_SHADOW) == (node->origin == NODE_SHADOW) &&
           (node->origin == NODE_SHADOW || !memcmp(&old->facts, &node->facts, sizeof(node->facts)));
}

static bool is_in_place(const struct view *view, const struct node *old)
{
    /* A folder in one of ours may lie on an older mount of the host's, and go when that is removed.
     */
    if (old->step.kind == STEP_LINK || old->origin == NODE_ENTRY ||
        (!old->is_folder && lies_in_own_folder(&view->layout, old)))
        return true;
    AUTO_CLOSE int point = open_point(view->root, old->step.path);
    return point >= 0 && mounts_id(point) == old->mount;
}

static void note_burial(struct view *view, const struct node *node, int *point)
{
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY};
    struct stat info;

    /* A mount point of our own making leads nowhere. */
    if (!mounts_id(*point) && fstat(*point, &info) == 0 && info.st_dev == view->staging.device)
        return;
    view->untidy = true;
    if (!node->is_folder)
        return;
    /* This fails unless it is a mount of its own, on which no file is open for writing. */
    if (node->step.kind != STEP_WRITE)
        mount_setattr(*point, "", AT_EMPTY_PATH, &read_only, sizeof(read_only));
    VEC_PUSH(&view->busy_arena, &view->buried,
             (struct buried){arena_strdup(&view->busy_arena, node->step.path), io_take(point)});
}

static bool place(struct pass *pass, struct node *node, bool in_sight, struct error *err);

static bool place_below(struct pass *pass, struct node *node, int tree, struct error *err)
{
    struct pass inner = {pass->view, pass->layout, pass->busy, tree, node->step.path};

    for (struct node *next = node + 1, *end = layout_after(pass->layout, node); next < end; next++)
        if (!place(&inner, next, false, err))
            return false;
    return true;
}

/* Returns the place to mount the node on. */
static int make_point(struct pass *pass, const struct node *node)
{
    const char *name = name_in_staging(pass->layout, node);

    if (name &&
        (!staging_make_point(&pass->view->staging, name, node->is_folder) || !open_way(pass, node)))
        return -1;
    return open_below(pass->base, pass->base_path, node->step.path);
}

/*
 * The kernel mounts nothing on a file that has been unlinked, so a file in a folder of our making
 * is unmounted before its successor comes. Meanwhile readers find this copy in the mount point.
 */
static void bridge(struct view *view, const char *name, int tree)
{
    char path[32];
    struct stat info;

    if (fstat(tree, &info) < 0 || !S_ISREG(info.st_mode) || info.st_size > BRIDGE_LIMIT)
        return;
    snprintf(path, sizeof(path), "self/fd/%d", tree);
    AUTO_CLOSE int source = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    AUTO_CLOSE int copy = openat(view->staging.root, name, O_WRONLY | O_TRUNC | O_CLOEXEC);
    if (source >= 0 && sendfile(copy, source, NULL, BRIDGE_LIMIT) >= 0)
        fchmod(copy, (info.st_mode & 0555) | S_IRUSR);
}

/* Sets errno as for a name that is gone if it has not. */
static bool has_type_of(int fd, const struct node *node)
{
    struct stat info;
    bool has = fstat(fd, &info) < 0 || S_ISDIR(info.st_mode) == node->is_folder;

    errno = has ? errno : ENOTDIR;
    return has;
}

/* Unmounts what is at the node's path, and opens the point anew. */
static bool clear_point(struct pass *pass, const struct node *node, int *point)
{
    unmount(&pass->layout->arena, pass->base, pass->base_path, node->step.path);
    io_close(point);
    *point = open_below(pass->base, pass->base_path, node->step.path);
    return *point >= 0;
}

static bool attach(struct pass *pass, struct node *node, int tree, bool in_sight)
{
    AUTO_CLOSE int point = make_point(pass, node);

    if (point < 0)
        return false;
    bool replaces = in_sight && mounts_id(point);
    if (replaces && !node->is_folder && lies_in_own_folder(pass->layout, node)) {
        bridge(pass->view, name_in_staging(pass->layout, node), tree);
        if (!clear_point(pass, node, &point))
            return false;
    }
    /* ENOENT: the old mount shows a folder that the host has removed, so nothing is lost with it.
     */
    if (!mounts_attach(tree, point) &&
        !(errno == ENOENT && replaces && node->is_folder && clear_point(pass, node, &point) &&
          mounts_attach(tree, point))) {
        if (point >= 0 && has_type_of(point, node))
            has_type_of(tree, node);
        return false;
    }
    if (in_sight && pass->busy)
        note_burial(pass->view, node, &point);
    return true;
}

/* Mounts one node. One that is `in_sight` of running processes comes with all below it. */
static bool place(struct pass *pass, struct node *node, bool in_sight, struct error *err)
{
    struct view *view = pass->view;
    const struct node *old = layout_find(&view->layout, node->step.path);
    bool has_nodes_below =
        in_sight && node->is_folder && layout_after(pass->layout, node) > node + 1;

    node->absent |= pass->layout->nodes.items[node->step.parent].absent;
    if (node->absent)
        return true;
    if (node->step.kind == STEP_LINK) {
        const char *name = name_in_staging(pass->layout, node);
        return !name || staging_make_link(&view->staging, name, node->step.text) ||
               explain(err, node);
    }
    if (node->step.kind == STEP_SCRATCH && is_alike(old, node))
        node->staging = arena_strdup(&pass->layout->arena, old->staging);
    AUTO_CLOSE int tree = make_mount(view, &pass->layout->arena, node);
    if (tree >= 0 && has_nodes_below && !has_type_of(tree, node))
        io_close(&tree);
    if (tree >= 0 && has_nodes_below) {
        if (!staging_attach(&view->staging, STAGING_BENCH, tree))
            return explain(err, node);
        if (!place_below(pass, node, tree, err))
            return false;
    }
    if (tree >= 0 && attach(pass, node, tree, in_sight)) {
        node->mount = node->origin == NODE_ENTRY ? 0 : mounts_id(tree);
        return true;
    }
    /* An entry that cannot be shown, such as a dead file server's, is only missing. */
    if ((!is_gone() || node->step.kind == STEP_SCRATCH) && node->origin != NODE_ENTRY &&
        node->origin != NODE_PATCH)
        return explain(err, node);
    if (has_nodes_below)
        mounts_detach(view->staging.root, STAGING_BENCH);
    for (struct node *end = layout_after(pass->layout, node); node < end; node++)
        node->absent = true;
    return true;
}

static bool has_covers_below(const struct layout *layout, const struct node *node)
{
    for (const struct node *below = node + 1, *end = layout_after(layout, node); below < end;
         below++)
        if (node_hides(below))
            return true;
    return false;
}

/* Whether `old` must be unmounted, as opposed to staying, or lying under `next`, its successor. */
static bool must_go(const struct pass *pass, const struct node *old, struct node *next)
{
    struct view *view = pass->view;
    const struct node *parent = &view->layout.nodes.items[old->step.parent];

    if (!next)
        return true;
    if (!pass->busy)
        return !is_alike(old, next) ||
               strcmp(pass->layout->nodes.items[next->step.parent].step.path, parent->step.path) !=
                   0;
    /*
     * The host has moved the folder away, and if it then removed it, a mount on top would go too.
     * Unmounted, it loses its covers, so a process that is still in it must be kept out by
     * Landlock.
     */
    if (old->lingers || (old->is_folder && step_shows_host(&old->step) &&
                         (next->absent || (parent->staging && step_shows_host(&next->step) &&
                                           old->facts.inode != next->facts.inode &&
                                           old->facts.device == next->facts.device)))) {
        view->untidy = true;
        /* A server keeps a workspace that was renamed, until another takes its place. */
        bool stays =
            (next->absent && next->origin == NODE_STEP) ||
            (!view->has_landlock && (old->lingers || has_covers_below(&view->layout, old)));
        next->lingers = stays && next->absent;
        return !stays;
    }
    /* On a file of the host's, a moment with no cover is a moment in which it can be read. */
    return next->absent || (parent->staging && !is_alike(old, next) &&
                            (old->is_folder != next->is_folder || old->step.kind == STEP_LINK ||
                             next->step.kind == STEP_LINK ||
                             (!old->is_folder && parent->step.kind == STEP_SCRATCH)));
}

/* Brings all below a node that stays up to date. */
static bool update_below(struct pass *pass, struct node *node, const struct node *old,
                         struct error *err)
{
    struct layout *before = &pass->view->layout;
    struct layout *layout = pass->layout;

    node->mount = old->mount;
    node->staging = old->staging ? arena_strdup(&layout->arena, old->staging) : NULL;
    for (const struct node *child = old + 1, *end = layout_after(before, old); child < end;
         child = child->absent ? child + 1 : layout_after(before, child))
        if ((!child->absent || child->lingers) &&
            must_go(pass, child, layout_find(layout, child->step.path)))
            take_away(pass->view, child);
    for (struct node *child = node + 1, *end = layout_after(layout, node); child < end;
         child = child->absent ? child + 1 : layout_after(layout, child)) {
        const struct node *held = layout_find(before, child->step.path);
        bool stays = is_alike(held, child) && &before->nodes.items[held->step.parent] == old &&
                     is_in_place(pass->view, held);
        if (stays)
            open_way(pass, child);
        if (!(stays ? update_below(pass, child, held, err) : place(pass, child, true, err)))
            return false;
    }
    return true;
}

static bool needs_cover(const struct view *view, const struct node *node, int point)
{
    struct statvfs mount;
    struct stat info;

    if (node_hides(node))
        return fstat(point, &info) == 0 && info.st_dev != view->staging.device;
    return node->step.kind == STEP_READ && node->origin == NODE_STEP &&
           fstatvfs(point, &mount) == 0 && !(mount.f_flag & ST_RDONLY);
}

/* Repeats in a buried folder what the view takes away below it. */
static bool cover_buried(struct view *view, const struct buried *buried, struct error *err)
{
    VEC_EACH (node, &view->layout.nodes) {
        const char *path = node->step.path;
        if (node->absent || node->origin == NODE_ENTRY || !path_within(path, buried->path) ||
            !strcmp(path, buried->path))
            continue;
        AUTO_CLOSE int point = open_below(buried->fd, buried->path, path);
        if (point < 0 || !needs_cover(view, node, point))
            continue;
        /* A hidden folder is just empty here: a copy of what shows in it would go out of date. */
        AUTO_CLOSE int shown = node_hides(node) && node->is_folder
                                   ? open_point(view->staging.root, "/" STAGING_BENCH)
                                   : open_point(view->root, path);
        AUTO_CLOSE int tree =
            shown < 0 ? -1 : mounts_clone(shown, "", node_hides(node) ? READ_ONLY : 0);
        if ((tree < 0 || !mounts_attach(tree, point)) && !is_gone() && errno != EINVAL)
            return explain(err, node);
    }
    return true;
}

static void clear_leftovers(struct view *view)
{
    VEC_EACH (buried, &view->buried) {
        struct node *node = layout_find(&view->layout, buried->path);
        io_close(&buried->fd);
        if (node)
            node->buries = true;
    }
    /* A copy of a folder holds on to the mounts that were below it, and they cannot go one by one.
     */
    VEC_EACH (path, &view->remounted)
        VEC_EACH (node, &view->layout.nodes)
            node->buries |= step_shows_host(&node->step) && path_within(*path, node->step.path);
    VEC_EACH (name, &view->passed)
        staging_detach(&view->staging, *name);
    arena_free(&view->busy_arena);
    view->buried = (__typeof__(view->buried)){0};
    view->passed = view->remounted = (string_list){0};
    view->untidy = false;
}

/*
 * A folder that a process may be in is not unmounted when its node goes: that would cut the process
 * off from the view, and take the covers below it away. A patch goes on top instead.
 */
static string_list list_patches(struct view *view, bool busy)
{
    struct layout *layout = &view->layout;
    string_list patches = {0};

    VEC_EACH (path, &view->differing)
        VEC_PUSH(&layout->arena, &patches, *path);
    VEC_EACH (path, &view->remounted)
        VEC_PUSH(&layout->arena, &patches, *path);
    VEC_EACH (node, &layout->nodes)
        if (busy && node->is_folder && !node->absent && node->origin != NODE_ENTRY &&
            (!node_hides(node) || layout_after(layout, node) > node + 1))
            VEC_PUSH(&layout->arena, &patches, node->step.path);
    return patches;
}

static bool place_root(struct pass *pass, struct error *err)
{
    struct view *view = pass->view;
    struct node *root = pass->layout->nodes.items;

    view->root = make_mount(view, &pass->layout->arena, root);
    if (view->root < 0 || !staging_attach(&view->staging, STAGING_ROOT, view->root))
        return explain(err, root);
    return place_below(pass, root, view->root, err);
}

/* Files of our making that no node shows any more. Their mounts keep them as long as they need. */
static void discard_staged(struct view *view, const struct layout *old)
{
    VEC_EACH (node, &old->nodes) {
        const char *name = node->staging;
        const struct node *next = name ? layout_find(&view->layout, node->step.path) : NULL;
        if (name && !node->is_folder && name[0] <= '9' &&
            !(next && next->staging && !strcmp(next->staging, name)))
            staging_remove(&view->staging, name);
    }
}

/* One that the plan has come to hide keeps its cover. */
static void uncover_drafts(struct view *view)
{
    VEC_EACH (path, &view->drafts)
        if (!layout_find(&view->layout, *path))
            unmount(&view->drafts_arena, view->root, "/", *path);
    arena_free(&view->drafts_arena);
    view->drafts = (string_list){0};
}

bool view_update(struct view *view, unsigned flags, struct error *err)
{
    struct layout layout;
    struct pass pass = {view, &layout, flags & VIEW_BUSY, view->root, "/"};

    if (!pass.busy)
        clear_leftovers(view);
    const struct layout_request request = {.plan = view->plan,
                                           .host = view->host,
                                           .patches = list_patches(view, pass.busy),
                                           .frozen = flags & VIEW_CHECKED ? NULL : &view->layout,
                                           .watch = &view->watch};
    view->watch.urgent = false;
    view->watch.changed &= !(flags & VIEW_CHECKED);
    bool good =
        layout_make(&layout, &request, err) &&
        (view->root < 0 ? place_root(&pass, err)
                        : update_below(&pass, layout.nodes.items, view->layout.nodes.items, err));
    struct layout old = view->layout;
    view->layout = layout;
    discard_staged(view, &old);
    arena_free(&old.arena);
    if (good && (flags & VIEW_CHECKED))
        uncover_drafts(view);
    VEC_EACH (buried, &view->buried)
        good = good && cover_buried(view, buried, err);
    return good && (pins_update(&view->pins, &view->staging, view->plan, view->host) ||
                    error_set(err, "cannot fix the folders above a denied path in place: %m; check "
                                   "the limits on open files and mounts (fs.mount-max)"));
}

bool view_start(struct view *view, int proc, struct error *err)
{
    *view = (struct view){.host = open("/", O_PATH | O_CLOEXEC), .root = -1, .proc = proc};
    watch_start(&view->watch);
    /* No step looks into the host's /proc. */
    AUTO_CLOSE int place = open_point(view->host, "/proc");
    return (place >= 0 && staging_start(&view->staging, place)) ||
           namespaces_explain(err, "mount in the sandbox's namespace");
}

bool view_can_show(const struct view *view, const struct plan *plan)
{
    const struct step *root = &view->layout.nodes.items->step;

    return root->kind == plan->steps.items->kind && root->closed == plan->steps.items->closed;
}

/*
 * A mount moves with a file that is renamed. So a draft that is covered in time is never open under
 * the hidden name. One that keeps its own name is uncovered again at the next checked update.
 */
static void cover_draft(struct view *view, const char *original, const char *name)
{
    struct arena *arena = &view->drafts_arena;
    const char *path = path_join(arena, path_parent(arena, original), name);
    AUTO_CLOSE int point = open_point(view->root, path);
    AUTO_CLOSE int tree = point < 0 || mounts_id(point)
                              ? -1
                              : mounts_clone(view->staging.root, STAGING_CLOSED, READ_ONLY);

    if (tree >= 0 && mounts_attach(tree, point))
        VEC_PUSH(arena, &view->drafts, path);
}

/* A whole update would take many times as long. One follows, and sees to any failure here. */
static void hurry(void *data, const char *path, const char *draft)
{
    struct view *view = data;
    struct node *node = layout_find(&view->layout, path);

    if (!node || node->is_folder || !node_hides(node))
        return;
    if (draft) {
        if (!node->absent)
            cover_draft(view, path, draft);
        return;
    }
    AUTO_CLOSE int point = open_point(view->root, path);
    if (point < 0 || mounts_id(point))
        return;
    AUTO_CLOSE int tree = make_mount(view, &view->layout.arena, node);
    if (tree >= 0 && mounts_attach(tree, point)) {
        node->mount = mounts_id(tree);
        node->absent = false;
    }
}

bool view_read_watch(struct view *view)
{
    return watch_read(&view->watch, hurry, view);
}

bool view_follow_host(struct view *view, int tree, const string_list *changed,
                      const string_list *differing, struct error *err)
{
    struct arena arena = {0};
    const char *name = staging_name(&view->staging, &arena);
    int host = staging_attach(&view->staging, name, tree) ? fcntl(tree, F_DUPFD_CLOEXEC, 0) : -1;

    if (view->host_name)
        staging_detach(&view->staging, view->host_name);
    close(view->host);
    arena_free(&view->host_arena);
    view->host = host;
    view->host_name = name;
    view->differing = string_list_copy(&arena, differing);
    view->host_arena = arena;
    VEC_EACH (path, changed)
        if (!string_list_has(&view->remounted, *path))
            VEC_PUSH(&view->busy_arena, &view->remounted, arena_strdup(&view->busy_arena, *path));
    view->untidy = true;
    return host >= 0 ||
           error_set(err, "cannot take in the host's new mounts: %m; check fs.mount-max");
}

int view_expose(struct view *view, int file, bool writable)
{
    const char *name = arena_printf(&view->busy_arena, STAGING_ANCHOR "/%s",
                                    staging_name(&view->staging, &view->busy_arena));
    AUTO_CLOSE int tree = mounts_clone(file, "", writable ? 0 : MOUNT_ATTR_RDONLY);

    if (tree < 0 || !staging_attach(&view->staging, name, tree))
        return -1;
    VEC_PUSH(&view->busy_arena, &view->passed, name);
    /* A descriptor outlives its mount, but /dev/fd can then no longer open it again. */
    if (view->passed.count > PASSED_LIMIT)
        staging_detach(&view->staging, view->passed.items[view->passed.count - PASSED_LIMIT - 1]);
    view->untidy = true;
    return io_take(&tree);
}
