#include "backends/mount/layers.h"

#include "backends/mount/mounts.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    SLOT_LIMIT = 1024
};

struct layer_slot {
    const char *folder; /* that holds the slots */
    const char *path;   /* NULL if none could be had */
    int lock;
};

struct overlay {
    const char *path;
    int context; /* from fspick, which keeps the file system alive; or -1 */
    unsigned mounts;
};

struct request {
    struct layers *layers;
    struct staging *staging;
    struct layout *layout;
    const struct node *node;
    struct arena *arena;
    int real; /* the host's folder; -1 if it is absent or must not show */
};

static int open_folder(int parent, const char *name, mode_t mode)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int folder = openat(parent, name, flags);

    if (folder >= 0 || errno != ENOENT)
        return folder;
    mkdirat(parent, name, mode);
    return openat(parent, name, flags);
}

static const char *take_slot(struct layers *layers, int host, const char *folder)
{
    VEC_EACH (slot, &layers->slots)
        if (!strcmp(slot->folder, folder))
            return slot->path;
    AUTO_CLOSE int all = path_open(host, folder, O_PATH | O_DIRECTORY);
    struct layer_slot slot = {arena_strdup(&layers->arena, folder), NULL, -1};

    for (unsigned number = 0; !slot.path && number < SLOT_LIMIT; number++) {
        const char *path = arena_printf(&layers->arena, "%s/%u", folder, number);
        AUTO_CLOSE int lock = open_folder(all, path_name(path), 0700);
        if (flock(lock, LOCK_EX | LOCK_NB) == 0)
            slot = (struct layer_slot){slot.folder, path, io_take(&lock)};
        else if (errno != EWOULDBLOCK)
            break;
    }
    VEC_PUSH(&layers->arena, &layers->slots, slot);
    return slot.path;
}

/* The folder for this layer's upper and work folders. By path, as the host's tree may be a newer
 * one. */
static int open_lasting(const struct request *request, int host)
{
    const struct step *step = &request->node->step;
    const char *slot = step->text ? take_slot(request->layers, host, step->text) : NULL;
    AUTO_CLOSE int folder = slot ? path_open(host, slot, O_PATH | O_DIRECTORY) : -1;

    return open_folder(folder,
                       arena_printf(request->arena, "%016" PRIx64 "-%.64s", path_hash(step->path),
                                    path_name(step->path)),
                       0700);
}

static int open_in_memory(const struct request *request)
{
    return open_folder(
        request->staging->root,
        arena_printf(request->arena, "layer-%016" PRIx64, path_hash(request->node->step.path)),
        0700);
}

static struct overlay *overlay_at(struct layers *layers, const char *path)
{
    VEC_EACH (overlay, &layers->overlays)
        if (!strcmp(overlay->path, path))
            return overlay;
    VEC_PUSH(&layers->arena, &layers->overlays,
             (struct overlay){arena_strdup(&layers->arena, path), -1, 0});
    return &layers->overlays.items[layers->overlays.count - 1];
}

#define EACH_CHILD(child, request)                                                  \
    for (const struct node *child = (request)->node + 1,                            \
                           *end = layout_after((request)->layout, (request)->node); \
         child < end; child = child->absent ? child + 1 : layout_after((request)->layout, child))

static const char *name_of(const struct request *request, const struct node *child)
{
    return path_below(child->step.path, request->node->step.path);
}

static bool needs_points(const struct request *request)
{
    EACH_CHILD(child, request)
    if (!child->absent)
        return true;
    return false;
}

/* Fills the two folders that lie on the host's. */
static bool mask(const struct request *request, const char *points, const char *whiteouts)
{
    struct staging *staging = request->staging;

    if (mkdirat(staging->root, points, 0755) < 0 || mkdirat(staging->root, whiteouts, 0755) < 0)
        return false;
    EACH_CHILD(child, request)
    {
        const char *point = arena_printf(request->arena, "%s/%s", points, name_of(request, child));
        /* ENOTDIR: a whiteout above it covers it already. */
        if (!staging_make_whiteout(staging, arena_printf(request->arena, "%s/%s", whiteouts,
                                                         name_of(request, child))) &&
            errno != ENOTDIR)
            return false;
        if (!child->absent &&
            !(child->step.kind == STEP_LINK ? staging_make_link(staging, point, child->step.text)
                                            : staging_make_point(staging, point, child->is_folder)))
            return false;
    }
    return true;
}

static bool set_folder(const struct request *request, int context, const char *key, int folder)
{
    return folder >= 0 && fsconfig(context, FSCONFIG_SET_STRING, key,
                                   arena_printf(request->arena, "self/fd/%d", folder), 0) == 0;
}

/*
 * Without "volatile", the end of each session would write out the whole disk. The kernel then
 * leaves a mark, and refuses the folder while that is there.
 */
static void remove_mark(int work)
{
    static const char *const marks[] = {"work/incompat/volatile/dirty", "work/incompat/volatile",
                                        "work/incompat"};

    for (size_t i = 0; i < COUNT_OF(marks); i++)
        unlinkat(work, marks[i], i ? AT_REMOVEDIR : 0);
}

static int open_work(const struct request *request, int store)
{
    struct overlay *overlay = overlay_at(request->layers, request->node->step.path);
    /* An earlier mount of this session may still be in use, and keeps its own. */
    int work = open_folder(store, arena_printf(request->arena, "work%u", overlay->mounts++), 0700);

    remove_mark(work);
    return work;
}

/* With "userxattr" the kernel follows no redirect, so nothing in the upper folder can undo a
 * whiteout. */
static int mount_overlay(const struct request *request, int store, const char *lower)
{
    AUTO_CLOSE int context = store < 0 ? -1 : fsopen("overlay", FSOPEN_CLOEXEC);
    AUTO_CLOSE int upper = context < 0 ? -1 : open_folder(store, "upper", 0700);
    AUTO_CLOSE int work = upper < 0 ? -1 : open_work(request, store);

    if (!set_folder(request, context, "upperdir", upper) ||
        !set_folder(request, context, "workdir", work) ||
        fsconfig(context, FSCONFIG_SET_STRING, "lowerdir", lower, 0) < 0 ||
        fsconfig(context, FSCONFIG_SET_FLAG, "userxattr", NULL, 0) < 0 ||
        fsconfig(context, FSCONFIG_SET_FLAG, "volatile", NULL, 0) < 0 ||
        fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -1;
    AUTO_CLOSE int tree = fsmount(context, FSMOUNT_CLOEXEC, PLAIN);
    struct statvfs info;
    /* Where it cannot use the work folder, the kernel mounts read-only and does not fail. */
    if (tree < 0 || fstatvfs(tree, &info) < 0 || (info.f_flag & ST_RDONLY))
        return -1;
    if (request->real >= 0)
        overlay_at(request->layers, request->node->step.path)->context = io_take(&context);
    VEC_PUSH(&request->layers->arena, &request->layers->marked, io_take(&work));
    return io_take(&tree);
}

static int mount_folder(int store, const char *name)
{
    AUTO_CLOSE int folder = open_folder(store, name, 0700);

    return folder < 0 ? -1 : mounts_clone(folder, "", PLAIN);
}

int layers_mount(struct layers *layers, struct staging *staging, int host, struct layout *layout,
                 const struct node *node)
{
    struct arena *arena = &layout->arena;
    AUTO_CLOSE int real =
        node->facts.inode ? path_open(host, node->step.path, O_PATH | O_DIRECTORY) : -1;
    const struct request request = {layers, staging, layout, node, arena, real};
    AUTO_CLOSE int lasting = open_lasting(&request, host);
    int tree = -1;

    io_close(&overlay_at(layers, node->step.path)->context);
    if (lasting < 0)
        lasting = open_in_memory(&request);
    if (real < 0 && !needs_points(&request))
        return mount_folder(lasting, "upper");
    const char *points = staging_name(staging, arena);
    const char *whiteouts = staging_name(staging, arena);
    if (!mask(&request, points, whiteouts))
        return -1;
    const char *lower =
        arena_printf(arena, "self/fd/%1$d/%2$s:self/fd/%1$d/%3$s%4$s", staging->root, points,
                     whiteouts, real < 0 ? "" : arena_printf(arena, ":self/fd/%d", real));
    if ((tree = mount_overlay(&request, lasting, lower)) >= 0)
        return tree;
    /* NFS and a container's overlay cannot be an upper folder. */
    AUTO_CLOSE int in_memory = real < 0 ? -1 : open_in_memory(&request);
    if ((tree = mount_overlay(&request, in_memory, lower)) >= 0)
        return tree;
    if (real >= 0)
        VEC_PUSH(arena, &layout->unlayered, node->step.path);
    /* The kernel or the folder takes no overlay. Tools then start with an empty cache. */
    return mount_folder(lasting, "plain");
}

/* To reconfigure a file system drops its unused entries from the kernel's cache of names. */
void layers_refresh(struct layers *layers, const struct layout *layout)
{
    VEC_EACH (overlay, &layers->overlays) {
        const struct node *node = overlay->context < 0 ? NULL : layout_find(layout, overlay->path);
        if (node && node->step.kind == STEP_LAYER)
            fsconfig(overlay->context, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0);
        else
            io_close(&overlay->context);
    }
}

void layers_tidy(struct layers *layers)
{
    VEC_EACH (work, &layers->marked) {
        remove_mark(*work);
        io_close(work);
    }
    layers->marked.count = 0;
}

void layers_release(struct layers *layers)
{
    VEC_EACH (slot, &layers->slots)
        io_close(&slot->lock);
}

/* What the account has there of another type is kept, under a new name. */
static int make_entry(struct arena *arena, int folder, const char *name, bool is_folder)
{
    struct stat info;

    bool is_there = fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) == 0;
    if (is_there && (S_ISLNK(info.st_mode) || S_ISDIR(info.st_mode) != is_folder))
        renameat(folder, name, folder,
                 arena_printf(arena, "%.200s.own-%lu", name, (unsigned long)info.st_ino));
    if ((is_folder ? mkdirat(folder, name, 0700) : mknodat(folder, name, S_IFREG, 0)) < 0 &&
        errno != EEXIST)
        return -1;
    return openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

bool layers_make_point(struct arena *arena, int root, const char *path, bool is_folder)
{
    AUTO_CLOSE int folder = fcntl(root, F_DUPFD_CLOEXEC, 0);
    char *rest = arena_strdup(arena, path);

    for (const char *name; folder >= 0 && (name = strsep(&rest, "/"));) {
        int next = make_entry(arena, folder, name, rest || is_folder);
        io_close(&folder);
        folder = next;
    }
    return folder >= 0;
}
