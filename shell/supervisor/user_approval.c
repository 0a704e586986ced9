#include "shell/supervisor/user_approval.h"

#include "lib/approval/eligibility.h"
#include "lib/base/path.h"
#include "lib/base/variables.h"
#include "lib/credentials/environment.h"
#include "lib/daemon/audit/home.h"
#include "lib/session/address.h"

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

bool user_approval_prepare(struct pending_approval *pending_approval, const struct policy *policy,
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
    pending_approval->audit = audit_of_home(pending_approval->arena, &sources->environment);
    pending_approval->audit.session = pending_approval->request.session;
    pending_approval->audit.secrets =
        credentials_secret_values(pending_approval->arena, policy, &sources->environment);
    pending_approval->admit = admit;
    pending_approval->check_saved = approval_check_syntax;
    return approval_complete(&pending_approval->request, pending_approval->arena, policy, err) &&
           runtime_dir_prepare(home, err) && runtime_dir_prepare(pending_approval->folder, err);
}
