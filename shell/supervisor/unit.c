#include "shell/supervisor/unit.h"

#include "lib/daemon/call.h"
#include "lib/session/unit.h"

#include <string.h>
#include <unistd.h>

struct callers_unit unit_of_caller(struct arena *arena, bool login_account)
{
    const char *cgroup = unit_cgroup_of(arena, 0);
    enum unit_kind kind = unit_kind_of(arena, cgroup);

    return (struct callers_unit){kind == UNIT_TASK || (kind == UNIT_LOGIN && login_account),
                                 kind == UNIT_TASK ? cgroup : NULL};
}

static bool ask_daemon(const struct managed_link *managed, pid_t pid, pid_t beside)
{
    struct message message;
    struct error ignored;

    message_start(&message, DAEMON_MOVE);
    message_put_number(&message, (uint32_t)pid);
    message_put_number(&message, (uint32_t)beside);
    return managed->socket >= 0 && call_ask(managed->socket, &message, DAEMON_DONE, &ignored) &&
           !message_get_text(&message)[0];
}

/* A user's manager has handed its whole tree to the user. Of the system's, only root may write. */
bool unit_leave(const struct managed_link *managed, pid_t pid)
{
    struct arena arena = {0};
    const char *cgroup = unit_cgroup_of(&arena, 0) ?: "";
    const char *manager = arena_printf(&arena, "/user@%u.service/", geteuid());
    const char *found = strstr(cgroup, manager);
    int length = found ? (int)((size_t)(found - cgroup) + strlen(manager) - 1) : 0;
    bool left =
        unit_move(&arena, pid, arena_printf(&arena, "%.*s/" UNIT_SESSIONS, length, cgroup), true) ||
        ask_daemon(managed, pid, 0);

    arena_free(&arena);
    return left;
}

void unit_enter(const struct managed_link *managed, pid_t pid)
{
    struct arena arena = {0};
    const char *cgroup = unit_cgroup_of(&arena, 0);

    if (cgroup && !unit_move(&arena, pid, cgroup, false))
        ask_daemon(managed, pid, getpid());
    arena_free(&arena);
}
