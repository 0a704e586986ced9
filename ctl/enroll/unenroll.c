/* sbxctl unenroll: gives an account back what it had. Policy, secrets, logs and ~/work stay. */
#include "ctl/command.h"
#include "ctl/enroll/steps.h"
#include "ctl/member.h"
#include "ctl/sessions.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/daemon/call.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The name in the marker finds an account that has since been deleted or renamed. */
static const struct marker *find_marker(const marker_list *markers, const char *name)
{
    const struct passwd *account = getpwnam(name);

    VEC_EACH (marker, markers)
        if (account && marker->uid == account->pw_uid)
            return marker;
    VEC_EACH (marker, markers)
        if (marker->name && !strcmp(marker->name, name))
            return marker;
    return NULL;
}

/* The marker goes last, as it holds what a second run needs. */
static bool release(struct changes *changes, const struct marker *marker)
{
    const struct passwd *account = member_copy_entry(changes->arena, getpwuid(marker->uid));

    return accounts_end_login(changes, account, marker) &&
           changes_remove(changes, marker_path(changes->arena, marker->uid));
}

/* Returns whether all are gone. */
static bool end_sessions(struct arena *arena, uid_t uid)
{
    session_list sessions = sessions_find(arena);
    bool ended = true;

    VEC_EACH (session, &sessions)
        if (session->uid == uid && !sessions_end(session, arena))
            ended = false;
    return ended;
}

static bool remove_shared(struct changes *changes)
{
    struct daemon_state state;
    struct error err;

    if (!pam_disable(changes) || !service_disable(changes))
        return false;
    accounts_remove_shared(changes);
    if (changes->told && call_for_state(&state, DAEMON_STATUS, &err))
        log_line("no account needs sbxpolicyd now; you can stop it");
    return true;
}

static int unenroll(struct arena *arena, char **arguments)
{
    struct error err;
    struct changes changes = {.arena = arena, .err = &err};
    const char *name = arguments[0];
    marker_list markers;

    if (!name || name[0] == '-' || arguments[1])
        return EXIT_USAGE;
    if (!changes_begin(&changes, "unenroll") || !marker_read_all(&markers, arena, &err))
        return changes_fail(&changes);
    const struct marker *marker = find_marker(&markers, name);
    if (!marker && !getpwnam(name)) {
        log_line("there is no account named \"%s\", and none was enrolled by that name", name);
        return EXIT_FAILURE;
    }
    /* With no marker too, which completes a run that was cut short. */
    bool is_last = markers.count == (marker ? 1 : 0);
    if (marker && !release(&changes, marker))
        return changes_fail(&changes);
    /* A session that stays is no reason to enrol the account again. */
    bool ended = !marker || end_sessions(arena, marker->uid);
    if (is_last && !remove_shared(&changes))
        return changes_fail(&changes);
    printf("%s %s enrolled\n", text_escape(arena, name), marker ? "is no longer" : "is not");
    if (ended)
        return EXIT_SUCCESS;
    log_line("a session of %s has not ended, though it loses its network and root's secrets; kill "
             "-KILL the "
             "processes that `pgrep -u %u -x sbxsh-session` lists",
             name, marker->uid);
    return EXIT_FAILURE;
}

CTL_COMMAND(unenroll, "USER",
            "give an account back its shell and routes; policy, secrets and logs stay", unenroll);
