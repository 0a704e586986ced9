#include "shell/init/spawners.h"

#include "backends/confine/namespaces.h"
#include "lib/base/io.h"
#include "shell/init/sandbox.h"

#include <stdlib.h>
#include <unistd.h>

struct task {
    const struct sandbox *sandbox;
    const struct landlock *landlock; /* to be enforced first; or NULL */
    const struct spawn *spawn;
    struct error *err;
    bool confined;
    pid_t pid;
};

static void discard(struct spawners *spawner, size_t index)
{
    spawner_stop(spawner->domains[index]);
    free(spawner->domains[index]);
    for (spawner->count--; index < spawner->count; index++)
        spawner->domains[index] = spawner->domains[index + 1];
}

bool spawners_begin(struct spawners *spawner, struct landlock *landlock, const struct plan *plan,
                    struct error *err)
{
    /* The oldest is the likeliest to hold a server. */
    if (spawner->count == SPAWNER_DOMAINS)
        discard(spawner, 1);
    struct spawner *domain = calloc(1, sizeof(*domain));
    if (!domain)
        return error_set(err, "the session is out of memory");
    landlock->ruleset = -1;
    if (!landlock_start(landlock, plan->host_sockets, err) || !spawner_start(domain, err)) {
        free(domain);
        io_close(&landlock->ruleset);
        return false;
    }
    spawner->domains[spawner->count++] = domain;
    landlock->granted = &domain->granted;
    return true;
}

static bool grant_external_fds(const struct landlock *landlock, const struct spawn *spawn,
                               struct error *err)
{
    VEC_EACH (fd, &spawn->external_fds)
        if (!landlock_grant_descriptor(landlock, *fd, err))
            return false;
    return true;
}

static bool grant_all(const struct landlock *landlock, const struct view *view,
                      const struct spawn *spawn, struct error *err)
{
    return landlock_grant_reading(landlock, view->plan, view->host, err) &&
           landlock_grant_steps(landlock, view, err) && grant_external_fds(landlock, spawn, err);
}

/* Most of the rights are for the entries of a few folders, which seldom change. */
static bool know_reading(struct spawners *spawner, const struct view *view, struct error *err)
{
    struct landlock trial = spawner->first;

    if (granted_is_current(&spawner->reading, view->host))
        return true;
    granted_free(&spawner->reading);
    trial.granted = &spawner->reading;
    if (landlock_grant_reading(&trial, view->plan, view->host, err))
        return true;
    granted_free(&spawner->reading);
    return false;
}

static bool grants_more(struct granted *held, struct granted *reading, struct granted *needed,
                        dev_t device, ino_t inode)
{
    return granted_rights(held, device, inode) &
           ~(granted_rights(reading, device, inode) | granted_rights(needed, device, inode));
}

/*
 * A domain may have rights to spare, but not where Landlock alone stands guard: on a file that is
 * passed by descriptor, and on a folder that has come to hold a secret.
 */
static bool suits(struct granted *held, struct granted *reading, struct granted *needed,
                  const struct spawn *spawn)
{
    VEC_EACH (file, &spawn->files)
        if (grants_more(held, reading, needed, file->st_dev, file->st_ino))
            return false;
    VEC_EACH (folder, &reading->folders)
        if (grants_more(held, reading, needed, folder->device, folder->inode))
            return false;
    return granted_include(held, reading) && granted_include(held, needed);
}

/* Sets `found` to NULL if no domain will do. */
static bool find_domain(struct spawner **found, struct sandbox *sandbox, const struct spawn *spawn,
                        struct error *err)
{
    struct spawners *spawner = &sandbox->spawner;
    struct granted needed = {0};
    struct landlock trial = spawner->first;

    trial.granted = &needed;
    *found = NULL;
    bool good = know_reading(spawner, &sandbox->view, err) &&
                landlock_grant_steps(&trial, &sandbox->view, err) &&
                grant_external_fds(&trial, spawn, err);
    for (size_t i = 0; good && !*found && i < spawner->count;) {
        if (suits(&spawner->domains[i]->granted, &spawner->reading, &needed, spawn))
            *found = spawner->domains[i];
        else if (spawn->alone)
            discard(spawner, i);
        else
            i++;
    }
    granted_free(&needed);
    return good;
}

static void confine_and_fork(void *data)
{
    struct task *task = data;

    if (task->landlock && !landlock_enforce(task->landlock, task->err))
        return;
    task->confined = true;
    task->pid = fork();
    if (task->pid == 0)
        task->spawn->run(task->spawn->data);
    if (task->pid < 0)
        error_format(task->err, ERROR_FAULT,
                     "cannot start the command: %m; check the limit on processes");
}

static pid_t fork_in(struct spawner *domain, struct task *task)
{
    namespaces_suggest_pid(task->sandbox->spawner.pid_counter, task->spawn->next_pid - 1);
    spawner_ask(domain, confine_and_fork, task);
    spawner_await(domain);
    return task->pid;
}

/* For the last domain of the list, whose ruleset and filter are complete if `ready`. */
static pid_t fork_in_new(struct spawners *spawner, struct landlock *landlock, bool ready,
                         struct task *task)
{
    struct spawner *domain = spawner->domains[spawner->count - 1];

    task->landlock = landlock;
    if (ready)
        fork_in(domain, task);
    io_close(&landlock->ruleset);
    if (!task->confined)
        discard(spawner, spawner->count - 1);
    return task->pid;
}

pid_t spawners_start(struct sandbox *sandbox, const struct spawn *spawn, struct error *err)
{
    struct spawners *spawner = &sandbox->spawner;
    struct task task = {.sandbox = sandbox, .spawn = spawn, .err = err, .pid = -1};
    struct landlock landlock;
    struct spawner *domain;

    if (!spawner->first_taken) {
        spawner->first_taken = true;
        return fork_in_new(spawner, &spawner->first,
                           grant_external_fds(&spawner->first, spawn, err), &task);
    }
    if (!find_domain(&domain, sandbox, spawn, err))
        return -1;
    if (domain)
        return fork_in(domain, &task);
    if (!spawners_begin(spawner, &landlock, sandbox->view.plan, err))
        return -1;
    bool ready = grant_all(&landlock, &sandbox->view, spawn, err) &&
                 sandbox_filter(sandbox, spawner->domains[spawner->count - 1], err);
    return fork_in_new(spawner, &landlock, ready, &task);
}
