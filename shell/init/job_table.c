#include "shell/init/job_table.h"

#include "lib/base/io.h"
#include "lib/wire/init.h"
#include "lib/wire/message.h"
#include "shell/exec/fd_passing.h"
#include "shell/exec/job.h"
#include "shell/exec/monitor.h"

#include <sys/socket.h>
#include <sys/wait.h>

struct member *roster_add(struct roster *roster, int socket)
{
    struct arena arena = {0};
    struct member *member = arena_alloc(&arena, sizeof(*member));

    *member = (struct member){.arena = arena, .socket = socket};
    VEC_PUSH(roster->arena, &roster->members, member);
    return member;
}

plan_list roster_plans(const struct roster *roster, struct arena *arena)
{
    plan_list plans = {0};

    VEC_EACH (member, &roster->members)
        if ((*member)->leader)
            VEC_PUSH(arena, &plans, &(*member)->command.plan);
    return plans;
}

static void lead(void *data)
{
    struct member *member = data;

    leader_run(&member->command, member->socket);
}

bool roster_start(struct roster *roster, struct member *member, bool alone, struct error *err)
{
    const struct view *view = &roster->sandbox->view;
    struct descriptors *given = &member->command.descriptors;
    struct bounds *bounds = &member->command.bounds;

    if (!handover_seal(given, view, err))
        return false;
    struct spawn spawn = {.strangers = handover_strangers(given, view->plan, &member->arena),
                          .alone = alone,
                          .next_pid = member->command.inheritance.pid,
                          .run = lead,
                          .data = member};
    VEC_EACH (one, &given->list)
        VEC_PUSH(&member->arena, &spawn.files, one->info);
    bounds->has_guard = roster->sandbox->unix_sockets == UNIX_GUARDED;
    /* With no cgroup, no kernel counts what is queued on sockets. */
    if (bounds->has_guard && bounds->enlists)
        roster->sandbox->sockets.backlog.limit = (size_t)bounds->memory;
    pid_t leader = spawner_start(roster->sandbox, &spawn, err);
    descriptors_release(given, false);
    member->leader = leader > 0 ? leader : 0;
    return leader > 0;
}

struct member *roster_reap(struct roster *roster, pid_t pid, int status)
{
    VEC_EACH (member, &roster->members) {
        if ((*member)->leader != pid)
            continue;
        /* A command may stop its leader, but its sbxsh must hear how it ends. */
        if (WIFSTOPPED(status)) {
            kill(pid, SIGCONT);
            return NULL;
        }
        /* As after `kill -9 -1`, which would have taken the parent of a plain shell too. */
        if (WIFSIGNALED(status)) {
            job_kill(pid);
            message_post_number((*member)->socket, KEEPER_ENDED, W_EXITCODE(0, SIGKILL));
        }
        (*member)->leader = 0;
        (*member)->failed = status != 0;
        return *member;
    }
    return NULL;
}

static void post(const struct member *member, const string_list *notes)
{
    VEC_EACH (note, notes)
        message_post(member->socket, KEEPER_NOTICE, *note);
}

void roster_tell(struct roster *roster, const struct member *ending)
{
    struct sandbox *sandbox = roster->sandbox;
    struct watch *watch = &sandbox->watch;
    bool hinted = ending && roster->members.count == 1;

    /* With no command to tell, they wait for the next. */
    if (!roster->members.count)
        return;
    VEC_EACH (member, &roster->members) {
        post(*member, &sandbox->publisher.notes);
        post(*member, &watch->notes);
        if ((*member)->command.plan.names_git || (*member == ending && ending->failed)) {
            post(*member, &watch->hints);
            hinted = true;
        }
    }
    sandbox->publisher.notes.count = watch->notes.count = 0;
    if (hinted)
        watch->hints.count = 0;
}

void roster_remove(struct roster *roster, struct member *member, const struct error *err)
{
    struct arena arena = member->arena;

    if (err)
        message_post_error(member->socket, KEEPER_FAILED, err);
    descriptors_release(&member->command.descriptors, false);
    /* Its sbxsh holds this end too, until it hears something. */
    shutdown(member->socket, SHUT_RDWR);
    io_close(&member->socket);
    VEC_EACH (each, &roster->members)
        if (*each == member)
            *each = roster->members.items[--roster->members.count];
    arena_free(&arena);
}
