#include "ctl/enroll/forwarding.h"

#include "ctl/enroll/steps.h"
#include "ctl/subjects.h"
#include "lib/daemon/forwarding.h"

#include <stdlib.h>

bool forwarding_is_wanted(struct arena *arena, const char *name)
{
    struct policy policy;

    return getpwnam(name) && subject_load(&policy, arena, name) && policy.ssh_forwarding.on;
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
