/* sbxctl reload: has the daemon read the managed policy now, and says whether it took it. */
#include "ctl/admin.h"
#include "ctl/command.h"
#include "ctl/enroll/forwarding.h"
#include "ctl/enroll/steps.h"
#include "ctl/explain/lint.h"
#include "ctl/sessions.h"
#include "lib/base/log.h"
#include "lib/daemon/call.h"
#include "lib/daemon/forwarding.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int end_stale_sessions(struct arena *arena)
{
    session_list sessions = sessions_find(arena);
    int status = EXIT_SUCCESS;

    VEC_EACH (session, &sessions)
        if ((session->stale || !session->id) && !sessions_end(session, arena))
            status = EXIT_FAILURE;
    return status;
}

/* Writes anew each drop-in that disagrees with network.sshForwarding. Returns the exit status. */
static int update_drop_ins(struct arena *arena)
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

/* The daemon takes any policy that is valid, whether or not all of it has an effect. */
static void report_in_force(struct arena *arena)
{
    struct lint lint = {.arena = arena};
    policy_documents documents;
    struct error err;

    if (!policy_read_managed(&documents, arena, POLICY_FOLDER, true, &err) ||
        !lint_managed(&lint, &documents, POLICY_FOLDER, NULL, &err))
        lint_warn(&lint, err.text);
    VEC_EACH (warning, &lint.warnings)
        log_line("warning: %s", *warning);
    if (lint.warnings.count)
        printf("The managed policy is in force, with %zu warning%s.\n", lint.warnings.count,
               lint.warnings.count == 1 ? "" : "s");
    else
        puts("The managed policy is in force.");
}

static int run(struct arena *arena, char **words)
{
    struct daemon_state state;
    struct error err;
    bool kill_stale = words[0] && !strcmp(words[0], "--kill-stale");

    if (words[kill_stale])
        return EXIT_USAGE;
    if (!call_for_state(&state, DAEMON_RELOAD, &err)) {
        log_line("%s", err.text);
        return EXIT_FAILURE;
    }
    admin_record(arena, "reload", NULL, NULL);
    if (state.fault[0]) {
        log_line("%s", state.fault);
        log_line(state.has_policy ? "the last good policy stays in force"
                                  : "enrolled accounts can run nothing until this is corrected");
        return EXIT_FAILURE;
    }
    report_in_force(arena);
    int status = update_drop_ins(arena);
    return kill_stale && end_stale_sessions(arena) != EXIT_SUCCESS ? EXIT_FAILURE : status;
}

CTL_COMMAND(reload, "[--kill-stale]", "have sbxpolicyd read the managed policy now", run);
