#include "ctl/command.h"

#include "lib/policy/schema/spelling.h"

#include <string.h>

/* The linker gathers each CTL_COMMAND between these. */
extern const struct ctl_command *const __start_ctl_commands[] __attribute__((weak));
extern const struct ctl_command *const __stop_ctl_commands[] __attribute__((weak));

#define EACH_COMMAND(each)                                             \
    for (const struct ctl_command *const *each = __start_ctl_commands; \
         each != __stop_ctl_commands; each++)

const struct ctl_command *ctl_command_find(const char *name)
{
    EACH_COMMAND (each)
        if (!strcmp(name, (*each)->name))
            return *each;
    return NULL;
}

const struct ctl_command *ctl_command_nearest(const char *name)
{
    const struct ctl_command *nearest = NULL;
    int lowest = 0;

    EACH_COMMAND (each) {
        int distance = spelling_distance(name, (*each)->name);
        if (distance >= 0 && (!nearest || distance < lowest)) {
            nearest = *each;
            lowest = distance;
        }
    }
    return nearest;
}
