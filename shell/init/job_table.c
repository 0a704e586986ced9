#include "shell/init/job_table.h"

#include "lib/base/io.h"
#include "lib/wire/init.h"
#include "lib/wire/message.h"
#include "shell/exec/fd_passing.h"
#include "shell/exec/job.h"
#include "shell/exec/monitor.h"

#include <sys/socket.h>
#include <sys/wait.h>

struct job_entry *job_table_add(struct job_table *job_table, int socket)
{
    struct arena arena = {0};
    struct job_entry *entry = arena_alloc(&arena, sizeof(*entry));

    *entry = (struct job_entry){.arena = arena, .socket = socket};
    VEC_PUSH(job_table->arena, &job_table->entries, entry);
    return entry;
}

plan_list job_table_plans(const struct job_table *job_table, struct arena *arena)
{
    plan_list plans = {0};

    VEC_EACH (entry, &job_table->entries)
        if ((*entry)->monitor)
            VEC_PUSH(arena, &plans, &(*entry)->command.plan);
    return plans;
}

static void lead(void *data)
{
    struct job_entry *entry = data;

    monitor_run(&entry->command, entry->socket);
}

bool job_table_start(struct job_table *job_table, struct job_entry *entry, bool alone,
                     struct error *err)
{
    const struct view *view = &job_table->sandbox->view;
    struct descriptors *given = &entry->command.descriptors;
    struct rlimits *rlimits = &entry->command.rlimits;

    if (!fd_passing_seal(given, view, err))
        return false;
    struct spawn spawn = {.external_fds = fd_passing_external_fds(given, view->plan, &entry->arena),
                          .alone = alone,
                          .next_pid = entry->command.attributes.pid,
                          .run = lead,
                          .data = entry};
    VEC_EACH (one, &given->list)
        VEC_PUSH(&entry->arena, &spawn.files, one->info);
    struct sandbox *sandbox = job_table->sandbox;
    rlimits->has_guard = sandbox->guard.pid > 0;
    /* With no cgroup, no kernel counts what is queued on sockets. */
    if (rlimits->has_guard && rlimits->enlists &&
        sandbox->memory_limit != (size_t)rlimits->memory) {
        sandbox->memory_limit = (size_t)rlimits->memory;
        if (!guard_update(&sandbox->guard, view->plan, sandbox->memory_limit, err))
            return false;
    }
    pid_t monitor = spawners_start(job_table->sandbox, &spawn, err);
    descriptors_release(given, false);
    entry->monitor = monitor > 0 ? monitor : 0;
    return monitor > 0;
}

struct job_entry *job_table_reap(struct job_table *job_table, pid_t pid, int status)
{
    VEC_EACH (entry, &job_table->entries) {
        if ((*entry)->monitor != pid)
            continue;
        /* A command may stop its monitor, but its sbxsh must hear how it ends. */
        if (WIFSTOPPED(status)) {
            kill(pid, SIGCONT);
            return NULL;
        }
        /* As after `kill -9 -1`, which would have taken the parent of a plain shell too. */
        if (WIFSIGNALED(status)) {
            job_kill(pid);
            message_post_number((*entry)->socket, INIT_ENDED, W_EXITCODE(0, SIGKILL));
        }
        (*entry)->monitor = 0;
        (*entry)->failed = status != 0;
        return *entry;
    }
    return NULL;
}

static void post(const struct job_entry *entry, const string_list *notes)
{
    VEC_EACH (note, notes)
        message_post(entry->socket, INIT_NOTICE, *note);
}

void job_table_tell(struct job_table *job_table, const struct job_entry *ending)
{
    struct sandbox *sandbox = job_table->sandbox;
    struct watch *watch = &sandbox->watch;
    bool hinted = ending && job_table->entries.count == 1;

    /* With no command to tell, they wait for the next. */
    if (!job_table->entries.count)
        return;
    VEC_EACH (entry, &job_table->entries) {
        post(*entry, &sandbox->publisher.notes);
        post(*entry, &watch->notes);
        if ((*entry)->command.plan.names_git || (*entry == ending && ending->failed)) {
            post(*entry, &watch->hints);
            hinted = true;
        }
    }
    sandbox->publisher.notes.count = watch->notes.count = 0;
    if (hinted)
        watch->hints.count = 0;
}

void job_table_remove(struct job_table *job_table, struct job_entry *entry, const struct error *err)
{
    struct arena arena = entry->arena;

    if (err)
        message_post_error(entry->socket, INIT_FAILED, err);
    descriptors_release(&entry->command.descriptors, false);
    /* Its sbxsh holds this end too, until it hears something. */
    shutdown(entry->socket, SHUT_RDWR);
    io_close(&entry->socket);
    VEC_EACH (each, &job_table->entries)
        if (*each == entry)
            *each = job_table->entries.items[--job_table->entries.count];
    arena_free(&arena);
}
