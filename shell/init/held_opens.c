#include "shell/init/held_opens.h"

#include "backends/mount/mounts.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/wire/daemon.h"
#include "lib/wire/message.h"

#include <errno.h>
#include <fcntl.h>

bool held_opens_concern(const struct plan *plan, const struct step *step)
{
    const struct step *steps = plan->steps.items;
    const struct step *above = &steps[step->parent];

    if (step->kind != STEP_HIDE && step->kind != STEP_BLANK)
        return false;
    while (above != steps && above->kind == STEP_READ)
        above = &steps[above->parent];
    return step_is_writable(above);
}

/* Returns the folder, as the view has it, if the node is a hidden file that can lose its cover. */
static int open_folder(const struct view *view, const struct node *node, struct arena *scratch)
{
    const char *path = node->step.path;

    if (node->is_folder || node->origin != NODE_STEP ||
        !held_opens_concern(view->plan, plan_step_at(view->plan, path)))
        return -1;
    return path_open(view->root, path_parent(scratch, path), O_PATH | O_DIRECTORY);
}

static uint64_t digest_files(const struct view *view, struct arena *scratch)
{
    uint64_t digest = 0;

    VEC_EACH (node, &view->layout.nodes) {
        AUTO_CLOSE int folder = open_folder(view, node, scratch);
        if (folder >= 0)
            digest = (digest * 31 + path_hash(node->step.path)) * 31 + mounts_identify(folder);
    }
    return digest;
}

static bool send_files(struct held_opens *held, const struct view *view, struct arena *scratch,
                       struct error *err)
{
    int daemon = held->daemon;
    struct message message;

    VEC_EACH (node, &view->layout.nodes) {
        AUTO_CLOSE int folder = open_folder(view, node, scratch);
        message_start(&message, DAEMON_HIDDEN);
        message_put_text(&message, path_name(node->step.path));
        message.fd = folder;
        if (folder >= 0 && !message_send(daemon, &message, 0))
            break;
    }
    /* A daemon that has hung up may have said why. */
    message_send_number(daemon, DAEMON_DONE, 0, -1);
    if (!message_receive(daemon, &message, 0))
        return error_set(err, "sbxpolicyd does not answer: %m");
    errno = (int)message_get_number(&message);
    if (message.type != DAEMON_HOLDING)
        return error_set(err, "%s", message_get_text(&message));
    held->holds = true;
    return !errno || error_set(err, "sbxpolicyd cannot watch its folder: %m");
}

bool held_opens_update(struct held_opens *held, const struct view *view, struct error *err)
{
    struct arena scratch = {0};
    uint64_t digest = held->daemon < 0 ? held->digest : digest_files(view, &scratch);
    bool good = digest == held->digest || send_files(held, view, &scratch, err);

    held->digest = digest;
    arena_free(&scratch);
    return good;
}
