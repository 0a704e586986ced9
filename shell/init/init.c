#include "shell/init/init.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/plan/transfer.h"
#include "lib/wire/blob.h"
#include "lib/wire/init.h"
#include "lib/wire/message.h"
#include "lib/wire/spawner.h"
#include "shell/init/reopen.h"
#include "shell/init/sandbox.h"
#include "shell/init/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    SUPERVISOR = INIT_SOCKET_NUMBER,
    BLOB_LIMIT = 512 << 20,
    SETTLE_MS = 100, /* so that one check serves a burst of changes */
    CHECK_LIMIT = 5, /* in a folder that never settles, new files show after this many checks */
    /* Between two looks at the host where inotify cannot serve. */
    USED_UP_MS = 50,
    BLIND_MS = 500,
    /* The host could go on making events. The kernel's queue fits in so many reads. */
    DRAIN_LIMIT = 64,
    HOLD_MS = 5000,  /* after this a command starts without the names that await a check */
    WEIGH_MS = 1000, /* from the last process's end to the look at what it has left in memory */
};

/* A command that starts once the host's newest files have been checked, and can show. */
struct held_join {
    int job;
    struct join_wishes wishes;
    uint32_t call;
    uint32_t question; /* whose answer it waits for */
    long until;
};

struct init {
    struct sandbox sandbox;
    bool isolated;
    bool built;
    bool ended; /* the spawner has gone */
    uint32_t joins;
    uint32_t refused; /* joins that the spawner never got */
    bool busy;        /* a command's process is left, or about to start */
    long check_at;    /* when to send INIT_CHECK; 0 if that is not due, -1 until the answer */
    long asked_at;    /* when the last one was sent */
    int checks;       /* sent since the view last showed what the host has */
    long look_at;     /* the next update, while the watch is blind */
    long weigh_at;    /* 0 once that look has been taken */
    VEC(struct held_join) held; /* the oldest first */
    struct arena mounts_arena;
    const char *mounts; /* of the INIT_TREE that follows */
};

static bool report(enum init_message type, uint32_t number, int fd, struct error *err)
{
    return message_send_number(SUPERVISOR, type, number, fd) ||
           error_set(err, "cannot report from the sandbox: %m; check the limit on open files");
}

static void post_notes(struct sandbox *sandbox, int socket)
{
    VEC_EACH (note, &sandbox->notes)
        message_post(socket, INIT_NOTICE, *note);
    sandbox->notes.count = 0;
}

static bool lose_protection(struct error *err)
{
    return error_set(err, "ended the session, as a protection was lost: %s", err->text);
}

static bool update(struct init *init, unsigned flags, struct error *err)
{
    const struct watch *watch = &init->sandbox.view.watch;
    long began = clock_now();

    if (flags & VIEW_CHECKED)
        init->checks = 0;
    if (!sandbox_update(&init->sandbox, flags | (init->busy ? VIEW_BUSY : 0), err))
        return lose_protection(err);
    /* However large the plan, looking takes no more than a tenth of the time. */
    long now = clock_now();
    init->look_at = now + MAX(watch->used_up ? USED_UP_MS : BLIND_MS, 10 * (now - began));
    return true;
}

static void drain_watch(struct view *view)
{
    for (int reads = 0; reads < DRAIN_LIMIT && view_read_watch(view);)
        reads++;
}

static bool receive_plan(struct received_plan *next, struct message *message, struct error *err)
{
    struct codec codec = {.arena = &next->arena};

    *next = (struct received_plan){0};
    message_get_bytes(message, &next->terms.memory, sizeof(next->terms.memory));
    next->terms.revised = message_get_number(message);
    next->terms.same_call = message_get_number(message);
    message_get_bytes(message, &next->plan.began, sizeof(next->plan.began));
    codec.in = blob_read(&next->arena, message->fd, BLOB_LIMIT, NULL);
    if (!codec.in)
        return error_set(err, "the sandbox cannot read its plan: %m");
    plan_transfer(&codec, &next->plan);
    return !codec.broken || error_set(err, "the sandbox cannot make sense of its plan");
}

static bool handle_plan(struct init *init, struct message *message, struct error *err)
{
    struct sandbox *sandbox = &init->sandbox;
    struct received_plan next;

    if (!receive_plan(&next, message, err))
        return false;
    if (!init->built && !sandbox_build(sandbox, &next, init->isolated, err))
        return false;
    if (init->built) {
        drain_watch(&sandbox->view);
        init->checks = 0;
        init->busy |= init->held.count && !next.terms.same_call;
        if (!sandbox_change(sandbox, &next, init->busy, err))
            return error_set(err, "ended the session, which cannot go on: %s", err->text);
    }
    VEC_EACH (listener, &sandbox->network.listeners) {
        AUTO_CLOSE int fd = io_take(&listener->fd);
        if (!report(INIT_LISTENER, listener->kind, fd, err))
            return false;
    }
    sandbox->network.listeners.count = 0;
    AUTO_CLOSE int tasks = io_take(&sandbox->tasks);
    if (tasks >= 0 && !report(INIT_TASKS, 0, tasks, err))
        return false;
    init->built = true;
    return report(INIT_BUILT, 0, -1, err);
}

/* Its sbxsh holds this end too, until it hears something. */
static void turn_away(int job, const struct error *err)
{
    if (err)
        message_post_error(job, INIT_FAILED, err);
    shutdown(job, SHUT_RDWR);
}

static bool ask(struct init *init, struct error *err)
{
    struct view *view = &init->sandbox.view;

    init->check_at = -1;
    init->asked_at = clock_now();
    init->checks++;
    view->watch.changed = false;
    return report(INIT_CHECK, ++view->newcomers.asked, -1, err);
}

static bool admit(struct init *init, struct held_join join, struct error *err)
{
    init->busy = true;
    if (sandbox_join(&init->sandbox, join.job, join.wishes, join.call))
        return true;
    turn_away(join.job, NULL);
    return error_set(err, "cannot reach the session's spawner: %m");
}

static bool admit_held(struct init *init, struct error *err)
{
    struct held_join *first = init->held.items;

    while (init->held.count && (first->question <= init->sandbox.view.newcomers.answered ||
                                !clock_until(first->until))) {
        struct held_join join = *first;
        AUTO_CLOSE int job = join.job;
        memmove(first, first + 1, --init->held.count * sizeof(*first));
        post_notes(&init->sandbox, job);
        if (!admit(init, join, err))
            return false;
    }
    return true;
}

/* The supervisor has just found the plan current. With no news from the host, this is one read. */
static bool handle_join(struct init *init, int *fd, struct join_wishes wishes, struct error *err)
{
    int job = *fd;
    struct sandbox *sandbox = &init->sandbox;
    struct view *view = &sandbox->view;

    drain_watch(view);
    /* The join stands for the answer to an open question. */
    init->check_at = MAX(init->check_at, 0);
    if ((view->watch.changed || init->checks || view->layout.swapped ||
         newcomers_may_show(&view->newcomers) ||
         ((view->watch.blind || !sandbox->filter.files) && init->joins)) &&
        !update(init, VIEW_CHECKED | VIEW_JOINING, err)) {
        turn_away(job, init->busy || !init->joins ? err : NULL);
        return false;
    }
    if (init->joins++)
        layers_refresh(&view->layers, &view->layout);
    post_notes(sandbox, job);
    if (view->layout.swapped) {
        error_format(err, ERROR_FAULT,
                     "a link took the place of %s, or of a folder above it; try again",
                     view->layout.swapped);
        turn_away(job, err);
        init->refused++;
        return init->busy || init->held.count || report(INIT_IDLE, init->joins, -1, err);
    }
    struct held_join join = {job, wishes, sandbox_count_command(sandbox), view->newcomers.asked + 1,
                             clock_now() + HOLD_MS};
    /* This join may have taken the place of the answer that earlier ones wait for. */
    if (!view->newcomers.needs_check && !init->held.count)
        return admit(init, join, err);
    VEC_PUSH(&sandbox->arena, &init->held, join);
    io_take(fd);
    return ask(init, err);
}

static bool handle_checked(struct init *init, uint32_t question, struct error *err)
{
    struct view *view = &init->sandbox.view;

    drain_watch(view);
    view->newcomers.answered = question;
    if (question == view->newcomers.asked) {
        init->check_at = 0;
        view->newcomers.checked_at = init->asked_at;
    }
    if (init->held.count)
        return update(init, VIEW_CHECKED | VIEW_JOINING, err);
    /* What has changed since the question may not be covered by the answer. */
    if (!init->checks || init->check_at || (view->watch.changed && init->checks < CHECK_LIMIT))
        return true;
    return update(init, VIEW_CHECKED, err);
}

/* An idle session catches up at once, so that it holds no volume that the host has let go of. */
static bool handle_tree(struct init *init, int tree, struct error *err)
{
    bool taken = init->mounts && sandbox_offer_host(&init->sandbox, tree, init->mounts);

    arena_free(&init->mounts_arena);
    init->mounts = NULL;
    if (!taken)
        return error_set(err, "ended the session, which cannot read the host's list of mounts");
    return init->busy || update(init, 0, err);
}

static bool handle_supervisor(struct init *init, struct error *err)
{
    struct message message;

    if (!message_receive(SUPERVISOR, &message, 0))
        return errno == EBADMSG
                   ? error_set(err, "ended the session, which is out of descriptors")
                   : error_set(err, "the session was ended from outside, and the command with it");
    AUTO_CLOSE int fd = message.fd;
    if (message.type == INIT_PLAN)
        return handle_plan(init, &message, err);
    if (message.type == INIT_SOCKET) {
        publish_supply(&init->sandbox.publisher, (int)message_get_number(&message), io_take(&fd));
        return true;
    }
    if (message.type == INIT_GUARD) {
        init->sandbox.guards_ends[message_get_number(&message) % GUARD_SOCKETS] = io_take(&fd);
        return true;
    }
    if (message.type == INIT_DAEMON) {
        init->sandbox.held_opens.daemon = io_take(&fd);
        return true;
    }
    if (!init->built)
        return error_set(err, "the sandbox has no plan");
    switch (message.type) {
    case INIT_JOIN: {
        struct join_wishes wishes;
        message_get_bytes(&message, &wishes, sizeof(wishes));
        return handle_join(init, &fd, wishes, err);
    }
    case INIT_CHECKED:
        return handle_checked(init, message_get_number(&message), err);
    case INIT_MOUNTS:
        init->mounts = blob_read(&init->mounts_arena, fd, BLOB_LIMIT, NULL);
        return true;
    case INIT_TREE:
        return handle_tree(init, io_take(&fd), err);
    default:
        return true;
    }
}

static bool handle_spawner(struct init *init, struct error *err)
{
    struct sandbox *sandbox = &init->sandbox;
    struct message message;

    if (!message_receive(sandbox->spawner, &message, 0)) {
        init->ended = errno != EBADMSG;
        return true;
    }
    AUTO_CLOSE int fd = message.fd;
    if (message.type == SPAWNER_ENDED)
        sandbox_note_end(sandbox, message_get_number(&message));
    if (message.type == SPAWNER_REOPEN)
        reopen_serve(&sandbox->view, fd);
    if (message.type != SPAWNER_IDLE || message_get_number(&message) != init->joins - init->refused)
        return true;
    init->busy = false;
    init->weigh_at = clock_now() + WEIGH_MS;
    if ((sandbox->view.untidy || merged_carries(&sandbox->shown) || sandbox->offered.tree >= 0) &&
        !update(init, 0, err))
        return false;
    return report(INIT_IDLE, init->joins, -1, err);
}

/*
 * A cover that the kernel has dropped is put back at once. A new file shows only once the
 * supervisor has found that the plan still holds, since it may be a copy of a secret, or have one
 * in it.
 */
static bool follow_host(struct init *init, bool dropped, struct error *err)
{
    struct watch *watch = &init->sandbox.view.watch;
    bool looks = watch->blind && !clock_until(init->look_at);

    if ((watch->urgent || dropped || looks) && !update(init, 0, err))
        return false;
    long due = init->sandbox.view.newcomers.due;
    if ((watch->changed || watch->blind) && !init->check_at)
        init->check_at = clock_now() + (watch->changed ? SETTLE_MS : BLIND_MS);
    if (due && !clock_until(due) && !init->check_at)
        init->check_at = due;
    return init->check_at <= 0 || clock_until(init->check_at) || ask(init, err);
}

static int time_to_wait(const struct init *init)
{
    long check_at = init->check_at ?: init->sandbox.view.newcomers.due;
    int check = check_at > 0 ? clock_until(check_at) : -1;
    int look = init->sandbox.view.watch.blind ? clock_until(init->look_at) : -1;

    if (init->held.count)
        return clock_until(init->held.items->until);
    if (!init->busy)
        return init->weigh_at ? clock_until(init->weigh_at) : -1;
    return check < 0 || look < 0 ? MAX(check, look) : MIN(check, look);
}

/* While no process runs the watch is left unread, and the next join catches up. */
static bool serve(struct init *init, struct error *err)
{
    enum {
        WATCH,
        MOUNTS,
        FROM_SPAWNER,
        FROM_SUPERVISOR,
        GUARD,
        DAEMON,
        PORTS
    };
    struct sandbox *sandbox = &init->sandbox;

    while (!init->ended) {
        struct pollfd events[] = {
            [WATCH] = {init->busy ? sandbox->view.watch.fd : -1, POLLIN, 0},
            [MOUNTS] = {init->busy ? sandbox->own_mounts : -1, POLLPRI, 0},
            [FROM_SPAWNER] = {sandbox->spawner, POLLIN, 0},
            [FROM_SUPERVISOR] = {SUPERVISOR, POLLIN, 0},
            [GUARD] = {sandbox->guard.socket, 0, 0},
            [DAEMON] = {sandbox->held_opens.holds ? sandbox->held_opens.daemon : -1, 0, 0},
            [PORTS] = {sandbox->events, POLLIN, 0}};
        if (poll(events, COUNT_OF(events), time_to_wait(init)) < 0 && errno != EINTR)
            return error_set(err, "cannot wait for the command: %m");
        /* One read at a time: a command that floods the queue must not put off the rest. */
        if (events[WATCH].revents)
            view_read_watch(&sandbox->view);
        if (events[GUARD].revents)
            return error_set(err, "ended the session, as its guard was killed");
        if (events[DAEMON].revents)
            return error_set(
                err, "ended the session, as sbxpolicyd no longer keeps its hidden files unread");
        if ((events[FROM_SPAWNER].revents && !handle_spawner(init, err)) ||
            (events[FROM_SUPERVISOR].revents && !handle_supervisor(init, err)) ||
            !admit_held(init, err) ||
            (init->busy && !follow_host(init, events[MOUNTS].revents, err)))
            return false;
        if (init->joins)
            layers_tidy(&sandbox->view.layers);
        if (events[PORTS].revents)
            events_serve(sandbox->events);
        /* Otherwise they wait for the next command. */
        if (init->busy)
            post_notes(sandbox, SUPERVISOR);
        if (!init->busy && init->weigh_at && !clock_until(init->weigh_at)) {
            init->weigh_at = 0;
            if (shared_memory_is_heavy(sandbox->view.staging.device))
                return error_set(err, "an idle session may not hold so much shared memory");
        }
        if (!init->busy && !init->held.count && sandbox->outdated)
            return error_set(err, "a new session fits the host and the policy better");
    }
    return true;
}

static bool prepare(struct init *init, const struct title *title, struct error *err)
{
    struct rlimit files;

    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    umask(0);
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || setsid() < 0 || !io_fill_standard(O_CLOEXEC))
        return error_set(err, "cannot start the sandbox's first process: %m");
    /* Until its first word, the supervisor may move this process to another cgroup. */
    poll(&(struct pollfd){SUPERVISOR, POLLIN, 0}, 1, -1);
    if (!sandbox_start(&init->sandbox, title, err))
        return false;
    while (!init->built)
        if (!handle_supervisor(init, err))
            return false;
    return true;
}

void init_refuse(const struct error *err)
{
    struct message message;

    /* The creator of a session may wait for a word from init before it sends a command. */
    message_post(SUPERVISOR, INIT_UNFIT, err->text);
    while (message_receive(SUPERVISOR, &message, 0) && message.type != INIT_JOIN)
        io_close(&message.fd);
    if (message.fd >= 0)
        turn_away(message.fd, err);
    _exit(EXIT_FAULT);
}

/* Returns once no process of a command is left. */
static void end(struct init *init, const struct error *err)
{
    struct sandbox *sandbox = &init->sandbox;
    struct message message;

    /* Nobody waits for the exit, in which the kernel takes its time over inotify and namespaces. */
    publish_stop(&sandbox->publisher);
    if (err) {
        message_post(SUPERVISOR, INIT_UNFIT, err->text);
        message_post_error(sandbox->spawner, SPAWNER_END, err);
        while (message_receive(sandbox->spawner, &message, 0))
            io_close(&message.fd);
    }
    layers_release(&sandbox->view.layers);
    /* A join that has crossed with the end must learn that nothing ran. */
    shutdown(SUPERVISOR, SHUT_RDWR);
    VEC_EACH (join, &init->held)
        turn_away(join->job, NULL);
    while (message_receive(SUPERVISOR, &message, MSG_DONTWAIT))
        if (message.type == INIT_JOIN)
            turn_away(message.fd, NULL);
    guard_stop(&sandbox->guard);
}

/* Not inlined: its frame is large, and every sbxsh would fault it in on its way past. */
__attribute__((noinline)) static _Noreturn void run(char **argv)
{
    struct init init = {.isolated = !strcmp(argv[1], INIT_ISOLATED)};
    struct arena arena = {0};
    struct title title;
    struct error err;

    title_take(&title, &arena, argv);
    title_set(&title, INIT_NAME);
    if (!prepare(&init, &title, &err))
        init_refuse(&err);
    end(&init, serve(&init, &err) ? NULL : &err);
    _exit(0);
}

void init_run_if_due(char **argv)
{
    if (argv[0] && !strcmp(argv[0], INIT_NAME) && argv[1] && getpid() == 1)
        run(argv);
}
