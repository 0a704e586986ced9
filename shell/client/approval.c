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

static const char *admit(const struct hearing *hearing, const struct ucred *peer, struct error *err)
{
    (void)hearing;
    if (peer->uid == geteuid() && is_outside(peer->pid))
        return "the user";
    error_format(err, ERROR_REFUSED, "only its user, outside any sandbox, can answer a request");
    return NULL;
}

bool approval_prepare(struct hearing *hearing, const struct policy *policy,
                      const struct policy_sources *sources, struct error *err)
{
    const char *home = home_path(hearing->arena, "/tmp", geteuid());

    hearing->seconds = policy->approval_timeout.value;
    hearing->program = policy->approver.text;
    hearing->program_source = policy->approver.origin.source;
    hearing->request.uid = geteuid();
    hearing->folder = path_join(hearing->arena, home, APPROVALS_NAME);
    hearing->saved = policy->narrow_only ? NULL : policy_approved_file(hearing->arena, sources);
    hearing->home = variables_get(&sources->environment, "HOME");
    hearing->who = "in another terminal";
    hearing->admit = admit;
    hearing->check_saved = approval_check_syntax;
    return approval_complete(&hearing->request, hearing->arena, policy, err) &&
           home_prepare(home, err) && home_prepare(hearing->folder, err);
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
    struct hearing hearing = {.arena = arena, .request = *request, .asker = -1};
    struct approval_verdict verdict = {0};

    if (managed->socket >= 0 ? !ask_daemon(&verdict, request, arena, managed, err)
                             : !approval_prepare(&hearing, policy, sources, err))
        return false;
    if (managed->socket < 0)
        verdict = hearing_hold(&hearing);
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
