#include "shell/init/held_opens.h"

#include "backends/mount/mounts.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/wire/daemon.h"
#include "lib/wire/message.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

static bool hides(const struct step *step)
{
    return step->kind == STEP_HIDE || step->kind == STEP_BLANK;
}

/* The writable tree whose mount would show the step's path if its cover went, or NULL. */
static const struct step *tree_of(const struct plan *plan, const struct step *step)
{
    const struct step *steps = plan->steps.items;
    const struct step *above = &steps[step->parent];

    while (above != steps && (above->kind == STEP_READ || above->kind == STEP_PIN))
        above = &steps[above->parent];
    return step_is_writable(above) ? above : NULL;
}

bool held_opens_concern(const struct plan *plan, const struct step *step)
{
    return hides(step) && tree_of(plan, step);
}

/* After a failure the rest fails too, and the answer tells of it. */
static void send_path(int daemon, enum held_path kind, const char *path, int mount)
{
    struct message message;

    message_start(&message, DAEMON_HIDDEN);
    message_put_number(&message, kind);
    message_put_text(&message, path);
    message.fd = mount;
    message_send(daemon, &message, 0);
}

/* Sends each mount from `folder` up to `tree`, but for those at or above `done`. */
static void send_mounts(int daemon, const struct view *view, struct arena *scratch,
                        const char *folder, const char *tree, const char *done)
{
    for (; !done || !path_within(done, folder); folder = path_parent(scratch, folder)) {
        AUTO_CLOSE int fd = path_open(view->root, folder, O_PATH | O_DIRECTORY);
        if (fd >= 0 && mounts_id(fd))
            send_path(daemon, HELD_MOUNT, folder, fd);
        if (!strcmp(folder, tree))
            return;
    }
}

static void send_paths(int daemon, const struct view *view)
{
    const struct plan *plan = view->plan;
    const struct step *last_tree = NULL;
    const char *last_folder = NULL;
    struct arena scratch = {0};

    VEC_EACH (step, &plan->steps) {
        if (step_shows_host(step) && !step_shows_host(&plan->steps.items[step->parent]))
            send_path(daemon, HELD_SHOWN, step->path, -1);
        if (!held_opens_concern(plan, step))
            continue;
        const struct step *tree = tree_of(plan, step);
        const char *folder = path_parent(&scratch, step->path);
        send_path(daemon, HELD_HIDDEN, step->path, -1);
        if (!last_folder || strcmp(folder, last_folder) != 0)
            send_path(daemon, HELD_FOLDER, folder, -1);
        send_mounts(daemon, view, &scratch, folder, tree->path,
                    tree == last_tree ? last_folder : NULL);
        last_tree = tree;
        last_folder = folder;
    }
    arena_free(&scratch);
}

bool held_opens_update(struct held_opens *held, const struct view *view, struct error *err)
{
    struct message message;

    if (held->daemon < 0)
        return true;
    send_paths(held->daemon, view);
    /* A daemon that has hung up may have said why. */
    message_send_number(held->daemon, DAEMON_DONE, 0, view->root);
    bool answers = message_receive(held->daemon, &message, 0) ||
                   (errno == ECONNRESET && message_receive(held->daemon, &message, 0));
    if (answers && message.type == DAEMON_HOLDING) {
        held->holds = true;
        errno = (int)message_get_number(&message);
        return !errno || error_set(err, "sbxpolicyd cannot watch its folder: %m");
    }
    if (answers) {
        message_get_number(&message);
        error_format(err, ERROR_FAULT, "%s", message_get_text(&message));
    } else {
        error_format(err, ERROR_FAULT, "sbxpolicyd does not answer: %m");
    }
    if (!held->holds)
        io_close(&held->daemon);
    return false;
}
