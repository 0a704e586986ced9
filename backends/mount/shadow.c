#include "backends/mount/shadow.h"

#include "backends/mount/view.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum {
    ENTRY_LIMIT = 4096
};

struct shown {
    const char *name;
    dev_t device;
    ino_t inode;
};

struct shadow {
    const char *path;
    const char *name; /* in the staging tmpfs */
    VEC(struct shown) entries;
};

static bool is_secret(const struct plan *plan, const char *path)
{
    return string_list_has(&plan->secrets, path);
}

/* A new mount at `path` would bury those, or show what they hide. */
static bool has_rules_within(const struct plan *plan, const char *path)
{
    VEC_EACH (secret, &plan->secrets)
        if (path_within(*secret, path))
            return true;
    VEC_EACH (step, &plan->steps)
        if (path_within(step->path, path))
            return true;
    return false;
}

static struct shown *find_entry(const struct shadow *shadow, const char *name)
{
    VEC_EACH (entry, &shadow->entries)
        if (!strcmp(entry->name, name))
            return entry;
    return NULL;
}

/* A secret gets only a place for its cover. */
static bool show(struct view *view, const char *path, const char *name, int fd,
                 const struct stat *info)
{
    char target[PATH_MAX] = "";

    if (S_ISLNK(info->st_mode))
        return readlinkat(fd, "", target, sizeof(target) - 1) > 0 &&
               staging_make_link(&view->staging, name, target);
    return staging_make_point(&view->staging, name, S_ISDIR(info->st_mode)) &&
           (is_secret(view->plan, path) || view_bind(view, fd, "", path) || errno == ENOENT);
}

static bool take_entry(struct view *view, struct shadow *shadow, int folder, const char *entry,
                       bool first)
{
    AUTO_CLOSE int fd = openat(folder, entry, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct shown *before = first ? NULL : find_entry(shadow, entry);
    struct stat info;

    if (fd < 0 || fstat(fd, &info) < 0 ||
        (before && before->device == info.st_dev && before->inode == info.st_ino))
        return true;
    const char *path = path_join(view->arena, shadow->path, entry);
    const char *name = arena_printf(view->arena, "%s/%s", shadow->name, entry);
    if (!first && !is_secret(view->plan, path)) {
        if (has_rules_within(view->plan, path) ||
            (before && !(view_uncover(view, path) && staging_remove(&view->staging, name))))
            return false;
    }
    if (!before) {
        VEC_PUSH(view->arena, &shadow->entries, (struct shown){.name = path_name(path)});
        before = &shadow->entries.items[shadow->entries.count - 1];
    }
    *before = (struct shown){before->name, info.st_dev, info.st_ino};
    errno = EMLINK;
    return shadow->entries.count <= ENTRY_LIMIT && show(view, path, name, fd, &info);
}

static bool fill(struct view *view, struct shadow *shadow, DIR *dir, bool first)
{
    for (struct dirent *entry; (entry = io_next_entry(dir));)
        if (!take_entry(view, shadow, dirfd(dir), entry->d_name, first))
            return false;
    return errno == 0;
}

static DIR *list_original(const struct view *view, const char *path)
{
    AUTO_CLOSE int fd = path_open(view->host, path, O_PATH | O_DIRECTORY);

    return io_opendir(fd, ".", 0);
}

/* One that cannot be listed is left to the watch. */
static bool make(struct view *view, const char *path)
{
    VEC_EACH (made, &view->shadows)
        if (!strcmp((*made)->path, path))
            return true;
    AUTO_CLOSEDIR DIR *dir = list_original(view, path);
    if (!dir)
        return true;
    struct shadow *shadow = arena_alloc(view->arena, sizeof(*shadow));
    shadow->path = path;
    shadow->name =
        staging_make(&view->staging, &(struct step){.kind = STEP_FOLDER}, -1, &(struct stat){0});
    VEC_PUSH(view->arena, &view->shadows, shadow);
    return shadow->name && view_bind(view, view->staging.root, shadow->name, path) &&
           fill(view, shadow, dir, true);
}

static bool is_folder(const struct view *view, const char *path, struct stat *info)
{
    AUTO_CLOSE int fd = path_open(view->host, path, O_PATH | O_DIRECTORY);

    return fd >= 0 && fstat(fd, info) == 0;
}

/* The last folder on the way to the secret, and those above it whose entries the account owns. */
static bool guard(struct view *view, const char *folder, const char *secret, struct error *err)
{
    struct stat info;

    for (bool more = is_folder(view, folder, &info); more;) {
        const char *next = path_toward(view->arena, folder, secret);
        bool owned = info.st_uid == geteuid();
        more = strcmp(next, secret) != 0 && is_folder(view, next, &info);
        if (folder[1] && (owned || !more) && !make(view, folder))
            return errno == EMLINK
                       ? error_set(err,
                                   "without Landlock, %s cannot be hidden in a folder of over %d "
                                   "entries; hide %s as a whole",
                                   secret, ENTRY_LIMIT, folder)
                       : error_set(err, "cannot keep %s hidden without Landlock: %m", secret);
        folder = next;
    }
    return true;
}

bool shadows_make(struct view *view, const struct step *step, struct error *err)
{
    const struct plan *plan = view->plan;

    VEC_EACH (secret, &plan->secrets)
        if (step->kind == STEP_READ && (*secret)[1] &&
            plan_step_at(plan, path_parent(view->arena, *secret)) == step &&
            !guard(view, arena_strdup(view->arena, step->path), *secret, err))
            return false;
    return true;
}

bool shadows_refresh(struct view *view, const struct plan *wanted)
{
    if (wanted->secrets.count != view->plan->secrets.count)
        return false;
    VEC_EACH (secret, &wanted->secrets)
        if (!is_secret(view->plan, *secret))
            return false;
    VEC_EACH (shadow, &view->shadows) {
        AUTO_CLOSEDIR DIR *dir = list_original(view, (*shadow)->path);
        if (!dir || !fill(view, *shadow, dir, false))
            return false;
    }
    return true;
}
