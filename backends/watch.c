#include "backends/watch.h"

#include "lib/base/clock.h"
#include "lib/base/path.h"

#include <errno.h>
#include <stdalign.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

/* git and editors remove a file and then make it anew; a placeholder must not get in between. */
enum {
    HOLD_DELAY_MS = 50,
    BLIND_INTERVAL_MS = 50
};

static void add_watches(struct watch *watch)
{
    const struct plan *plan = watch->view->plan;
    const uint32_t events = IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR | IN_DONT_FOLLOW;
    struct arena scratch = {0};
    const char *previous = "";
    int folder = -1;

    for (size_t i = 0; i < plan->steps.count; i++) {
        const struct step *step = &plan->steps.items[i];
        watch->folders[i] = -1;
        if (step->kind == STEP_WRITE || !view_guards(watch->view, step))
            continue;
        const char *path = path_parent(&scratch, step->path);
        if (strcmp(path, previous) != 0) {
            folder = inotify_add_watch(watch->fd, path, events);
            watch->blind |= folder < 0 && errno != ENOENT && errno != ENOTDIR;
            previous = path;
        }
        watch->folders[i] = folder;
    }
    arena_free(&scratch);
}

void watch_start(struct watch *watch, struct view *view)
{
    size_t count = view->plan->steps.count;

    /* The host may have changed something between the mounts and the watches. */
    *watch = (struct watch){.view = view,
                            .fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
                            .folders = arena_alloc(view->arena, count * sizeof(int)),
                            .noted = arena_alloc(view->arena, count * sizeof(bool)),
                            .changed = true};
    add_watches(watch);
}

static void take_event(struct watch *watch, const struct inotify_event *event)
{
    const struct plan *plan = watch->view->plan;

    watch->changed |= (event->mask & IN_Q_OVERFLOW) != 0;
    for (size_t i = 0; event->len && i < plan->steps.count; i++) {
        if (watch->folders[i] != event->wd)
            continue;
        const struct step *step = &plan->steps.items[i];
        const char *name = path_name(step->path);
        size_t length = strlen(name);
        if (strncmp(event->name, name, length) != 0)
            continue;
        watch->changed |= !event->name[length];
        /* git renames its lock over the file, and deletes it when that is refused. */
        if ((event->mask & IN_DELETE) && !strcmp(event->name + length, ".lock") &&
            step->lock_note && !watch->noted[i]) {
            watch->noted[i] = true;
            VEC_PUSH(watch->view->arena, &watch->notes, step->lock_note);
        }
    }
}

static bool read_events(struct watch *watch)
{
    alignas(struct inotify_event) char buffer[16384];
    ssize_t length = read(watch->fd, buffer, sizeof(buffer));

    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const void *)(buffer + at);
        take_event(watch, event);
        at += (ssize_t)(sizeof(*event) + event->len);
    }
    return length > 0;
}

int watch_timeout(const struct watch *watch)
{
    if (watch->changed)
        return 0;
    if (watch->hold_at)
        return clock_until(watch->hold_at);
    return watch->blind ? BLIND_INTERVAL_MS : -1;
}

bool watch_serve(struct watch *watch, struct error *err)
{
    bool hold = watch->hold_at && clock_until(watch->hold_at) == 0;
    bool waiting;

    /* One read at a time: a command that floods the queue must not put off the mending. */
    read_events(watch);
    if (!watch->changed && !hold && !watch->blind)
        return true;
    watch->changed = false;
    add_watches(watch);
    if (!view_mend(watch->view, hold, &waiting, err))
        return false;
    if (hold)
        add_watches(watch);
    if (hold || !waiting)
        watch->hold_at = 0;
    else if (!watch->hold_at)
        watch->hold_at = clock_now() + HOLD_DELAY_MS;
    return true;
}

void watch_drain(struct watch *watch)
{
    /* The host could go on making events; the kernel's queue fits in this many reads. */
    for (int reads = 0; reads < 64 && read_events(watch);)
        reads++;
}
