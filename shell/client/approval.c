#include "shell/client/approval.h"

#include "lib/approval/eligibility.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/daemon/call.h"
#include "shell/supervisor/user_approval.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

/* The daemon keeps the time. */
static bool ask_daemon(struct approval_verdict *verdict, const struct approval_request *request,
                       struct arena *arena, struct managed_link *managed, struct error *err)
{
    struct message message;

    message_start(&message, DAEMON_ASK);
    message_put_number(&message, request->kind);
    message_put_text(&message, arena_printf(arena, "%.2000s", request->reason));
    message_put_number(&message, (uint32_t)request->hosts.count);
    VEC_EACH (host, &request->hosts)
        message_put_text(&message, *host);
    if (!call_send(managed->socket, &message, err))
        return false;
    while (message.type != APPROVAL_VERDICT) {
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){managed->socket, POLLIN, 0}, 1, -1));
        if (!call_receive(managed->socket, &message, err))
            return false;
        if (message.type == APPROVAL_WAITING)
            log_line("%s", message_get_text(&message));
        else if (message.type == DAEMON_SESSION)
            managed->session = arena_strdup(arena, message_get_text(&message));
    }
    verdict->scope = message_get_number(&message);
    verdict->text = arena_strdup(arena, message_get_text(&message));
    return message_complete(&message) || call_garbled(err);
}

bool approval_ask_command(const struct approval_request *request, struct arena *arena,
                          const struct policy *policy, const struct policy_sources *sources,
                          struct managed_link *managed, struct error *err)
{
    struct pending_approval pending_approval = {.arena = arena, .request = *request, .asker = -1};
    struct approval_verdict verdict = {0};

    if (managed->socket >= 0 ? !ask_daemon(&verdict, request, arena, managed, err)
                             : !user_approval_prepare(&pending_approval, policy, sources, err))
        return false;
    if (managed->socket < 0)
        verdict = pending_approval_hold(&pending_approval);
    return verdict.scope != APPROVAL_NONE ||
           error_refuse(err, "the command needs an approval, and none of it has run: %s; %s",
                        request->reason, verdict.text);
}

bool approval_hosts_are_due(const struct policy *policy, const struct policy_sources *sources)
{
    return sources->allowed_hosts.count && policy->enrolled && policy->narrow_only &&
           !approval_host_lock(policy);
}

bool approval_ask_hosts(struct policy *policy, struct arena *arena, struct policy_sources *sources,
                        struct managed_link *managed, struct error *err)
{
    struct approval_request request = {.kind = APPROVAL_HOSTS, .reason = "--allow-host"};

    if (!approval_check_hosts(policy, arena, &sources->allowed_hosts, err))
        return false;
    VEC_EACH (host, &sources->allowed_hosts)
        if (!approval_is_listed(policy, arena, *host))
            VEC_PUSH(arena, &request.hosts, *host);
    if (request.hosts.count &&
        !approval_ask_command(&request, arena, policy, sources, managed, err))
        return false;
    sources->hosts_approved = true;
    return policy_load(policy, arena, sources, err);
}
