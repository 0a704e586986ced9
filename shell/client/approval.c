#include "shell/client/approval.h"

#include "lib/approval/eligibility.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/base/variables.h"
#include "lib/daemon/call.h"
#include "lib/session/address.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* No sandbox shows the socket. Should that fail, a sandbox still has a user namespace. */
static bool is_outside(pid_t pid)
{
    struct stat theirs;
    struct stat ours;
    char path[64];

    snprintf(path, sizeof(path), "/proc/%d/ns/user", pid);
    return stat(path, &theirs) == 0 && stat("/proc/self/ns/user", &ours) == 0 &&
           theirs.st_ino == ours.st_ino;
}

static const char *admit(const struct pending_approval *pending_approval, int socket,
                         const struct ucred *peer, struct error *err)
{
    (void)socket;
    (void)pending_approval;
    if (peer->uid == geteuid() && is_outside(peer->pid))
        return "the user";
    error_format(err, ERROR_REFUSED, "only its user, outside any sandbox, can answer a request");
    return NULL;
}

bool approval_prepare(struct pending_approval *pending_approval, const struct policy *policy,
                      const struct policy_sources *sources, struct error *err)
{
    const char *home = runtime_dir_path(pending_approval->arena, "/tmp", geteuid());

    pending_approval->seconds = policy->approval_timeout.value;
    pending_approval->program = policy->approver.text;
    pending_approval->program_source = policy->approver.origin.source;
    pending_approval->request.uid = geteuid();
    pending_approval->folder = path_join(pending_approval->arena, home, APPROVALS_NAME);
    pending_approval->saved =
        policy->narrow_only ? NULL : policy_approved_file(pending_approval->arena, sources);
    pending_approval->home = variables_get(&sources->environment, "HOME");
    pending_approval->who = "in another terminal";
    pending_approval->admit = admit;
    pending_approval->check_saved = approval_check_syntax;
    return approval_complete(&pending_approval->request, pending_approval->arena, policy, err) &&
           runtime_dir_prepare(home, err) && runtime_dir_prepare(pending_approval->folder, err);
}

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
                             : !approval_prepare(&pending_approval, policy, sources, err))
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
