#include "backends/mount/watch.h"

#include "backends/mount/bare.h"
#include "lib/base/clock.h"
#include "lib/base/path.h"

#include <errno.h>
#include <stdalign.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

enum {
    /* git and editors remove a file and then make it anew; a placeholder must not get between. */
    HOLD_DELAY_MS = 50,
    BLIND_INTERVAL_MS = 50,
    /* A command that made a name again and again would have it in place most of the time. */
    OFFENCE_LIMIT = 2,
};

/* A name on which a cover depends. */
struct watch_spot {
    const char *folder;
    const char *name;
    const char *lock_note;
    int watch;         /* on the folder */
    bool lock_written; /* NAME.lock holds a new version */
    bool noted;
};

static void add_spot(struct watch *watch, const char *path, const char *lock_note)
{
    struct arena *arena = &watch->arena;

    VEC_PUSH(arena, &watch->spots,
             (struct watch_spot){.folder = path_parent(arena, path),
                                 .name = arena_strdup(arena, path_name(path)),
                                 .lock_note = lock_note ? arena_strdup(arena, lock_note) : NULL});
}

/* Below anything writable, Landlock does not back up the cover over a hidden file. */
static bool hides_alone(const struct step *steps, const struct step *step)
{
    if (step->kind != STEP_HIDE && step->kind != STEP_BLANK)
        return false;
    while (step != steps && step->kind != STEP_WRITE && step->kind != STEP_SCRATCH)
        step = &steps[step->parent];
    return step != steps || step->kind == STEP_WRITE;
}

static void find_spots(struct watch *watch)
{
    const struct plan *plan = watch->view->plan;
    const char *done = "/"; /* the folders above this have their spots */

    VEC_EACH (step, &plan->steps) {
        if (step->kind == STEP_WRITE || !view_guards(watch->view, step))
            continue;
        add_spot(watch, step->path, step->lock_note);
        if (!hides_alone(plan->steps.items, step))
            continue;
        /* The host may replace any folder on the way, and the cover goes with the old one. */
        for (const char *above = step->path;
             !path_within(done, above = path_parent(&watch->arena, above));)
            add_spot(watch, above, NULL);
        done = step->path;
    }
}

static void add_watches(struct watch *watch)
{
    const uint32_t events =
        IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR | IN_DONT_FOLLOW | IN_MASK_ADD;
    const char *previous = "";
    uint32_t asked = 0;
    int folder = -1;

    VEC_EACH (spot, &watch->spots) {
        uint32_t wanted = events | (spot->lock_note ? IN_MODIFY : 0);
        if (strcmp(spot->folder, previous) != 0 || (wanted & ~asked)) {
            folder = inotify_add_watch(watch->fd, spot->folder, wanted);
            watch->blind |= folder < 0 && errno != ENOENT && errno != ENOTDIR;
            previous = spot->folder;
            asked = wanted;
        }
        spot->watch = folder;
    }
    if (watch->view->spare_files.files.count)
        watch->spare_files = inotify_add_watch(watch->fd, STAND_IN_FOLDER, events | IN_CLOSE_WRITE);
    watch->moved = false;
}

void watch_start(struct watch *watch, struct view *view)
{
    /* The host may have changed something between the mounts and the watches. */
    *watch = (struct watch){
        .view = view, .fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC), .changed = true};
    find_spots(watch);
    add_watches(watch);
    if (view->full)
        VEC_PUSH(view->arena, &watch->notes,
                 arena_printf(view->arena,
                              "the disk is too full to protect absent names in %s, so this command "
                              "can change and remove files there, but make none",
                              view->full));
}

/* git writes a lock, renames it over the file, and deletes it when that is refused. */
static void take_lock_event(struct watch *watch, struct watch_spot *spot, uint32_t mask)
{
    if ((mask & IN_DELETE) && spot->lock_written && !spot->noted) {
        spot->noted = true;
        VEC_PUSH(watch->view->arena, &watch->hints,
                 arena_strdup(watch->view->arena, spot->lock_note));
    }
    spot->lock_written = mask & IN_MODIFY;
}

static void take_event(struct watch *watch, const struct inotify_event *event)
{
    if (event->mask & IN_Q_OVERFLOW)
        watch->changed = watch->moved = watch->suspicious = true;
    if (!event->len)
        return;
    if (event->wd == watch->spare_files && (event->mask & (IN_MOVED_TO | IN_CLOSE_WRITE)))
        spare_files_renew(watch->view, event->name);
    watch->suspicious |= (event->mask & (IN_CREATE | IN_MOVED_TO)) && bare_concerns(event->name);
    VEC_EACH (spot, &watch->spots) {
        size_t length = spot->watch == event->wd ? strlen(spot->name) : 0;
        if (!length || strncmp(event->name, spot->name, length) != 0)
            continue;
        if (!event->name[length] && !(event->mask & IN_MODIFY))
            watch->changed = watch->moved = true;
        if (spot->lock_note && !strcmp(event->name + length, ".lock"))
            take_lock_event(watch, spot, event->mask);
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

static bool patrol(struct watch *watch, struct error *err)
{
    string_list notes = bare_patrol(watch->view);

    watch->suspicious = false;
    watch->offences += notes.count;
    VEC_EACH (note, &notes)
        VEC_PUSH(watch->view->arena, &watch->notes, *note);
    return watch->offences <= OFFENCE_LIMIT ||
           error_set(err, "it keeps making files by which git outside would run its commands");
}

bool watch_serve(struct watch *watch, struct error *err)
{
    bool hold = watch->hold_at && clock_until(watch->hold_at) == 0;
    size_t held = watch->view->placeholders.claims;
    bool waiting;

    /* One read at a time: a command that floods the queue must not put off the mending. */
    read_events(watch);
    if ((watch->suspicious || watch->blind) && !patrol(watch, err))
        return false;
    if (!watch->changed && !hold && !watch->blind)
        return true;
    watch->changed = false;
    if (watch->moved || watch->blind)
        add_watches(watch);
    if (!view_mend(watch->view, hold, &waiting, err))
        return false;
    if (hold && watch->view->placeholders.claims != held)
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
    VEC_EACH (spot, &watch->spots)
        spot->noted = false;
    watch->offences = 0;
}

/* The account has only so many watches, for all its programs. */
static void renew_spots(struct watch *watch)
{
    struct watch before = *watch;
    int previous = -1;

    watch->arena = (struct arena){0};
    watch->spots = (__typeof__(watch->spots)){0};
    spare_files_prepare(watch->view);
    find_spots(watch);
    add_watches(watch);
    VEC_EACH (spot, &before.spots) {
        bool settled = spot->watch == previous || spot->watch == watch->spare_files;
        for (size_t i = 0; !settled && i < watch->spots.count; i++)
            settled = watch->spots.items[i].watch == spot->watch;
        if (!settled)
            inotify_rm_watch(watch->fd, spot->watch);
        previous = spot->watch;
    }
    arena_free(&before.arena);
}

bool watch_catch_up(struct watch *watch, bool new_steps, struct error *err)
{
    watch_drain(watch);
    if (new_steps)
        renew_spots(watch);
    watch->changed = true;
    watch->hold_at = clock_now();
    if (watch_serve(watch, err))
        return true;
    watch->changed = true;
    return false;
}
