#include "shell/init/apply.h"

#include "backends/mount/unguarded.h"
#include "lib/base/io.h"
#include "shell/init/host_mounts.h"

#include <fcntl.h>
#include <stdlib.h>

void apply_note(struct sandbox *sandbox, const char *text)
{
    VEC_PUSH(&sandbox->arena, &sandbox->notes, text);
}

void apply_note_once(struct sandbox *sandbox, const char *text)
{
    if (string_list_has(&sandbox->noted, text))
        return;
    text = arena_strdup(&sandbox->arena, text);
    VEC_PUSH(&sandbox->arena, &sandbox->noted, text);
    apply_note(sandbox, text);
}

bool apply_guards_rules(struct sandbox *sandbox, struct error *err)
{
    return sandbox->guard.socket < 0 ||
           guard_update(&sandbox->guard, &sandbox->shown.plan, sandbox->view.host,
                        sandbox->latest.terms.memory, err);
}

bool apply_ports(struct sandbox *sandbox, bool busy, struct error *err)
{
    const struct plan *plan = &sandbox->latest.plan;

    VEC_EACH (port, &plan->local_ports) {
        if (network_add_port(&sandbox->network, &sandbox->arena, *port, err))
            continue;
        if (!busy)
            return false;
        apply_note_once(sandbox, err->text);
    }
    return network_add_ssh_agent(&sandbox->network, &sandbox->arena, plan, err) &&
           publish_update(&sandbox->publisher, plan, &sandbox->notes, err);
}

static bool follow_host(struct sandbox *sandbox, struct error *err)
{
    AUTO_CLOSE int tree = io_take(&sandbox->offered.tree);
    const char *mounts = sandbox->offered.mounts;
    struct arena scratch = {0};

    if (tree < 0)
        return true;
    struct mount_changes recent =
        host_mounts_compare(&scratch, sandbox->last_mounts ?: sandbox->first_mounts, mounts);
    struct mount_changes all = host_mounts_compare(&scratch, sandbox->first_mounts, mounts);
    bool good = !recent.paths.count ||
                view_follow_host(&sandbox->view, tree, &recent.paths, &all.paths, err);
    /* A mount that came with the namespace is locked, and goes only with the namespace. */
    sandbox->outdated |= all.unmounted;
    arena_free(&scratch);
    free(sandbox->last_mounts);
    sandbox->last_mounts = sandbox->offered.mounts;
    sandbox->offered.mounts = NULL;
    return good;
}

bool apply_mounts(struct sandbox *sandbox, unsigned flags, struct error *err)
{
    struct view *view = &sandbox->view;
    struct arena earlier = {0};

    if (sandbox->filter.files) {
        view->plan = &sandbox->shown.plan;
    } else if ((flags & VIEW_CHECKED) || !(flags & VIEW_BUSY)) {
        arena_adopt(&earlier, &sandbox->unguarded_arena);
        sandbox->unguarded =
            unguarded_plan(&sandbox->unguarded_arena, &sandbox->shown.plan, view->host);
        view->plan = &sandbox->unguarded;
    }
    bool good = view_update(view, flags, err);
    arena_free(&earlier);
    return good;
}

void apply_aftermath(struct sandbox *sandbox)
{
    struct view *view = &sandbox->view;
    struct arena *scratch = &view->layout.arena;
    struct error err;

    VEC_EACH (folder, &view->layout.crowded)
        apply_note_once(sandbox,
                        arena_printf(scratch,
                                     "%s has so many entries that a hidden file there can be "
                                     "read for a moment after the host replaces it",
                                     *folder));
    VEC_EACH (folder, &view->layout.unlayered)
        apply_note_once(sandbox,
                        arena_printf(scratch,
                                     "%s starts empty inside, as the kernel takes no overlay on "
                                     "it or on a folder with a mount in it; name what is needed "
                                     "there in filesystem.allowWrite",
                                     *folder));
    if (!held_opens_update(&sandbox->held_opens, view, &err))
        apply_note_once(sandbox,
                        arena_printf(scratch,
                                     "a hidden file in the workspace can be read for a moment "
                                     "after the host saves it, as %s",
                                     err.text));
    if (view->watch.used_up && view->watch.has_urgent)
        apply_note_once(sandbox,
                        "inotify is used up, so a hidden file in the workspace can be read for "
                        "longer after the host saves it; raise the sysctls "
                        "fs.inotify.max_user_instances and max_user_watches");
    if (view->watch.blind && sandbox->own_mounts < 0)
        sandbox->own_mounts = open("self/mounts", O_RDONLY | O_CLOEXEC);
}

bool apply_view(struct sandbox *sandbox, unsigned flags, struct error *err)
{
    /* A new volume may hold what the plan has yet to hide. */
    if (((flags & VIEW_CHECKED) || !(flags & VIEW_BUSY)) && !follow_host(sandbox, err))
        return false;
    if (!apply_mounts(sandbox, flags, err))
        return false;
    apply_aftermath(sandbox);
    return true;
}
