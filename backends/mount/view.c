#include "backends/mount/view.h"

#include "backends/confine/namespaces.h"
#include "backends/mount/mounts.h"
#include "backends/mount/place.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    PASSED_LIMIT = 1024
};

/* Takes a node of the old layout out of the view, with all below it. */
static void take_away(struct view *view, const struct node *old)
{
    struct arena *arena = &view->layout.arena;
    const char *path = old->step.path;

    place_remove(&(struct pass){view, &view->layout, .base = view->root, .base_path = "/"}, old);
    VEC_EACH (buried, &view->buried)
        if (node_hides(old) && path_within(path, buried->path) && strcmp(path, buried->path) != 0)
            place_unmount(arena, buried->fd, buried->path, path);
}

static bool is_in_place(const struct view *view, const struct node *old)
{
    /* A folder in one of ours may lie on an older mount of the host's, and go when that is removed.
     */
    if (old->step.kind == STEP_LINK || old->origin == NODE_ENTRY ||
        (!old->is_folder && place_is_in_own_folder(&view->layout, old)))
        return true;
    AUTO_CLOSE int point = place_open(view->root, old->step.path);
    return point >= 0 && mounts_id(point) == old->mount;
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
        return !place_is_alike(old, next) ||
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
    return next->absent || (parent->staging && !place_is_alike(old, next) &&
                            (old->is_folder != next->is_folder || old->step.kind == STEP_LINK ||
                             next->step.kind == STEP_LINK ||
                             (!old->is_folder && parent->step.kind == STEP_SCRATCH)));
}

/*
 * Unmounts a patch that nobody uses, such as that of a volume which the host has let go of, if it
 * lies on nothing but the very folder that its successor shows. Else it would stay, buried.
 */
static void lift_patch(struct view *view, const struct layout *layout, const struct node *old,
                       const struct node *next)
{
    struct buried *beneath = NULL;
    struct stat info;

    if (!old || old->origin != NODE_PATCH || next->origin != NODE_PATCH || next->absent ||
        old->step.kind != next->step.kind || layout_after(layout, next) > next + 1)
        return;
    VEC_EACH (buried, &view->buried)
        if (!strcmp(buried->path, next->step.path))
            beneath = buried;
    if (beneath && fstat(beneath->fd, &info) == 0 && info.st_dev == next->facts.device &&
        info.st_ino == next->facts.inode && !mounts_id(beneath->fd) &&
        place_unmount_unused(&view->layout.arena, view->root, next->step.path))
        io_close(&beneath->fd);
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
        bool stays = place_is_alike(held, child) &&
                     &before->nodes.items[held->step.parent] == old &&
                     is_in_place(pass->view, held);
        if (stays)
            place_open_way(pass, child);
        else
            lift_patch(pass->view, layout, held, child);
        if (!(stays ? update_below(pass, child, held, err) : place_node(pass, child, true, err)))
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
        AUTO_CLOSE int point = place_open_below(buried->fd, buried->path, path);
        if (point < 0 || !needs_cover(view, node, point))
            continue;
        /* A hidden folder is just empty here: a copy of what shows in it would go out of date. */
        AUTO_CLOSE int shown = node_hides(node) && node->is_folder
                                   ? place_open(view->staging.root, "/" STAGING_BENCH)
                                   : place_open(view->root, path);
        AUTO_CLOSE int tree =
            shown < 0 ? -1 : mounts_clone(shown, "", node_hides(node) ? READ_ONLY : 0);
        if ((tree < 0 || !mounts_attach(tree, point)) && !place_is_gone() && errno != EINVAL)
            return place_explain(err, node);
    }
    return true;
}

/* No file can be read in a folder that was removed, nor with Landlock on a mount that has gone. */
static bool is_out_of_reach(const struct view *view, const struct buried *buried)
{
    struct stat info;

    if (fstat(buried->fd, &info) < 0 || !info.st_nlink)
        return true;
    return view->has_landlock && mounts_is_detached(buried->fd);
}

/* A session may be busy for days, while volumes come and go. */
static void forget_gone(struct view *view)
{
    size_t kept = 0;

    VEC_EACH (buried, &view->buried)
        if (is_out_of_reach(view, buried))
            io_close(&buried->fd);
        else
            view->buried.items[kept++] = *buried;
    view->buried.count = kept;
    kept = 0;
    VEC_EACH (path, &view->remounted) {
        AUTO_CLOSE int fd = place_open(view->host, *path);
        if (fd >= 0 || errno != ENOENT)
            view->remounted.items[kept++] = *path;
    }
    view->remounted.count = kept;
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

    view->root = place_make_mount(view, pass->layout, root);
    return (view->root >= 0 && staging_attach(&view->staging, STAGING_ROOT, view->root)) ||
           place_explain(err, root);
}

static bool update_pins(struct view *view, struct error *err)
{
    return pins_update(&view->pins, &view->staging, view->plan, view->host) ||
           error_set(err, "cannot fix the folders above a denied path in place: %m; check the "
                          "limits on open files and mounts (fs.mount-max)");
}

bool view_fill(struct view *view, struct error *err)
{
    struct layout layout = view->layout;

    /* While nodes are placed, the view's layout is the one before. */
    view->layout = (struct layout){0};
    bool good = place_below(&(struct pass){view, &layout, false, view->root, "/"},
                            layout.nodes.items, view->root, err);
    view->layout = layout;
    return good && update_pins(view, err);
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
            place_unmount(&view->drafts_arena, view->root, "/", *path);
    arena_free(&view->drafts_arena);
    view->drafts = (string_list){0};
}

bool view_update(struct view *view, unsigned flags, struct error *err)
{
    struct layout layout;
    struct pass pass = {view, &layout, flags & VIEW_BUSY, view->root, "/"};
    bool is_first = view->root < 0;

    if (!pass.busy)
        clear_leftovers(view);
    const struct layout_request request = {.plan = view->plan,
                                           .host = view->host,
                                           .patches = list_patches(view, pass.busy),
                                           .last = &view->layout,
                                           .frozen = !(flags & VIEW_CHECKED),
                                           .busy = pass.busy,
                                           .patient = pass.busy && !(flags & VIEW_JOINING),
                                           .newcomers = &view->newcomers,
                                           .watch = &view->watch};
    view->watch.urgent = false;
    view->watch.changed &= !(flags & VIEW_CHECKED);
    bool good = layout_make(&layout, &request, err) &&
                (is_first ? place_root(&pass, err)
                          : update_below(&pass, layout.nodes.items, view->layout.nodes.items, err));
    struct layout old = view->layout;
    view->layout = layout;
    discard_staged(view, &old);
    arena_free(&old.arena);
    if (good && (flags & VIEW_CHECKED))
        uncover_drafts(view);
    forget_gone(view);
    VEC_EACH (buried, &view->buried)
        good = good && cover_buried(view, buried, err);
    return good && (is_first || update_pins(view, err));
}

bool view_start(struct view *view, int proc, struct error *err)
{
    *view = (struct view){.host = open("/", O_PATH | O_CLOEXEC), .root = -1, .proc = proc};
    watch_start(&view->watch);
    /* No step looks into the host's /proc. */
    AUTO_CLOSE int place = place_open(view->host, "/proc");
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
    AUTO_CLOSE int point = place_open(view->root, path);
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
    struct stat info;

    if (!node || !node_hides(node))
        return;
    if (draft) {
        if (!node->absent && !node->is_folder)
            cover_draft(view, path, draft);
        return;
    }
    AUTO_CLOSE int point = place_open(view->root, path);
    if (point < 0 || mounts_id(point) || fstat(point, &info) < 0)
        return;
    /* A folder is just empty until that update, which finds no such id and mounts it properly. */
    bool is_folder = S_ISDIR(info.st_mode);
    if (node->is_folder && !is_folder)
        return;
    AUTO_CLOSE int tree = is_folder ? mounts_clone(view->staging.root, STAGING_BENCH, READ_ONLY)
                                    : place_make_mount(view, &view->layout, node);
    if (tree >= 0 && mounts_attach(tree, point)) {
        node->mount = is_folder ? UINT64_MAX : mounts_id(tree);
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
