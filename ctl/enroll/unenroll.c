/* sbxctl unenroll: gives an account back what it had. Policy, secrets, logs and ~/work stay. */
#include "ctl/admin.h"
#include "ctl/command.h"
#include "ctl/enroll/groups.h"
#include "ctl/enroll/harnesses.h"
#include "ctl/enroll/steps.h"
#include "ctl/member.h"
#include "ctl/sessions.h"
#include "ctl/suspend.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/daemon/call.h"
#include "lib/daemon/places.h"

#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct release {
    struct changes changes;
    marker_list accounts; /* as they were at the start */
    marker_list groups;
    marker_list released;
};

/* `id` is NULL if the system no longer has the name. The marker then finds it by the one it had. */
static const struct marker *find_marker(const marker_list *markers, const uid_t *id,
                                        const char *name)
{
    VEC_EACH (marker, markers)
        if (id && marker->uid == *id)
            return marker;
    VEC_EACH (marker, markers)
        if (marker->name && !strcmp(marker->name, name))
            return marker;
    return NULL;
}

/* The marker goes last, as it holds what a second run needs. */
static bool release_account(struct release *release, const struct marker *marker)
{
    struct changes *changes = &release->changes;
    const struct passwd *account = member_copy_entry(changes->arena, getpwuid(marker->uid));

    if (!accounts_end_login(changes, account, marker))
        return false;
    account = getpwuid(marker->uid);
    if (account && enrolment_is_shell(account->pw_shell)) {
        log_line("the shell of %s is still sbxsh, so it cannot log in until you give it another",
                 account->pw_name);
        if (!pam_keep(changes))
            return false;
    }
    VEC_PUSH(changes->arena, &release->released, *marker);
    return changes_remove(changes, marker_path(changes->arena, marker->uid));
}

static bool release_user(struct release *release, const char *name, bool *found)
{
    struct arena *arena = release->changes.arena;
    struct error *err = release->changes.err;
    const struct passwd *account = member_copy_entry(arena, getpwnam(name));
    const struct marker *marker =
        find_marker(&release->accounts, account ? &account->pw_uid : NULL, name);
    const struct marker *group = groups_find_for(arena, &release->groups, account);

    *found = marker != NULL;
    if (group)
        return error_set(err,
                         "%s is in the enrolled group %s; take it out of that first, or run "
                         "sbxctl unenroll --group %s",
                         name, group->name, group->name);
    if (!marker && !account)
        return error_set(
            err, "there is no account named \"%s\", and none was enrolled by that name", name);
    return !marker || release_account(release, marker);
}

/* An account that another enrolled group calls for passes to that one. */
static bool release_member(struct release *release, struct marker marker)
{
    struct changes *changes = &release->changes;
    const struct passwd *account = member_copy_entry(changes->arena, getpwuid(marker.uid));
    const struct marker *heir = groups_find_for(changes->arena, &release->groups, account);

    if (!heir)
        return release_account(release, &marker);
    marker.group = heir->name;
    return changes_write(changes, marker_path(changes->arena, marker.uid),
                         marker_text(changes->arena, &marker));
}

/* The group's marker goes first, so that no login enrols a member again meanwhile. */
static bool release_group(struct release *release, const char *name, bool *found)
{
    struct changes *changes = &release->changes;
    struct arena *arena = changes->arena;
    const struct group *group = getgrnam(name);
    const struct marker *marker =
        find_marker(&release->groups, group ? &group->gr_gid : NULL, name);

    *found = marker != NULL;
    if (!marker && !group)
        return error_set(changes->err,
                         "there is no group named \"%s\", and none was enrolled by that name",
                         name);
    name = marker && marker->name ? marker->name : name;
    if (marker && !changes_remove(changes, marker_group_path(arena, marker->uid)))
        return false;
    if (!marker_read_groups(&release->groups, arena, changes->err))
        return false;
    VEC_EACH (member, &release->accounts)
        if (member->group && !strcmp(member->group, name) && !release_member(release, *member))
            return false;
    /* A directory may have members with sbxsh as their shell that this host has never seen. */
    return (!marker || marker->keep_shell || !accounts_has_directory(arena) || pam_keep(changes)) &&
           (release->groups.count || changes_remove(changes, GROUPS_PROGRAM_FILE)) &&
           sshd_release_group(changes, name);
}

/* Returns whether all are gone. One that stays is no reason to enrol its account again. */
static bool end_all_sessions(const struct release *release)
{
    struct arena *arena = release->changes.arena;
    session_list sessions = release->released.count ? sessions_find(arena) : (session_list){0};
    bool ended = true;

    VEC_EACH (marker, &release->released)
        VEC_EACH (session, &sessions) {
            if (session->uid != marker->uid || sessions_end(session, arena))
                continue;
            log_line("a session of %s has not ended, though it loses its network and root's "
                     "secrets; kill -KILL the processes that `pgrep -u %u -x sbxsh-session` lists",
                     marker->name ?: "the account", marker->uid);
            ended = false;
        }
    return ended;
}

/* Also when nothing was released, which completes a run that was cut short. */
static bool remove_unneeded(struct changes *changes)
{
    struct daemon_state state;
    marker_list accounts;
    marker_list groups;
    struct error err;

    if (!harnesses_follow_enrolments(changes) ||
        !marker_read_all(&accounts, changes->arena, changes->err) ||
        !marker_read_groups(&groups, changes->arena, changes->err))
        return false;
    if (accounts.count || groups.count)
        return true;
    if ((access(HOST_MARKER, F_OK) < 0 && !pam_disable(changes)) || !service_disable(changes))
        return false;
    accounts_remove_shared(changes);
    if (changes->told && call_for_state(&state, DAEMON_STATUS, &err))
        log_line("no account needs sbxpolicyd now; you can stop it");
    return true;
}

static int unenroll(struct arena *arena, char **words)
{
    struct error err;
    struct release release = {.changes = {.arena = arena, .err = &err}};
    struct changes *changes = &release.changes;
    bool for_host = words[0] && !strcmp(words[0], "--host");
    bool for_group = words[0] && !strcmp(words[0], "--group");
    const char *name = words[for_group];
    bool found = for_host && access(HOST_MARKER, F_OK) == 0;

    if (!name || (name[0] == '-' && !for_host) || words[for_group + 1])
        return EXIT_USAGE;
    if (!changes_begin(changes, "unenroll") || !marker_read_all(&release.accounts, arena, &err) ||
        !marker_read_groups(&release.groups, arena, &err) ||
        !(for_host    ? changes_remove(changes, HOST_MARKER)
          : for_group ? release_group(&release, name, &found)
                      : release_user(&release, name, &found)))
        return changes_fail(changes);
    bool ended = end_all_sessions(&release);
    VEC_EACH (marker, &release.released)
        if (!suspend_lift(arena, marker->uid, changes->err))
            return changes_fail(changes);
    if (!remove_unneeded(changes))
        return changes_fail(changes);

    const char *target = for_host    ? "host"
                         : for_group ? arena_printf(arena, "group %s", name)
                                     : name;
    if (found && (for_host || for_group))
        admin_record(arena, "unenroll", target, NULL);
    VEC_EACH (marker, &release.released)
        admin_record(arena, "unenroll", marker->name ?: name, marker->name);
    printf("%s%s %s enrolled\n", for_host || for_group ? "the " : "", text_escape(arena, target),
           found ? "is no longer" : "is not");
    return ended ? EXIT_SUCCESS : EXIT_FAILURE;
}

CTL_COMMAND(unenroll, "USER\n--group GROUP\n--host",
            "take that back; policy, secrets and logs stay", unenroll);
