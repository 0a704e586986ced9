/* Answers DAEMON_ENLIST and DAEMON_MOVE, which put an account's processes in cgroups. */
#include "lib/base/path.h"
#include "lib/base/proc.h"
#include "lib/session/unit.h"
#include "policyd/cgroup.h"
#include "policyd/handlers/handlers.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

/* The text of /proc/PID/status for a process of the caller's; NULL for any other process. */
static const char *status_of(struct worker *worker, pid_t pid)
{
    struct arena *arena = &worker->arena;
    const char *status = proc_read(arena, AT_FDCWD, arena_printf(arena, "/proc/%d/status", pid));
    uid_t uid = worker->peer.uid;

    return strstr(status, arena_printf(arena, "\nUid:\t%u\t%u\t%u\t", uid, uid, uid)) ? status
                                                                                      : NULL;
}

static pid_t parent_of(struct worker *worker, pid_t pid)
{
    const char *parent = strstr(status_of(worker, pid) ?: "", "\nPPid:");

    return parent ? (pid_t)strtol(parent + strlen("\nPPid:"), NULL, 10) : 0;
}

static bool identify(struct worker *worker, struct enlistment *enlistment, int pair,
                     struct error *err)
{
    struct ucred maker = {0};
    socklen_t size = sizeof(maker);

    getsockopt(pair, SOL_SOCKET, SO_PEERCRED, &maker, &size);
    enlistment->process = maker.pid;
    enlistment->init = parent_of(worker, parent_of(worker, maker.pid));
    return enlistment->init > 0 ||
           error_set(err, "sbxpolicyd cannot find the command among the account's processes");
}

bool limits_serve(struct worker *worker, struct message *message, struct error *err)
{
    struct enlistment enlistment = {.uid = worker->peer.uid};
    struct parser_reply terms;

    for (size_t i = 0; i < CGROUP_LIMITS; i++) {
        long *asked = &enlistment.of_session[i];
        message_get_bytes(message, asked, sizeof(*asked));
        message->broken |= *asked < 0 || *asked > LIMIT_MOST;
    }
    if (!message_complete(message))
        return worker_reject(message, err);
    if (!active_policy_ask(worker->current, &terms, &worker->arena, &worker->account, NULL, err))
        return false;
    /* The move takes a process out of any other cgroup's limits, so an admin must have asked. */
    bool wanted = terms.of[TERM_CGROUP].count;
    for (size_t i = 0; i < CGROUP_LIMITS; i++) {
        enlistment.of_account[i] = parser_reply_number(&terms, TERM_LIMITS, i);
        if (!wanted)
            enlistment.faults[i] = "an account has a cgroup only if managed policy sets "
                                   "limits.memory or limits.cpu";
    }
    if (wanted && !(identify(worker, &enlistment, message->fd, err) &&
                    cgroup_enlist(&enlistment, &worker->arena, err)))
        return false;
    message_start(message, DAEMON_ENLISTED);
    for (size_t i = 0; i < CGROUP_LIMITS; i++) {
        message_put_text(message, enlistment.faults[i] ? enlistment.faults[i] : "");
        message_put_text(message, enlistment.witnesses[i] ? enlistment.witnesses[i] : "");
    }
    return worker_send(worker, message, err);
}

/* A process goes to where the account has another, or from a unit to beside the daemon. */
static const char *choose_cgroup(struct worker *worker, pid_t pid, pid_t beside)
{
    struct arena *arena = &worker->arena;
    const char *own = unit_cgroup_of(arena, 0);

    if (beside)
        return status_of(worker, beside) ? unit_cgroup_of(arena, beside) : NULL;
    enum unit_kind kind = unit_kind_of(arena, unit_cgroup_of(arena, pid));
    return own && (kind == UNIT_TASK || (kind == UNIT_LOGIN && worker->account.login))
               ? path_join(arena, path_parent(arena, own), "sbxsh-shared")
               : NULL;
}

bool limits_move(struct worker *worker, struct message *message, struct error *err)
{
    pid_t pid = (pid_t)message_get_number(message);
    pid_t beside = (pid_t)message_get_number(message);

    if (!message_complete(message))
        return worker_reject(message, err);
    const char *cgroup = status_of(worker, pid) ? choose_cgroup(worker, pid, beside) : NULL;
    /* A process under `limits` stays under them. */
    bool moved = cgroup &&
                 !strstr(unit_cgroup_of(&worker->arena, pid) ?: "", "/" UNIT_SESSIONS "/") &&
                 unit_move(&worker->arena, pid, cgroup, !beside);
    return worker_send_text(worker, DAEMON_DONE, moved ? "" : "it cannot be moved", err);
}
