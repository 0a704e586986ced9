#include "shell/init/sandbox.h"

#include "backends/confine/namespaces.h"
#include "backends/confine/privileges.h"
#include "backends/mount/bare.h"
#include "lib/base/guard_support.h"
#include "lib/base/io.h"

#include <fcntl.h>
#include <poll.h>

/* A domain's thread gives up its privileges and installs the seccomp filter. */
struct filtering {
    struct filter_choice choice;
    int listener; /* for the guard; or -1 */
    bool done;
    struct error *err;
};

static void run_filtering(void *data)
{
    struct filtering *job = data;

    job->done = privileges_drop(0, job->err) &&
                privileges_filter_calls(job->choice, &job->listener, job->err);
}

static bool take_listener(struct sandbox *sandbox, struct filtering *job, struct error *err)
{
    AUTO_CLOSE int listener = io_take(&job->listener);

    return listener < 0 || guard_take(&sandbox->guard, listener, err);
}

static enum unix_sockets choose_unix_sockets(const struct plan *plan,
                                             const struct landlock *landlock)
{
    if (plan->host_sockets || landlock->fences_sockets)
        return UNIX_FREE;
    return !guard_obstacle() ? UNIX_GUARDED : UNIX_PAIRS_ONLY;
}

static bool start_guard(struct sandbox *sandbox, const struct plan *plan, struct error *err)
{
    return guard_start(&sandbox->guard, &(struct guard_setup){sandbox->unix_sockets, -1}, err) &&
           guard_update(&sandbox->guard, plan, 0, err);
}

/* What needs no view takes about as long as the view does, so the first domain's thread does it. */
struct side_job {
    struct sandbox *sandbox;
    const struct plan *plan;
    int host;
    struct filtering filtering;
    struct error err;
};

static void run_side_job(void *data)
{
    struct side_job *job = data;
    struct sandbox *sandbox = job->sandbox;

    if (network_make(&sandbox->network, &job->err) &&
        landlock_grant_reading(&sandbox->spawner.first, job->plan, job->host, &job->err))
        run_filtering(&job->filtering);
}

static bool build_view(struct sandbox *sandbox, struct arena *arena, const struct plan *plan,
                       const struct identity *identity, struct error *err)
{
    if (!namespaces_set_up(identity->uid, identity->gid, err))
        return false;
    sandbox->spawner.pid_counter = namespaces_open_pid_counter();
    return view_enter(&sandbox->view, arena, plan, sandbox->spawner.first.handled, err) &&
           landlock_grant_steps(&sandbox->spawner.first, &sandbox->view, err);
}

bool sandbox_build(struct sandbox *sandbox, struct arena *arena, const struct plan *plan,
                   const struct identity *identity, struct error *err)
{
    AUTO_CLOSE int host = open("/", O_PATH | O_CLOEXEC);
    struct side_job job = {.sandbox = sandbox, .plan = plan, .host = host};
    struct spawners *spawner = &sandbox->spawner;

    sandbox->events = -1;
    sandbox->mounts = identity->mounts;
    if (host < 0)
        return error_set(err, "cannot open /: %m; check the limit on open files");
    if (!spawners_begin(spawner, &spawner->first, plan, err))
        return false;
    sandbox->unix_sockets = choose_unix_sockets(plan, &spawner->first);
    job.filtering = (struct filtering){
        {sandbox->unix_sockets, spawner->first.guarded}, .listener = -1, .err = &job.err};
    spawner_ask(spawner->domains[0], run_side_job, &job);
    bool built = build_view(sandbox, arena, plan, identity, err);
    if (built)
        watch_start(&sandbox->watch, &sandbox->view);
    if (sandbox->view.shows_host_proc)
        VEC_PUSH(arena, &sandbox->watch.notes,
                 "by enableWeakerNestedSandbox, /proc is the host's: outside processes and their "
                 "command lines can be seen, and its process ids are not those used inside");
    spawner_await(spawner->domains[0]);

    if (built && !job.filtering.done)
        *err = job.err;
    return built && job.filtering.done &&
           publish_start(&sandbox->publisher, &sandbox->events, arena, plan, err) &&
           network_enter(&sandbox->network, arena, plan, err) &&
           (job.filtering.listener < 0 || start_guard(sandbox, plan, err)) &&
           take_listener(sandbox, &job.filtering, err);
}

static bool is_as_new(struct sandbox *sandbox, const struct merged *merged)
{
    sandbox->remounted |= poll(&(struct pollfd){sandbox->mounts, POLLPRI, 0}, 1, 0) != 0;
    return !merged->differs && !sandbox->remounted && view_has_fresh_copies(&sandbox->view);
}

bool sandbox_adapt(struct sandbox *sandbox, const struct plan *plan, const plan_list *running,
                   bool idle)
{
    struct view *view = &sandbox->view;
    struct arena arena = {0};
    struct merged *merged = arena_alloc(&arena, sizeof(*merged));
    struct error ignored; /* a new sandbox will meet the same fault, and report it */

    bool fits = !view->full && plan_merge(merged, &arena, view->plan, plan, running) &&
                (!idle || is_as_new(sandbox, merged)) && view_shows_the_same(view) &&
                (view->fenced || shadows_refresh(view, plan)) && view_change(view, merged, &arena);
    arena_free(fits ? &sandbox->plans : &arena);
    if (fits)
        sandbox->plans = arena;
    fits = fits && (!sandbox->guard.pid ||
                    guard_update(&sandbox->guard, plan, sandbox->memory_limit, &ignored));
    if (!fits || merged->remounts || merged->new_secrets)
        granted_free(&sandbox->spawner.reading);
    if (!running->count)
        sandbox->watch.hints.count = 0;
    /* After a change that failed halfway, this puts back what it took away. */
    return (fits || !idle) && watch_catch_up(&sandbox->watch, fits && merged->remounts, &ignored) &&
           fits;
}

void sandbox_tidy(struct sandbox *sandbox)
{
    struct view *view = &sandbox->view;

    watch_drain(&sandbox->watch);
    string_list notes = bare_disarm(view);
    VEC_EACH (note, &notes)
        VEC_PUSH(view->arena, &sandbox->watch.notes, *note);
}

bool sandbox_filter(struct sandbox *sandbox, struct spawner *domain, struct error *err)
{
    struct filtering job = {
        {sandbox->unix_sockets, sandbox->spawner.first.guarded}, .listener = -1, .err = err};

    spawner_ask(domain, run_filtering, &job);
    spawner_await(domain);
    return job.done && take_listener(sandbox, &job, err);
}

void sandbox_remove(struct sandbox *sandbox)
{
    if (!sandbox->view.plan)
        return;
    view_leave(&sandbox->view);
    placeholders_release(&sandbox->view.placeholders);
}
