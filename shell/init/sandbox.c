#include "shell/init/sandbox.h"

#include "backends/confine/landlock.h"
#include "backends/confine/namespaces.h"
#include "backends/mount/mounts.h"
#include "backends/mount/unguarded.h"
#include "lib/base/guard_support.h"
#include "lib/base/io.h"
#include "lib/base/landlock_abi.h"
#include "lib/base/path.h"
#include "lib/base/proc.h"
#include "lib/wire/init.h"
#include "lib/wire/message.h"
#include "lib/wire/spawner.h"
#include "lib/wire/task.h"
#include "shell/guard/pool.h"
#include "shell/init/host_mounts.h"
#include "shell/init/revoke.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    GUARD_TASKS = 1 + POOL_CREW /* with its main thread */
};

static void note(struct sandbox *sandbox, const char *text)
{
    VEC_PUSH(&sandbox->arena, &sandbox->notes, text);
}

/* For what stays true from one update to the next. */
static void note_once(struct sandbox *sandbox, const char *text)
{
    if (string_list_has(&sandbox->noted, text))
        return;
    text = arena_strdup(&sandbox->arena, text);
    VEC_PUSH(&sandbox->arena, &sandbox->noted, text);
    note(sandbox, text);
}

static bool lose_spawner(struct error *err)
{
    return error_set(err, "cannot set up the sandbox: %m; check the limit on open files");
}

static bool await_spawner(const struct sandbox *sandbox, struct message *message, struct error *err)
{
    if (!message_receive(sandbox->spawner, message, 0))
        return lose_spawner(err);
    if (message->type != SPAWNER_FAILED)
        return true;
    enum error_kind kind = message_get_number(message);
    error_format(err, kind, "%s", message_get_text(message));
    return false;
}

static bool refuse_covered_proc(struct error *err)
{
    return error_unavailable(
        err, "cannot mount a new /proc, as parts of the host's are covered; in a container, "
             "unmask it (Docker: --security-opt systempaths=unconfined), or set "
             "enableWeakerNestedSandbox");
}

/*
 * Gives the view the commands' /proc, and keeps one that shows init's namespace. Where the kernel
 * allows no new one it takes the host's, which the plan must then allow. In that, the kernel lets
 * no process of another user namespace be followed by root, cwd or fd, nor its mem or environ be
 * opened. Read-only, the rest of it cannot be changed either.
 */
static bool start_view(struct sandbox *sandbox, struct error *err)
{
    const unsigned limited = READ_ONLY | MOUNT_ATTR_NOEXEC;
    AUTO_CLOSE int ours = mounts_new("proc", NULL, NULL, PLAIN | MOUNT_ATTR_NOEXEC);
    AUTO_CLOSE int shown = -1;
    struct message message;

    if (ours < 0 && errno == EPERM) {
        ours = mounts_clone(AT_FDCWD, "/proc", limited);
        shown = mounts_clone(AT_FDCWD, "/proc", limited);
        sandbox->shows_host_proc = true;
    }
    if (!await_spawner(sandbox, &message, err))
        return false;
    if (message.fd >= 0) {
        io_close(&shown);
        shown = message.fd;
    } else if (shown < 0) {
        errno = (int)message_get_number(&message);
    }
    if (shown < 0 && errno == EPERM)
        return refuse_covered_proc(err);
    if (shown < 0 || ours < 0 || fchdir(ours) < 0)
        return namespaces_explain(err, "mount /proc for the sandbox");
    sandbox->proc = io_take(&ours);
    return view_start(&sandbox->view, io_take(&shown), err);
}

bool sandbox_start(struct sandbox *sandbox, const struct title *title, struct error *err)
{
    AUTO_CLOSE int pid_counter = namespaces_open_pid_counter();
    pid_t spawner;
    int pair[2];

    *sandbox = (struct sandbox){.title = title,
                                .held_opens.daemon = -1,
                                .offered.tree = -1,
                                .guard.socket = -1,
                                .guards_ends = {-1, -1},
                                .spawner = -1,
                                .tasks = -1,
                                .events = -1,
                                .own_mounts = -1};
    publish_start(&sandbox->publisher, &sandbox->events, &sandbox->arena);
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        return namespaces_explain(err, "mount in the sandbox's namespace");
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return lose_spawner(err);
    AUTO_CLOSE int theirs = pair[1];
    sandbox->spawner = pair[0];
    if (!namespaces_fork_inner(&spawner, err))
        return false;
    if (spawner == 0)
        spawner_run(theirs, pid_counter, title);
    sandbox->first_mounts = proc_read(&sandbox->arena, AT_FDCWD, "/proc/self/mountinfo");
    sandbox->can_guard = !guard_obstacle();
    return (sandbox->first_mounts[0] || lose_spawner(err)) && start_view(sandbox, err);
}

static enum unix_sockets choose_unix_sockets(const struct plan *plan, long abi, bool has_guard)
{
    if (plan->host_sockets)
        return UNIX_FREE;
    if (!has_guard)
        return abi >= ABI_SOCKETS ? UNIX_FREE : UNIX_PAIRS_ONLY;
    /* Landlock's rules could not follow a socket that the host makes anew. */
    return abi >= ABI_SOCKETS && !plan->unix_sockets.count ? UNIX_FENCED : UNIX_GUARDED;
}

static struct landlock_terms choose_layers(struct sandbox *sandbox, long abi)
{
    const struct plan *plan = &sandbox->latest.plan;
    bool has_guard = sandbox->can_guard;

    sandbox->filter =
        (struct filter_choice){choose_unix_sockets(plan, abi, has_guard), has_guard && abi};
    return (struct landlock_terms){.abi = abi,
                                   .fences_writes = sandbox->filter.files,
                                   .fences_sockets = abi >= ABI_SOCKETS && !plan->host_sockets &&
                                                     sandbox->filter.unix_sockets != UNIX_GUARDED};
}

static bool needs_guard(const struct sandbox *sandbox)
{
    return sandbox->filter.files || sandbox->filter.unix_sockets == UNIX_GUARDED;
}

static bool send_root(struct sandbox *sandbox, bool isolated, struct error *err)
{
    struct spawner_terms terms = {sandbox->filter,
                                  {isolated, 1 + needs_guard(sandbox) * GUARD_TASKS}};
    struct message message;

    message_start(&message, SPAWNER_ROOT);
    message_put_bytes(&message, &terms, sizeof(terms));
    message.fd = sandbox->view.root;
    /* A spawner that has failed and gone has said why, which is read next. */
    return message_send(sandbox->spawner, &message, 0) || errno == EPIPE || lose_spawner(err);
}

static bool send_landlock(struct sandbox *sandbox, const struct landlock_terms *landlock,
                          struct error *err)
{
    AUTO_CLOSE int ruleset =
        landlock->abi ? landlock_make_rules(landlock, &sandbox->view, err) : -1;

    if (landlock->abi && ruleset < 0)
        return false;
    return message_send_number(sandbox->spawner, SPAWNER_RULES, 0, ruleset) || errno == EPIPE ||
           errno == ECONNRESET || lose_spawner(err);
}

static bool enter_network(struct sandbox *sandbox, struct error *err)
{
    struct message message;

    if (!await_spawner(sandbox, &message, err))
        return false;
    AUTO_CLOSE int namespace = message.fd;
    return network_enter(&sandbox->network, &sandbox->arena, namespace,
                         message_get_number(&message), err);
}

static bool send_guards_rules(struct sandbox *sandbox, struct error *err)
{
    return sandbox->guard.socket < 0 ||
           guard_update(&sandbox->guard, &sandbox->shown.plan, sandbox->view.host,
                        sandbox->latest.terms.memory, err);
}

static bool update_guard(struct sandbox *sandbox, struct error *err)
{
    return send_guards_rules(sandbox, err) && guard_await(&sandbox->guard, err);
}

/* Without it, only --workspace from inside fails. */
static bool take_task_socket(struct sandbox *sandbox, struct error *err)
{
    const struct sockaddr_un address = {AF_UNIX, TASK_SOCKET};
    struct message message;

    if (!await_spawner(sandbox, &message, err))
        return false;
    sandbox->tasks = message.fd;
    if (bind(sandbox->tasks, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
        listen(sandbox->tasks, SOMAXCONN) < 0)
        io_close(&sandbox->tasks);
    return true;
}

static bool start_guard(struct sandbox *sandbox, struct error *err)
{
    const struct guard_setup setup = {sandbox->filter.unix_sockets, sandbox->view.root,
                                      sandbox->proc, sandbox->shows_host_proc,
                                      sandbox->guards_ends};
    struct message message;

    /* The guard keeps the title that it is forked with. */
    title_set(sandbox->title, "sbxsh-guard");
    bool started = !needs_guard(sandbox) || guard_start(&sandbox->guard, &setup, err);
    title_set(sandbox->title, INIT_NAME);
    io_close(&sandbox->guards_ends[GUARD_EVENTS]);
    io_close(&sandbox->guards_ends[GUARD_TALK]);
    if (!started || !await_spawner(sandbox, &message, err))
        return false;
    AUTO_CLOSE int listener = message.fd;
    return !needs_guard(sandbox) || guard_take(&sandbox->guard, listener, err);
}

static bool enter_view(const struct sandbox *sandbox, struct error *err)
{
    return namespaces_enter_root(sandbox->view.root, err) &&
           (fchdir(sandbox->proc) == 0 || namespaces_explain(err, "enter /proc"));
}

/* In a running session, a program may have taken the port. That must not cost it the session. */
static bool update_ports(struct sandbox *sandbox, bool busy, struct error *err)
{
    const struct plan *plan = &sandbox->latest.plan;

    VEC_EACH (port, &plan->local_ports) {
        if (network_add_port(&sandbox->network, &sandbox->arena, *port, err))
            continue;
        if (!busy)
            return false;
        note_once(sandbox, err->text);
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

/* With no guard, the names that the host has now get mounts. */
static bool show_plan(struct sandbox *sandbox, unsigned flags, struct error *err)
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

static void follow_view(struct sandbox *sandbox)
{
    struct view *view = &sandbox->view;
    struct arena *scratch = &view->layout.arena;
    struct error err;

    VEC_EACH (folder, &view->layout.crowded)
        note_once(sandbox, arena_printf(scratch,
                                        "%s has so many entries that a hidden file there can be "
                                        "read for a moment after the host replaces it",
                                        *folder));
    VEC_EACH (folder, &view->layout.unlayered)
        note_once(sandbox, arena_printf(scratch,
                                        "%s starts empty inside, as the kernel takes no overlay on "
                                        "it or on a folder with a mount in it; name what is needed "
                                        "there in filesystem.allowWrite",
                                        *folder));
    if (!held_opens_update(&sandbox->held_opens, view, &err))
        note_once(sandbox, arena_printf(scratch,
                                        "a hidden file in the workspace can be read for a moment "
                                        "after the host saves it, as %s",
                                        err.text));
    if (view->watch.used_up && view->watch.has_urgent)
        note_once(sandbox, "inotify is used up, so a hidden file in the workspace can be read for "
                           "longer after the host saves it; raise the sysctls "
                           "fs.inotify.max_user_instances and max_user_watches");
    if (view->watch.blind && sandbox->own_mounts < 0)
        sandbox->own_mounts = open("self/mounts", O_RDONLY | O_CLOEXEC);
}

static bool update_view(struct sandbox *sandbox, unsigned flags, struct error *err)
{
    /* A new volume may hold what the plan has yet to hide. */
    if (((flags & VIEW_CHECKED) || !(flags & VIEW_BUSY)) && !follow_host(sandbox, err))
        return false;
    if (!show_plan(sandbox, flags, err))
        return false;
    follow_view(sandbox);
    return true;
}

bool sandbox_build(struct sandbox *sandbox, struct received_plan *first, bool isolated,
                   struct error *err)
{
    long abi;

    sandbox->latest = *first;
    sandbox->shown.plan = first->plan;
    if (!landlock_find_abi(&abi, err))
        return false;
    struct landlock_terms landlock = choose_layers(sandbox, abi);
    if (sandbox->shows_host_proc && !first->plan.host_proc)
        return refuse_covered_proc(err);
    if (sandbox->shows_host_proc)
        note(sandbox, "by enableWeakerNestedSandbox, /proc is the host's: outside processes and "
                      "their command lines can be seen, and its process ids are not those used "
                      "inside");
    sandbox->view.has_landlock = abi;
    /* The spawner and the guard need only the root, and confine themselves while we mount. */
    if (!show_plan(sandbox, VIEW_CHECKED, err) || !send_root(sandbox, isolated, err) ||
        !enter_network(sandbox, err) || !start_guard(sandbox, err) ||
        !view_fill(&sandbox->view, err))
        return false;
    follow_view(sandbox);
    return send_guards_rules(sandbox, err) && send_landlock(sandbox, &landlock, err) &&
           enter_view(sandbox, err) && update_ports(sandbox, false, err) &&
           take_task_socket(sandbox, err) && guard_await(&sandbox->guard, err);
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
    note_once(sandbox, "with no guard, a newly allowed Unix socket can be reached only once this "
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
    bool good = update_view(sandbox, VIEW_CHECKED | (busy ? VIEW_BUSY : 0), err) &&
                update_guard(sandbox, err) && update_ports(sandbox, busy, err);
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
    return update_view(sandbox, flags, err) && (!sheds || update_guard(sandbox, err));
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
