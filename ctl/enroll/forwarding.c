#include "ctl/enroll/forwarding.h"

#include "ctl/subjects.h"

#include <pwd.h>

bool forwarding_is_wanted(struct arena *arena, const char *name)
{
    struct policy policy;

    return getpwnam(name) && subject_load(&policy, arena, name) && policy.ssh_forwarding.on;
}
