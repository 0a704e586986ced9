/* sbxctl enroll: makes an account, or each member of a group, a managed one. */
#include "ctl/admin.h"
#include "ctl/command.h"
#include "ctl/enroll/groups.h"
#include "ctl/enroll/harnesses.h"
#include "ctl/enroll/installation.h"
#include "ctl/enroll/one_account.h"
#include "ctl/enroll/steps.h"
#include "ctl/member.h"
#include "lib/base/log.h"
#include "lib/daemon/call.h"
#include "lib/daemon/heir.h"
#include "lib/daemon/places.h"

#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct wish {
    enum {
        FOR_USER,
        FOR_GROUP,
        FOR_MEMBER,
        FOR_HOST
    } kind;
    const char *name;
    bool keep_shell;
};

static bool read_arguments(struct wish *wish, char **arguments)
{
    for (; *arguments; arguments++) {
        if (!strcmp(*arguments, "--keep-shell"))
            wish->keep_shell = true;
        else if (!wish->kind && !strcmp(*arguments, "--group"))
            wish->kind = FOR_GROUP;
        else if (!wish->kind && !strcmp(*arguments, "--member"))
            wish->kind = FOR_MEMBER;
        else if (!wish->kind && !strcmp(*arguments, "--host"))
            wish->kind = FOR_HOST;
        else if (wish->name || **arguments == '-')
            return false;
        else
            wish->name = *arguments;
    }
    return (wish->kind == FOR_HOST) == !wish->name &&
           (!wish->keep_shell || wish->kind == FOR_USER || wish->kind == FOR_GROUP);
}

static void advise_on_daemon(const char *prefix, const char *whom)
{
    struct daemon_state state;
    struct error err;

    if (!call_for_state(&state, DAEMON_STATUS, &err))
        log_line("sbxsh runs nothing for %s until sbxpolicyd runs; start %s/sbin/sbxpolicyd as "
                 "root, now and at each boot (with --foreground under a supervisor)",
                 whom, prefix);
    else if (state.fault[0])
        log_line("the policy is not in force: %s", state.fault);
}

static int enroll_user(struct changes *changes, const struct wish *wish, const char *prefix)
{
    if (!enrol_account(changes, &(struct enrol_request){wish->name, wish->keep_shell, NULL}))
        return changes_fail(changes);
    advise_on_daemon(prefix, wish->name);
    return EXIT_SUCCESS;
}

/* A failure takes back this account's changes alone. */
static int follow_groups(struct arena *arena, const char *name, bool again)
{
    struct error err;
    struct changes changes = {.arena = arena, .err = &err};
    const struct passwd *account = member_copy_entry(arena, getpwnam(name));
    enum enrolment now = account ? enrolment_of(account->pw_uid) : ENROLMENT_NONE;
    marker_list groups;

    if (now == ENROLMENT_LOGIN && heir_has_marker(account))
        now = ENROLMENT_NONE;
    if (!marker_read_groups(&groups, arena, &err))
        return changes_fail(&changes);
    const struct marker *group = groups_find_for(arena, &groups, account);
    if (!group && now == ENROLMENT_NONE) {
        log_line("%s is not enrolled, and is in no enrolled group", name);
        return EXIT_FAILURE;
    }
    /* A person's group does not free an account that was confined by name. */
    if (!group || (now != ENROLMENT_NONE && group->keep_shell &&
                   !(again && marker_read(arena, account->pw_uid).group)))
        return EXIT_SUCCESS;
    if (now == ENROLMENT_LOGIN && !again)
        return EXIT_SUCCESS;
    return enrol_account(&changes, &(struct enrol_request){name, group->keep_shell, group->name})
               ? EXIT_SUCCESS
               : changes_fail(&changes);
}

static bool find_group(struct marker *marker, string_list *members, struct arena *arena,
                       const struct wish *wish, struct error *err)
{
    const struct group *group = getgrnam(wish->name);

    if (!group)
        return error_set(err, "there is no group named \"%s\"", wish->name);
    *marker = (struct marker){.uid = group->gr_gid,
                              .keep_shell = wish->keep_shell,
                              .name = arena_strdup(arena, group->gr_name)};
    if (!strcmp(marker->name, LOGIN_GROUP) || !strcmp(marker->name, PROXY_USER))
        return error_set(err, "the group %s is sbxsh's own; enroll another", marker->name);
    *members = groups_members(arena, marker->uid);
    VEC_EACH (name, members) {
        const struct passwd *member = getpwnam(*name);
        if (member && member->pw_uid == 0)
            return error_set(err, "root is in the group %s; enroll another", marker->name);
    }
    return marker->uid ? enrol_check_name(marker->name, err)
                       : error_set(err, "the group %s is root's; enroll another", marker->name);
}

/* sshd comes before the marker, so that no member is enrolled at a login that could forward. */
static bool set_up_group(struct changes *changes, const struct marker *group, const char *prefix)
{
    struct arena *arena = changes->arena;
    const struct marker earlier = marker_read_group(arena, group->uid);

    return enrol_set_up_host(changes, prefix) &&
           (group->keep_shell || sshd_confine_group(changes, group->name)) &&
           changes_write(changes, GROUPS_PROGRAM_FILE,
                         arena_printf(arena, "%s/bin/sbxctl\n", prefix)) &&
           changes_write(changes, marker_group_path(arena, group->uid),
                         marker_text(arena, group)) &&
           (!earlier.name || (!group->keep_shell && !strcmp(earlier.name, group->name)) ||
            sshd_release_group(changes, earlier.name)) &&
           harnesses_follow_enrolments(changes);
}

static int enroll_group(struct changes *changes, const struct wish *wish, const char *prefix)
{
    struct arena *arena = changes->arena;
    string_list members;
    struct marker group;
    int status = EXIT_SUCCESS;

    if (!find_group(&group, &members, arena, wish, changes->err) ||
        !set_up_group(changes, &group, prefix))
        return changes_fail(changes);
    if (changes->told)
        admin_record(arena, "enroll", arena_printf(arena, "group %s", group.name), NULL);
    VEC_EACH (name, &members)
        if (follow_groups(arena, *name, true) != EXIT_SUCCESS) {
            log_line("%s is not enrolled%s", *name,
                     group.keep_shell ? "" : ", and cannot log in until that is put right");
            status = EXIT_FAILURE;
        }
    printf("the group %s is %senrolled; a new member is enrolled at its first login\n", group.name,
           changes->told ? "" : "already ");
    fflush(stdout);
    advise_on_daemon(prefix, "its members");
    return status;
}

static int enroll_host(struct changes *changes, const char *prefix)
{
    if (!pam_enable(changes, prefix) || !pam_keep(changes))
        return changes_fail(changes);
    if (changes->told)
        admin_record(changes->arena, "enroll", "host", NULL);
    printf(
        "the host is %senrolled: an account whose shell is sbxsh cannot log in until it is too\n",
        changes->told ? "" : "already ");
    return EXIT_SUCCESS;
}

static int enroll(struct arena *arena, char **arguments)
{
    struct error err;
    struct changes changes = {.arena = arena, .err = &err};
    struct wish wish = {0};

    if (!read_arguments(&wish, arguments))
        return EXIT_USAGE;
    const char *prefix =
        changes_begin(&changes, "enroll") ? installation_prefix(arena, &err) : NULL;
    if (!prefix)
        return changes_fail(&changes);
    switch (wish.kind) {
    case FOR_GROUP:
        return enroll_group(&changes, &wish, prefix);
    case FOR_MEMBER:
        return follow_groups(arena, wish.name, false);
    case FOR_HOST:
        return enroll_host(&changes, prefix);
    default:
        return enroll_user(&changes, &wish, prefix);
    }
}

CTL_COMMAND(enroll, "[--keep-shell] USER\n[--keep-shell] --group GROUP\n--member USER\n--host",
            "confine an account, or each member of a group", enroll);
