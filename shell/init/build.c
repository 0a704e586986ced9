/* Sets a sandbox up: the spawner, the view, the guard and Landlock, in the order that they need. */
#include "shell/init/sandbox.h"

#include "backends/confine/landlock.h"
#include "backends/confine/namespaces.h"
#include "backends/mount/mounts.h"
#include "lib/base/guard_support.h"
#include "lib/base/io.h"
#include "lib/base/landlock_abi.h"
#include "lib/base/proc.h"
#include "lib/wire/init.h"
#include "lib/wire/message.h"
#include "lib/wire/spawner.h"
#include "lib/wire/task.h"
#include "shell/guard/pool.h"
#include "shell/init/apply.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    GUARD_TASKS = 1 + POOL_CREW /* with its main thread */
};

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
                                .handover = -1,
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
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return lose_spawner(err);
    AUTO_CLOSE int handover = pair[1];
    sandbox->handover = pair[0];
    if (!namespaces_fork_inner(&spawner, err))
        return false;
    if (spawner == 0)
        spawner_run(theirs, handover, pid_counter, title);
    io_close(&theirs); /* or a spawner that dies would not be seen to hang up */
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
    const struct guard_setup setup = {&sandbox->shown.plan,     sandbox->filter.unix_sockets,
                                      sandbox->view.root,       sandbox->proc,
                                      sandbox->shows_host_proc, sandbox->guards_ends};

    /* The guard keeps the title that it is forked with. */
    title_set(sandbox->title, "sbxsh-guard");
    bool started = !needs_guard(sandbox) || guard_start(&sandbox->guard, &setup, err);
    title_set(sandbox->title, INIT_NAME);
    io_close(&sandbox->guards_ends[GUARD_EVENTS]);
    io_close(&sandbox->guards_ends[GUARD_TALK]);
    AUTO_CLOSE int handover = io_take(&sandbox->handover);
    return started && (!needs_guard(sandbox) || guard_take(&sandbox->guard, handover, err));
}

static bool enter_view(const struct sandbox *sandbox, struct error *err)
{
    return namespaces_enter_root(sandbox->view.root, err) &&
           (fchdir(sandbox->proc) == 0 || namespaces_explain(err, "enter /proc"));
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
        apply_note(sandbox,
                   "by enableWeakerNestedSandbox, /proc is the host's: outside processes and "
                   "their command lines can be seen, and its process ids are not those used "
                   "inside");
    sandbox->view.has_landlock = abi;
    /* The spawner and the guard need only the root, and confine themselves while we mount. */
    if (!apply_mounts(sandbox, VIEW_CHECKED, err) || !send_root(sandbox, isolated, err) ||
        !enter_network(sandbox, err) || !start_guard(sandbox, err) ||
        !view_fill(&sandbox->view, err))
        return false;
    apply_aftermath(sandbox);
    return apply_guards_rules(sandbox, err) && send_landlock(sandbox, &landlock, err) &&
           enter_view(sandbox, err) && apply_ports(sandbox, false, err) &&
           take_task_socket(sandbox, err) && guard_await(&sandbox->guard, err);
}
