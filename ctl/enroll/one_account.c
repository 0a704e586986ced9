#include "ctl/enroll/one_account.h"

#include "ctl/admin.h"
#include "ctl/enroll/groups.h"
#include "ctl/enroll/harnesses.h"
#include "ctl/enroll/installation.h"
#include "ctl/enroll/leftovers.h"
#include "ctl/enroll/steps.h"
#include "ctl/enroll/tool.h"
#include "ctl/member.h"
#include "lib/base/log.h"
#include "lib/daemon/places.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define POLICY_FILE "/etc/sbxsh/policy.conf"

struct request {
    const char *name;
    bool keep_shell;
    const char *group;
    const struct passwd *account;
    const char *prefix;
    const char *shell;
    struct marker earlier; /* its uid is 0 if there is none */
};

bool enrol_check_name(const char *name, struct error *err)
{
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("._-@$", *at))
            return error_set(err, "the name \"%s\" may hold only letters, digits and ._-@$", name);
    return true;
}

static bool find_account(struct request *request, struct arena *arena, struct error *err)
{
    const char *name = request->name;
    const struct passwd *account = member_copy_entry(arena, getpwnam(name));

    if (!account)
        return error_set(err, "there is no account named \"%s\"; make it with `useradd -m`", name);
    if (account->pw_uid == 0)
        return error_set(err, "%s is root, which could undo any sandbox; enroll another account",
                         name);
    if (!strcmp(name, PROXY_USER))
        return error_set(err, "%s is the proxy's own user; enroll another account", name);
    if (!enrol_check_name(account->pw_name, err))
        return false;
    if (account->pw_dir[0] != '/')
        return error_set(err, "%s has no home folder; give it one with `usermod -d`", name);
    const char *other = member_namesake(arena, account->pw_uid, account->pw_name);
    if (other)
        return error_set(err,
                         "%s has the same uid as %s, and would stay unconfined; give each its own",
                         other, name);
    request->account = account;
    request->name = account->pw_name;
    return true;
}

/* su and chsh let anyone choose another shell for an account whose own is listed there. */
static bool check_unlisted(const char *shell, struct error *err)
{
    struct stat ours;
    struct stat info;
    bool listed = false;

    for (const char *each; !listed && (each = getusershell());)
        listed = stat(each, &info) == 0 && stat(shell, &ours) == 0 && info.st_dev == ours.st_dev &&
                 info.st_ino == ours.st_ino;
    endusershell();
    return !listed || error_set(err, "/etc/shells lists sbxsh, which lets `su -s` and chsh get "
                                     "round it; take it out of there");
}

/* The shell that the account had before sbxsh, as far as that is known. */
static const char *own_shell(const struct request *request)
{
    const char *now = request->account->pw_shell;
    bool ours = enrolment_is_shell(now) || (request->group && enrolment_shell_is_shut(now));

    return ours && request->earlier.shell ? request->earlier.shell : now;
}

static bool check_may_keep_shell(const struct request *request, struct arena *arena,
                                 struct error *err)
{
    marker_list groups;

    if (!marker_read_groups(&groups, arena, err))
        return false;
    const struct marker *group = groups_find_for(arena, &groups, request->account);
    if (group && !group->keep_shell)
        return error_set(err, "%s is in the enrolled group %s, whose members are login accounts",
                         request->name, group->name);
    return !enrolment_is_shell(own_shell(request)) ||
           error_set(err, "the shell of %s is sbxsh; give it another, or leave out --keep-shell",
                     request->name);
}

static bool prepare(struct request *request, struct arena *arena, struct error *err)
{
    string_list warnings = {0};
    marker_list markers;

    if (!find_account(request, arena, err) || !marker_read_all(&markers, arena, err))
        return false;
    VEC_EACH (marker, &markers)
        if (marker->uid == request->account->pw_uid)
            request->earlier = *marker;
    request->prefix = installation_prefix(arena, err);
    if (!request->prefix ||
        !installation_check(arena, request->prefix, request->account, &warnings, err))
        return false;
    VEC_EACH (warning, &warnings)
        log_line("%s", *warning);
    request->shell = arena_printf(arena, "%s/bin/sbxsh", request->prefix);
    if (request->keep_shell)
        return check_may_keep_shell(request, arena, err);
    const char *forward = leftovers_mail_route(arena, request->account);
    if (forward)
        return error_set(err, "%s", forward);
    return check_unlisted(request->shell, err);
}

static bool write_default_policy(struct changes *changes, const char *prefix)
{
    struct stat info;

    if (lstat(POLICY_FILE, &info) == 0)
        return true;
    const char *text = installation_template(changes->arena, prefix, "policy.conf", changes->err);
    return text && changes_write(changes, POLICY_FILE, text);
}

static bool write_marker(struct changes *changes, const struct request *request)
{
    const struct passwd *account = request->account;
    /* An account that was enrolled by name stays so, and one that a group brought stays its. */
    const char *group = request->earlier.uid && !request->earlier.group ? NULL
                        : request->group                                ? request->group
                                                                        : request->earlier.group;
    struct marker marker = {account->pw_uid, request->keep_shell, account->pw_name,
                            own_shell(request), group};

    return changes_write(changes, marker_path(changes->arena, marker.uid),
                         marker_text(changes->arena, &marker));
}

/*
 * The marker comes before the changes that it lets unenroll take back. The shell comes last, so an
 * account that has it has every other route closed. A group's member may have the shell already and
 * be logging in, so it joins LOGIN_GROUP, which policy may restrict, before its marker lets it run.
 */
static bool make_login_account(struct changes *changes, const struct request *request)
{
    const char *old_name = request->earlier.name;
    /* Only its name reopens an account that an admin has shut with a shell such as nologin. */
    bool stays_shut = request->group && enrolment_shell_is_shut(request->account->pw_shell);

    return (!old_name || !strcmp(old_name, request->name) ||
            sshd_release(changes, old_name, request->earlier.uid)) &&
           (!request->group || accounts_join_group(changes, request->account)) &&
           write_marker(changes, request) && accounts_join_group(changes, request->account) &&
           sshd_confine(changes, request->name) &&
           (stays_shut || accounts_set_shell(changes, request->account, request->shell));
}

static bool make_keep_shell_account(struct changes *changes, const struct request *request)
{
    return (!request->earlier.uid ||
            accounts_end_login(changes, request->account, &request->earlier)) &&
           write_marker(changes, request);
}

bool enrol_set_up_host(struct changes *changes, const char *prefix)
{
    return accounts_add_proxy_user(changes) && write_default_policy(changes, prefix) &&
           pam_enable(changes, prefix) && service_enable(changes, prefix);
}

static bool apply(struct changes *changes, const struct request *request)
{
    return accounts_make_home(changes, request->account) &&
           accounts_make_workspace(changes, request->account) &&
           (request->group || enrol_set_up_host(changes, request->prefix)) &&
           (request->keep_shell ? make_keep_shell_account(changes, request)
                                : make_login_account(changes, request)) &&
           harnesses_follow_enrolments(changes);
}

static void advise_on_leftovers(struct arena *arena, const struct request *request)
{
    string_list leftovers = leftovers_find(arena, request->account);

    VEC_EACH (leftover, &leftovers)
        log_line("%s", *leftover);
    if (!enrolment_is_shell(request->account->pw_shell) &&
        tool_run(arena, NULL, WORDS("pgrep", "-u", request->name)).status == 0)
        log_line(
            "%s has processes from before, which stay unconfined; see `ps -u %s`, and end them",
            request->name, request->name);
}

bool enrol_account(struct changes *changes, const struct enrol_request *asked)
{
    struct request request = {
        .name = asked->name, .keep_shell = asked->keep_shell, .group = asked->group};

    if (!prepare(&request, changes->arena, changes->err) || !apply(changes, &request))
        return false;
    if (changes->told)
        admin_record(changes->arena, "enroll", request.name, request.name);
    printf("%s is %senrolled%s%s\n", request.name, changes->told ? "" : "already ",
           request.keep_shell ? ", and keeps its shell" : "",
           request.group ? "" : "; the policy is " POLICY_FILE);
    fflush(stdout);
    if (!request.keep_shell)
        advise_on_leftovers(changes->arena, &request);
    return true;
}
