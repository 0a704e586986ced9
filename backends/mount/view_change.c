#include "backends/mount/view_change.h"

#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Leaves zeros where there is nothing. */
static struct stat look_up(int root, const char *path)
{
    AUTO_CLOSE int fd = path_open(root, path, O_PATH | O_NOFOLLOW);
    struct stat info = {0};

    if (fd >= 0)
        fstat(fd, &info);
    return info;
}

/* Such a step's text changes when the host replaces the file, so the merge asks for a new mount. */
static bool follows_file(const struct step *step)
{
    return step->kind == STEP_READ && step->text;
}

bool view_shows_the_same(const struct view *view)
{
    VEC_EACH (step, &view->plan->steps) {
        if ((step->kind != STEP_WRITE && step->kind != STEP_READ) || view_guards(view, step) ||
            follows_file(step))
            continue;
        struct stat shown = look_up(view->root, step->path);
        struct stat real = look_up(view->host, step->path);
        if (shown.st_ino && real.st_ino && shown.st_dev != view->staging.device &&
            (shown.st_ino != real.st_ino || shown.st_dev != real.st_dev))
            return false;
    }
    return true;
}

bool view_has_fresh_copies(const struct view *view)
{
    VEC_EACH (step, &view->plan->steps) {
        if (step->kind != STEP_COPY && (step->kind != STEP_BLANK || step->text))
            continue;
        struct timespec changed = look_up(view->host, step->path).st_ctim;
        if (changed.tv_sec != view->born.tv_sec ? changed.tv_sec > view->born.tv_sec
                                                : changed.tv_nsec >= view->born.tv_nsec)
            return false;
    }
    return true;
}

/* Landlock may let all sockets below a private folder be reached; see socket_right. */
static bool could_show_sockets(const struct view *view, const struct step *step)
{
    const struct step *steps = view->plan->steps.items;
    const struct step *above = step;

    while (above != steps && above->kind != STEP_SCRATCH)
        above = &steps[above->parent];
    if (above == steps || !step_shows_host(step) || view_guards(view, step))
        return false;
    mode_t mode = look_up(view->host, step->path).st_mode;
    return !S_ISREG(mode);
}

static bool write_anew(const struct view *view, const struct step *step, const struct step *before)
{
    if (step->kind != STEP_FILE || !step->text ||
        (before->text && !strcmp(step->text, before->text)))
        return true;
    const char *name = view->staging_names[step - view->plan->steps.items];
    AUTO_CLOSE int fd = openat(view->staging.root, name, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && io_write_all(fd, step->text, strlen(step->text)) &&
           ftruncate(fd, (off_t)strlen(step->text)) == 0;
}

static void drop(struct view *view, const struct merged *merged)
{
    for (size_t i = merged->dropped.count; i-- > 0;) {
        view_uncover(view, merged->dropped.items[i]->path);
        placeholders_drop(&view->placeholders, merged->dropped.items[i]->path);
    }
}

static bool shows_unlinked(const struct view *view, const struct step *step)
{
    struct stat shown = look_up(view->root, step->path);

    return shown.st_ino && !shown.st_nlink;
}

static bool add(struct view *view, const struct merged *merged)
{
    const struct step *const *origin = merged->origins;

    VEC_EACH (step, &view->plan->steps) {
        const struct step *before = *origin++;
        /* The kernel mounts nothing on a file that has been unlinked. */
        if (!before && shows_unlinked(view, step))
            view_uncover(view, step->path);
        if ((before ? !write_anew(view, step, before) : could_show_sockets(view, step)) ||
            (merged->remounts && !view_add(view, step, !before)))
            return false;
        /* A step that is absent has no way to it. */
        if (before && !view_open_way(view, step) && errno != ENOENT)
            return false;
    }
    return true;
}

bool view_change(struct view *view, const struct merged *merged, struct arena *arena)
{
    const struct view before = *view;
    size_t count = merged->plan.steps.count;

    drop(view, merged);
    view->plan = &merged->plan;
    view->cramped = arena_alloc(arena, count * sizeof(bool));
    view->staging_names = arena_alloc(arena, count * sizeof(char *));
    for (size_t i = 0; i < count; i++)
        if (merged->origins[i])
            view->staging_names[i] =
                before.staging_names[merged->origins[i] - before.plan->steps.items];
    if (fchdir(view->root) == 0 && add(view, merged))
        return true;
    view->plan = before.plan;
    view->cramped = before.cramped;
    view->staging_names = before.staging_names;
    return false;
}
