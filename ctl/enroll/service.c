/* The step that has systemd run sbxpolicyd. */
#include "ctl/enroll/installation.h"
#include "ctl/enroll/steps.h"
#include "ctl/enroll/tool.h"

#include <unistd.h>

#define UNIT "sbxpolicyd.service"
#define UNIT_FILE "/etc/systemd/system/" UNIT
#define PACKAGED_UNIT_FILE "/lib/systemd/system/" UNIT

#define SYSTEMCTL(verb) WORDS("systemctl", verb, UNIT)
#define REREAD_UNITS WORDS("systemctl", "daemon-reload")

/* The test that sd_booted makes. */
bool service_systemd_runs(void)
{
    return access("/run/systemd/system", F_OK) == 0;
}

static bool unit_is(struct arena *arena, const char *question)
{
    return tool_run(arena, NULL, SYSTEMCTL(question)).status == 0;
}

/* Where systemd is installed but does not run, as while an image is built, it starts at boot. */
bool service_enable(struct changes *changes, const char *prefix)
{
    struct arena *arena = changes->arena;
    const char *unit = installation_template(arena, prefix, UNIT, changes->err);
    bool runs = service_systemd_runs();

    if (!unit)
        return false;
    if (!runs && !tool_find(arena, "systemctl"))
        return true;
    /* A copy in /etc would hide the package's later versions. */
    const char *file =
        access(UNIT_FILE, F_OK) < 0 && changes_file_holds(arena, PACKAGED_UNIT_FILE, unit)
            ? PACKAGED_UNIT_FILE
            : UNIT_FILE;
    bool is_new = !changes_file_holds(arena, file, unit);
    if (runs && is_new)
        changes_on_undo(changes, NULL, REREAD_UNITS);
    if (!changes_write(changes, file, unit) ||
        (runs && !changes_run(changes, NULL, REREAD_UNITS, NULL)))
        return false;
    if (!unit_is(arena, "is-enabled") &&
        !(changes_run(changes, NULL, SYSTEMCTL("enable"), SYSTEMCTL("disable")) &&
          changes_tell(changes, "enabled " UNIT)))
        return false;
    if (!runs)
        return true;
    bool active = unit_is(arena, "is-active");
    if (active && !is_new)
        return true;
    /* Beforehand, since systemd goes on restarting a unit that fails. */
    if (!active)
        changes_on_undo(changes, NULL, SYSTEMCTL("stop"));
    return changes_run(changes, NULL, SYSTEMCTL("restart"), NULL) &&
           changes_tell(changes, "started " UNIT);
}

bool service_disable(struct changes *changes)
{
    bool runs = service_systemd_runs();

    if (access(UNIT_FILE, F_OK) < 0 && access(PACKAGED_UNIT_FILE, F_OK) < 0)
        return true;
    return (!runs || changes_run(changes, NULL, SYSTEMCTL("stop"), SYSTEMCTL("start"))) &&
           (!tool_find(changes->arena, "systemctl") ||
            changes_run(changes, NULL, SYSTEMCTL("disable"), SYSTEMCTL("enable"))) &&
           changes_remove(changes, UNIT_FILE) &&
           (!runs || changes_run(changes, NULL, REREAD_UNITS, NULL));
}
