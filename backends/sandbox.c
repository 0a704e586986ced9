#include "backends/sandbox.h"

#include "backends/namespaces.h"
#include "backends/privileges.h"
#include "lib/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>

enum {
    SIDE_STACK_BYTES = 256 * 1024 /* the default follows `ulimit -s`, which may be vast */
};

/* What needs no view takes about as long as the view does, so a thread does it meanwhile. */
struct side_job {
    const struct landlock *landlock;
    const struct plan *plan;
    int host;
    struct network *network;
    bool done;
    struct error err;
};

static void *run_side_job(void *data)
{
    struct side_job *job = data;

    job->done = network_make(job->network, &job->err) &&
                landlock_grant_reading(job->landlock, job->plan, job->host, &job->err);
    return NULL;
}

static bool start_side_job(pthread_t *thread, struct side_job *job, struct error *err)
{
    pthread_attr_t attributes;

    mallopt(M_ARENA_MAX, 1);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SIDE_STACK_BYTES);
    int cause = pthread_create(thread, &attributes, run_side_job, job);
    pthread_attr_destroy(&attributes);
    errno = cause;
    return cause == 0 || error_set(err, "cannot start a thread: %m; check the limit on processes");
}

static bool build_view(struct sandbox *sandbox, struct arena *arena, const struct plan *plan,
                       const struct identity *identity, struct error *err)
{
    if (!namespaces_set_up(identity->uid, identity->gid, err))
        return false;
    namespaces_suggest_pid(identity->pid);
    return view_enter(&sandbox->view, arena, plan, err) &&
           landlock_grant_steps(&sandbox->landlock, &sandbox->view, err);
}

static bool needs_supervisor(const struct sandbox *sandbox)
{
    return !sandbox->view.plan->host_sockets && !sandbox->landlock.fences_sockets;
}

bool sandbox_build(struct sandbox *sandbox, struct arena *arena, const struct plan *plan,
                   const struct identity *identity, struct error *err)
{
    AUTO_CLOSE int host = open("/", O_PATH | O_CLOEXEC);
    struct side_job job = {
        .landlock = &sandbox->landlock, .plan = plan, .host = host, .network = &sandbox->network};
    pthread_t thread;

    sandbox->events = -1;
    if (host < 0)
        return error_set(err, "cannot open /: %m; check the limit on open files");
    if (!landlock_start(&sandbox->landlock, plan->host_sockets, err) ||
        !start_side_job(&thread, &job, err))
        return false;
    bool built = build_view(sandbox, arena, plan, identity, err);
    pthread_join(thread, NULL);

    if (built && !job.done)
        *err = job.err;
    return built && job.done &&
           publish_start(&sandbox->publisher, &sandbox->events, arena, plan, err) &&
           network_enter(&sandbox->network, arena, plan, err) &&
           (!needs_supervisor(sandbox) ||
            sockets_start(&sandbox->sockets, &sandbox->events, plan, err));
}

bool sandbox_confine(const struct sandbox *sandbox, struct error *err)
{
    return landlock_enforce(&sandbox->landlock, err) &&
           (needs_supervisor(sandbox) ? sockets_filter_calls(&sandbox->sockets, err)
                                      : privileges_filter_calls(true, err));
}

void sandbox_remove(struct sandbox *sandbox)
{
    if (!sandbox->view.plan)
        return;
    view_leave(&sandbox->view);
    placeholders_release(&sandbox->view.placeholders);
}
