#include "backends/mount/place.h"

#include "backends/mount/mounts.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum {
    BRIDGE_LIMIT = 1 << 20
};

int place_open_below(int base, const char *base_path, const char *path)
{
    const char *rest = base_path[1] ? path + strlen(base_path) : path;

    return path_open(base, rest[0] ? rest : "/", O_PATH | O_NOFOLLOW);
}

int place_open(int root, const char *path)
{
    return place_open_below(root, "/", path);
}

bool place_is_gone(void)
{
    return errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == ESTALE;
}

const char *place_name_in_staging(struct layout *layout, const struct node *node)
{
    const struct node *parent = &layout->nodes.items[node->step.parent];

    if (!parent->staging || node == parent)
        return NULL;
    return arena_printf(&layout->arena, "%s/%s", parent->staging,
                        path_below(node->step.path, parent->step.path));
}

bool place_is_in_own_folder(const struct layout *layout, const struct node *node)
{
    const struct node *parent = &layout->nodes.items[node->step.parent];

    return parent->staging && parent->step.kind != STEP_SCRATCH;
}

static int clone_folder(const struct view *view, const char *path)
{
    AUTO_CLOSE int folder = path_open(view->host, path, O_PATH | O_DIRECTORY);

    return folder < 0 ? -1 : mounts_clone(folder, "", PLAIN);
}

/* A private folder that outlasts the view is one of the host's, mounted in the staging tmpfs. */
static bool supply_scratch(struct view *view, const struct node *node)
{
    AUTO_CLOSE int tree = clone_folder(view, node->step.text);

    return tree >= 0 && staging_attach(&view->staging, node->staging, tree);
}

/* Fills in what a node of our making takes over from the host's file. */
static bool describe_original(const struct view *view, const struct node *node,
                              struct stat *original)
{
    *original = (struct stat){.st_mode = node->is_folder ? S_IFDIR : S_IFREG};
    if (node->step.kind != STEP_BLANK && node->step.kind != STEP_COPY)
        return true;
    AUTO_CLOSE int fd = place_open(view->host, node->step.path);
    return fd >= 0 && fstat(fd, original) == 0;
}

static bool stage(struct view *view, struct arena *arena, struct node *node)
{
    const struct step *step = &node->step;
    struct stat original;

    if (!describe_original(view, node, &original))
        return false;
    node->staging = staging_make(&view->staging, arena, step, view->host, &original);
    if (node->staging && node->origin == NODE_SHADOW)
        return fchmodat(view->staging.root, node->staging, (node->facts.mode & 0755) | 0500, 0) ==
               0;
    return node->staging &&
           (step->kind != STEP_SCRATCH || !step->text || supply_scratch(view, node));
}

static int clone_original(const struct view *view, const struct node *node, unsigned attributes)
{
    AUTO_CLOSE int original = place_open(view->host, node->step.path);

    return original < 0 ? -1 : mounts_clone(original, "", attributes);
}

int place_make_mount(struct view *view, struct layout *layout, struct node *node)
{
    switch (node->step.kind) {
    case STEP_WRITE:
        return clone_original(view, node, PLAIN);
    case STEP_READ:
        return clone_original(view, node, READ_ONLY);
    case STEP_DEVICE:
        return clone_original(view, node, READ_ONLY & ~MOUNT_ATTR_NODEV);
    case STEP_LAYER:
        return layers_mount(&view->layers, &view->staging, view->host, layout, node);
    case STEP_HOME:
        return clone_folder(view, node->step.text);
    case STEP_PROC:
        return io_take(&view->proc);
    case STEP_TERMINALS:
        return mounts_new("devpts", "ptmxmode", "666", MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC);
    default:
        if (!node->staging && !stage(view, &layout->arena, node))
            return -1;
        if (node->step.kind == STEP_COPY &&
            layout->nodes.items[node->step.parent].step.kind == STEP_LAYER)
            return fchmodat(view->staging.root, node->staging, 0600, 0) < 0
                       ? -1
                       : mounts_clone(view->staging.root, node->staging, 0);
        return mounts_clone(view->staging.root, node->staging,
                            node->step.kind == STEP_SCRATCH ? 0 : READ_ONLY);
    }
}

bool place_open_way(struct pass *pass, const struct node *node)
{
    const struct step *step = &node->step;
    const struct node *parent = &pass->layout->nodes.items[step->parent];
    struct arena *arena = &pass->layout->arena;
    const char *name = parent->staging;

    if (!parent->step.closed || !name || step->kind == STEP_LINK)
        return true;
    /* A blank file only fills in a tracked name for git, and brings no other names along. */
    if (step->kind == STEP_BLANK && !step->text)
        return fchmodat(pass->view->staging.root, name, 0111, 0) == 0;
    for (const char *path = parent->step.path; strcmp(path, step->path) != 0;) {
        if (!staging_fill(&pass->view->staging, arena, name, pass->view->host, path))
            return false;
        path = path_toward(arena, path, step->path);
        name = arena_printf(arena, "%s/%s", name, path_name(path));
    }
    return true;
}

void place_unmount(struct arena *arena, int base, const char *base_path, const char *path)
{
    AUTO_CLOSE int folder = place_open_below(base, base_path, path_parent(arena, path));

    if (folder >= 0)
        mounts_detach(folder, path_name(path));
}

/* A mount point that has been mounted over may hold earlier ones, for paths further down. */
static void clear_below(const struct pass *pass, const char *name, const char *path)
{
    struct arena *arena = &pass->layout->arena;
    int staging = pass->view->staging.root;
    AUTO_CLOSEDIR DIR *dir = io_opendir(staging, name, O_NOFOLLOW);

    for (struct dirent *entry; dir && (entry = io_next_entry(dir));) {
        const char *below = path_join(arena, path, entry->d_name);
        place_unmount(arena, pass->base, pass->base_path, below);
        if (entry->d_type == DT_DIR)
            clear_below(pass, arena_printf(arena, "%s/%s", name, entry->d_name), below);
        unlinkat(dirfd(dir), entry->d_name, entry->d_type == DT_DIR ? AT_REMOVEDIR : 0);
    }
}

void place_remove(const struct pass *pass, const struct node *node)
{
    const char *name = place_name_in_staging(pass->layout, node);

    place_unmount(&pass->layout->arena, pass->base, pass->base_path, node->step.path);
    if (place_is_in_own_folder(pass->layout, node))
        clear_below(pass, name, node->step.path);
    if (name)
        staging_remove(&pass->view->staging, name);
}

bool place_unmount_unused(struct arena *arena, int root, const char *path)
{
    AUTO_CLOSE int folder = place_open(root, path_parent(arena, path));

    return folder >= 0 && umount2(arena_printf(arena, "self/fd/%d/%s", folder, path_name(path)),
                                  UMOUNT_NOFOLLOW) == 0;
}

bool place_explain(struct error *err, const struct node *node)
{
    return error_set(err,
                     "cannot set up %s inside%s%s%s: %m; check the limits on open files and "
                     "mounts (fs.mount-max), and the folders that lead to it",
                     node->step.path, node->step.reason ? " (" : "", node->step.reason ?: "",
                     node->step.reason ? ")" : "");
}

bool place_is_alike(const struct node *old, const struct node *node)
{
    return old && !old->absent && !old->buries && !node->absent &&
           old->step.kind == node->step.kind && old->step.closed == node->step.closed &&
           old->is_folder == node->is_folder &&
           (old->origin == NODE_SHADOW) == (node->origin == NODE_SHADOW) &&
           (node->origin == NODE_SHADOW || !memcmp(&old->facts, &node->facts, sizeof(node->facts)));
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
    if (node->step.kind != STEP_WRITE && !step_is_private(&node->step))
        mount_setattr(*point, "", AT_EMPTY_PATH, &read_only, sizeof(read_only));
    VEC_PUSH(&view->busy_arena, &view->buried,
             (struct buried){arena_strdup(&view->busy_arena, node->step.path), io_take(point)});
}

static bool is_mounted_entry(const struct node *node)
{
    return node->origin == NODE_ENTRY && node->step.kind == STEP_READ;
}

/*
 * Mounts the entries of a new shadow directory, on its mount `tree`. They are most of what a new
 * session costs, so each is found by its name alone. One that cannot be shown is only missing.
 * One call then makes them all read-only, so nothing else may be on `tree` yet, and no process may
 * see it. Fails with errno.
 */
static bool place_entries(const struct pass *pass, struct node *shadow, int tree)
{
    const struct view *view = pass->view;
    AUTO_CLOSE int original = place_open(view->host, shadow->step.path);
    AUTO_CLOSE int points = openat(view->staging.root, shadow->staging, O_PATH | O_CLOEXEC);

    for (struct node *node = shadow + 1, *end = layout_after(pass->layout, shadow); node < end;
         node++) {
        if (!is_mounted_entry(node) || node->absent ||
            &pass->layout->nodes.items[node->step.parent] != shadow)
            continue;
        const char *name = path_name(node->step.path);
        AUTO_CLOSE int entry = mounts_clone(original, name, 0);
        node->absent =
            entry < 0 ||
            (node->is_folder ? mkdirat(points, name, 0) : mknodat(points, name, S_IFREG, 0)) < 0 ||
            move_mount(entry, "", tree, name, MOVE_MOUNT_F_EMPTY_PATH) < 0;
        if (node->absent)
            unlinkat(points, name, node->is_folder ? AT_REMOVEDIR : 0);
    }
    struct mount_attr change = {.attr_set = READ_ONLY};
    return mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof(change)) == 0;
}

bool place_below(struct pass *pass, struct node *node, int tree, struct error *err)
{
    struct pass inner = {pass->view, pass->layout, pass->busy, tree, node->step.path};

    if (node->origin == NODE_SHADOW && !place_entries(pass, node, tree))
        return place_explain(err, node);
    for (struct node *next = node + 1, *end = layout_after(pass->layout, node); next < end; next++)
        if (is_mounted_entry(next))
            next->absent |= pass->layout->nodes.items[next->step.parent].absent;
        else if (!place_node(&inner, next, false, err))
            return false;
    return true;
}

/* Commands may have put anything in a layer or the private home, also where a mount belongs. */
static bool make_private_point(struct pass *pass, const struct node *node)
{
    const struct step *parent = &pass->layout->nodes.items[node->step.parent].step;

    if (!step_is_private(parent))
        return true;
    AUTO_CLOSE int root = place_open_below(pass->base, pass->base_path, parent->path);
    return root >= 0 &&
           layers_make_point(&pass->layout->arena, root, path_below(node->step.path, parent->path),
                             node->is_folder);
}

/* Returns the place to mount the node on. */
static int make_point(struct pass *pass, const struct node *node)
{
    const char *name = place_name_in_staging(pass->layout, node);

    if (name && (!staging_make_point(&pass->view->staging, name, node->is_folder) ||
                 !place_open_way(pass, node)))
        return -1;
    return make_private_point(pass, node)
               ? place_open_below(pass->base, pass->base_path, node->step.path)
               : -1;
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
    place_unmount(&pass->layout->arena, pass->base, pass->base_path, node->step.path);
    io_close(point);
    *point = place_open_below(pass->base, pass->base_path, node->step.path);
    return *point >= 0;
}

static bool attach(struct pass *pass, struct node *node, int tree, bool in_sight)
{
    AUTO_CLOSE int point = make_point(pass, node);

    if (point < 0)
        return false;
    bool replaces = in_sight && mounts_id(point);
    if (replaces && !node->is_folder && place_is_in_own_folder(pass->layout, node)) {
        bridge(pass->view, place_name_in_staging(pass->layout, node), tree);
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

static bool is_own_file(const struct layout *layout, const struct node *node)
{
    enum step_kind kind = node->step.kind;

    return !node->is_folder && place_is_in_own_folder(layout, node) &&
           (kind == STEP_HIDE || kind == STEP_BLANK || kind == STEP_COPY || kind == STEP_FILE);
}

/* A file of our making needs no mount in a folder of our making. */
static bool write_own_file(struct pass *pass, const struct node *node)
{
    struct view *view = pass->view;
    const char *name = place_name_in_staging(pass->layout, node);
    struct stat original;

    if (!describe_original(view, node, &original))
        return false;
    if (!staging_make_at(&view->staging, name, &node->step, view->host, &original)) {
        if (errno != EBUSY)
            return false;
        /* The host's file is mounted there so far. */
        AUTO_CLOSE int draft = openat(view->staging.root, STAGING_DRAFT, O_PATH | O_CLOEXEC);
        bridge(view, name, draft);
        place_unmount(&pass->layout->arena, pass->base, pass->base_path, node->step.path);
        if (renameat(view->staging.root, STAGING_DRAFT, view->staging.root, name) < 0)
            return false;
    }
    return place_open_way(pass, node);
}

/* Without its layer, a folder of the host's would show with none of the covers below it. */
static bool must_be_there(const struct node *node)
{
    const struct step *step = &node->step;

    return step->kind == STEP_SCRATCH ||
           (step_is_private(step) &&
            (step->closed || step->kind == STEP_HOME || node->facts.inode));
}

bool place_node(struct pass *pass, struct node *node, bool in_sight, struct error *err)
{
    struct view *view = pass->view;
    const struct node *old = layout_find(&view->layout, node->step.path);
    bool has_nodes_below =
        in_sight && node->is_folder && layout_after(pass->layout, node) > node + 1;

    node->absent |= pass->layout->nodes.items[node->step.parent].absent;
    if (node->absent)
        return true;
    if (node->step.kind == STEP_LINK) {
        const char *name = place_name_in_staging(pass->layout, node);
        return !name || staging_make_link(&view->staging, name, node->step.text) ||
               place_explain(err, node);
    }
    if (is_own_file(pass->layout, node)) {
        node->absent = !write_own_file(pass, node);
        if (node->absent && !place_is_gone())
            return place_explain(err, node);
        if (node->absent)
            place_remove(pass, node);
        return true;
    }
    if (node->step.kind == STEP_SCRATCH && place_is_alike(old, node))
        node->staging = arena_strdup(&pass->layout->arena, old->staging);
    AUTO_CLOSE int tree = place_make_mount(view, pass->layout, node);
    if (tree >= 0 && has_nodes_below && !has_type_of(tree, node))
        io_close(&tree);
    if (tree >= 0 && has_nodes_below) {
        if (!staging_attach(&view->staging, STAGING_BENCH, tree))
            return place_explain(err, node);
        if (!place_below(pass, node, tree, err))
            return false;
    }
    if (tree >= 0 && attach(pass, node, tree, in_sight)) {
        node->mount = node->origin == NODE_ENTRY ? 0 : mounts_id(tree);
        return node->origin != NODE_SHADOW || in_sight || place_entries(pass, node, tree) ||
               place_explain(err, node);
    }
    /* An entry that cannot be shown, such as a dead file server's, is only missing. */
    if ((!place_is_gone() || must_be_there(node)) && node->origin != NODE_ENTRY &&
        node->origin != NODE_PATCH)
        return place_explain(err, node);
    if (has_nodes_below)
        mounts_detach(view->staging.root, STAGING_BENCH);
    /* No later update would take away what is left there of the node before. */
    if (place_is_in_own_folder(pass->layout, node))
        place_remove(pass, node);
    for (struct node *end = layout_after(pass->layout, node); node < end; node++)
        node->absent = true;
    return true;
}
