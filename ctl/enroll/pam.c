/* The step that puts pam_sbxsh.so into PAM's stacks. Files that an admin has edited stay theirs. */
#include "ctl/enroll/installation.h"
#include "ctl/enroll/pam_stack.h"
#include "ctl/enroll/steps.h"
#include "ctl/enroll/tool.h"
#include "lib/base/log.h"
#include "lib/daemon/places.h"

#include <unistd.h>

#define UPDATER "pam-auth-update"

#define ENABLE WORDS(UPDATER, "--enable", "sbxsh")
#define DISABLE WORDS(UPDATER, "--remove", "sbxsh")

static bool ask_for_edits(struct changes *changes, const string_list *faults, const char *cause)
{
    bool common = access(PAM_FOLDER "/common-account", F_OK) == 0;

    VEC_EACH (fault, faults)
        log_line("%s", *fault);
    log_line("put this line first in %s:",
             common ? PAM_FOLDER "/common-account" : "those account stacks");
    log_line("    account " PAM_CONTROL " " PAM_MODULE);
    log_line("this one first in %s:",
             common ? PAM_FOLDER "/common-session" : "those session stacks");
    log_line("    session " PAM_CONTROL " " PAM_MODULE);
    log_line("and this one last in %s:", common ? PAM_FOLDER "/common-auth" : "sshd's auth stack");
    log_line("    auth optional " PAM_MODULE);
    return error_set(changes->err, "%s; edit PAM's files as above, and run this again", cause);
}

bool pam_enable(struct changes *changes, const char *prefix)
{
    struct arena *arena = changes->arena;
    string_list faults = pam_stack_faults(arena);
    const char *profile = installation_template(arena, prefix, "pam-profile", changes->err);
    bool had_profile = access(PAM_PROFILE, F_OK) == 0;

    if (!profile)
        return false;
    if (!faults.count && (!had_profile || changes_file_holds(arena, PAM_PROFILE, profile)))
        return true;
    if (!tool_find(arena, UPDATER))
        return !faults.count || ask_for_edits(changes, &faults, "there is no " UPDATER " here");

    if (!changes_write(changes, PAM_PROFILE, profile))
        return false;
    /* Beforehand, as it may fail between two of its files. */
    if (!had_profile)
        changes_on_undo(changes, NULL, DISABLE);
    if (!changes_run(changes, NULL, ENABLE, NULL))
        return false;
    faults = pam_stack_faults(arena);
    if (faults.count)
        return ask_for_edits(changes, &faults,
                             "PAM's files have local changes that " UPDATER " does not override");
    return changes_tell(changes, "added " PAM_MODULE " to PAM's common files");
}

bool pam_keep(struct changes *changes)
{
    return changes_write(changes, HOST_MARKER, "# `sbxctl unenroll --host` removes this.\n");
}

bool pam_disable(struct changes *changes)
{
    struct arena *arena = changes->arena;

    if (access(PAM_PROFILE, F_OK) == 0 &&
        !((!tool_find(arena, UPDATER) || changes_run(changes, NULL, DISABLE, ENABLE)) &&
          changes_remove(changes, PAM_PROFILE)))
        return false;
    const char *in_use = "^[^#]*" PAM_MODULE;
    struct tool_result left = tool_run(arena, NULL, WORDS("grep", "-rl", in_use, PAM_FOLDER));
    if (left.status == 0 && changes->told)
        log_line(PAM_MODULE
                 " stays in files that were edited by hand, where it now does nothing: %s",
                 tool_one_line(arena, left.output));
    return true;
}
