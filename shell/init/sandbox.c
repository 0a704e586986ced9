/* Keeps a built sandbox in step with later plans, and counts the commands of each. */
#include "shell/init/sandbox.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/wire/message.h"
#include "lib/wire/spawner.h"
#include "shell/init/apply.h"
#include "shell/init/revoke.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

static bool update_guard(struct sandbox *sandbox, struct error *err)
{
    return apply_guards_rules(sandbox, err) && guard_await(&sandbox->guard, err);
}

static bool host_has(const void *data, const char *path)
{
    AUTO_CLOSE int fd = path_open(((const struct view *)data)->host, path, O_PATH | O_NOFOLLOW);

    return fd >= 0 || (errno != ENOENT && errno != ENOTDIR);
}

static bool allows_more_sockets(const struct plan *one, const struct plan *other)
{
    bool more = one->host_sockets;

    VEC_EACH (path, &one->unix_sockets)
        more |= !string_list_has(&other->unix_sockets, *path);
    return more && !other->host_sockets;
}

/* The root mount, the seccomp filter and Landlock's rules are there for life. */
static bool check_fit(struct sandbox *sandbox, const struct received_plan *next, bool busy,
                      struct error *err)
{
    const struct plan *plan = &sandbox->latest.plan;

    if (!view_can_show(&sandbox->view, &next->plan))
        return error_set(err, "policy has changed what can be read or written by default");
    if (sandbox->shows_host_proc && !next->plan.host_proc)
        return error_set(err, "policy no longer allows the host's /proc");
    if (sandbox->filter.unix_sockets != UNIX_FREE)
        return true;
    if (next->terms.revised && allows_more_sockets(plan, &next->plan))
        return error_set(err, "policy no longer allows some of the host's Unix sockets");
    if (!allows_more_sockets(&next->plan, plan))
        return true;
    sandbox->outdated = true;
    apply_note_once(sandbox,
                    "with no guard, a newly allowed Unix socket can be reached only once this "
                    "session's processes have ended; see sbxctl doctor");
    return busy || error_set(err, "further Unix sockets are allowed");
}

/* Before a plan for another call: keeps the latest one's names, in `arena`, while its commands run.
 */
static void set_aside(struct sandbox *sandbox, struct arena *arena, const struct plan_terms *next)
{
    VEC_EACH (call, &sandbox->earlier_calls)
        call->outdated |= next->revised;
    if (next->same_call)
        return;
    if (sandbox->commands) {
        VEC_PUSH(&sandbox->arena, &sandbox->earlier_calls,
                 (struct running_call){*arena, sandbox->latest.plan.names, next->revised,
                                       sandbox->call, sandbox->commands});
        *arena = (struct arena){0};
    }
    sandbox->call++;
    sandbox->commands = 0;
}

uint32_t sandbox_count_command(struct sandbox *sandbox)
{
    sandbox->commands++;
    return sandbox->call;
}

bool sandbox_join(struct sandbox *sandbox, int job, struct join_wishes wishes, uint32_t call)
{
    struct message message;

    message_start(&message, SPAWNER_JOIN);
    message_put_bytes(&message, &wishes, sizeof(wishes));
    message_put_number(&message, call);
    message.fd = job;
    return message_send(sandbox->spawner, &message, 0);
}

void sandbox_note_end(struct sandbox *sandbox, uint32_t number)
{
    sandbox->commands -= number == sandbox->call;
    for (size_t i = 0; i < sandbox->earlier_calls.count; i++) {
        struct running_call *call = &sandbox->earlier_calls.items[i];
        if (call->number != number || --call->commands)
            continue;
        arena_free(&call->arena);
        *call = sandbox->earlier_calls.items[--sandbox->earlier_calls.count];
    }
}

bool sandbox_change(struct sandbox *sandbox, struct received_plan *next, bool busy,
                    struct error *err)
{
    struct arena earlier = sandbox->latest.arena;
    struct merged before = sandbox->shown;
    struct revocation revocation = {&before.plan,    &sandbox->shown.plan,
                                    false,           sandbox->view.staging.device,
                                    &sandbox->arena, &sandbox->notes};
    bool revokes = busy && next->terms.revised;

    if (!check_fit(sandbox, next, busy, err))
        return false;
    set_aside(sandbox, &earlier, &next->terms);
    const struct merge_terms terms = {
        next->terms.revised, next->terms.same_call,        host_has,
        &sandbox->view,      sandbox->earlier_calls.items, sandbox->earlier_calls.count};
    sandbox->latest = *next;
    /* What policy no longer hides must show at once. The rest is noted again. */
    if (next->terms.revised)
        sandbox->view.newcomers.covered_count = 0;
    sandbox->shown =
        busy ? plan_merge(&sandbox->latest.arena, &before, &sandbox->latest.plan, &terms)
             : (struct merged){.plan = next->plan};
    /* Before the view changes, while /proc still has the holders' paths; and after, for latecomers.
     */
    if (revokes)
        revoke_holders(&revocation);
    bool good = apply_view(sandbox, VIEW_CHECKED | (busy ? VIEW_BUSY : 0), err) &&
                update_guard(sandbox, err) && apply_ports(sandbox, busy, err);
    revocation.view_changed = true;
    if (good && revokes)
        revoke_holders(&revocation);
    arena_free(&earlier);
    malloc_trim(0); /* or a burst of calls from many folders would set our size for good */
    return good;
}

bool sandbox_update(struct sandbox *sandbox, unsigned flags, struct error *err)
{
    bool sheds = !(flags & VIEW_BUSY) && merged_carries(&sandbox->shown);

    if (sheds)
        sandbox->shown = (struct merged){.plan = sandbox->latest.plan};
    return apply_view(sandbox, flags, err) && (!sheds || update_guard(sandbox, err));
}

bool sandbox_offer_host(struct sandbox *sandbox, int tree, const char *mounts)
{
    struct host_copy *offered = &sandbox->offered;

    io_close(&offered->tree);
    free(offered->mounts);
    *offered = (struct host_copy){tree, strdup(mounts)};
    sandbox->view.watch.changed = true;
    return offered->mounts != NULL;
}
