#include "ctl/enroll/forwarding.h"

#include "ctl/enroll/steps.h"
#include "ctl/member.h"
#include "lib/daemon/forwarding.h"
#include "lib/policy/load.h"

#include <stdlib.h>

bool forwarding_is_wanted(struct arena *arena, const char *name)
{
    const struct passwd *entry = getpwnam(name);
    policy_documents documents;
    struct member member;
    struct policy policy;
    struct error err;

    if (!entry || !member_find(&member, arena, entry->pw_uid))
        return false;
    struct policy_account account = {.name = name,
                                     .home = member.entry.pw_dir,
                                     .groups = member.groups,
                                     .enrolled = true,
                                     .login = true};
    return policy_read_managed(&documents, arena, POLICY_FOLDER, true, &err) &&
           policy_load_managed(&policy, arena, &documents, &account, &err) &&
           policy.ssh_forwarding.on;
}

int forwarding_follow_policy(struct arena *arena)
{
    struct error err;
    struct changes changes = {.arena = arena, .err = &err};
    marker_list markers;

    if (!changes_begin(&changes, "reload") || !marker_read_all(&markers, arena, &err))
        return changes_fail(&changes);
    VEC_EACH (marker, &markers)
        if (!marker->keep_shell && marker->name &&
            forwarding_is_wanted(arena, marker->name) !=
                forwarding_is_set_up(arena, marker->name) &&
            !sshd_confine(&changes, marker->name))
            return changes_fail(&changes);
    return EXIT_SUCCESS;
}
