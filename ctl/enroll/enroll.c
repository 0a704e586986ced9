/* sbxctl enroll: makes an account a managed one. docs/reference/admin.md lists what it changes. */
#include "ctl/command.h"
#include "ctl/enroll/installation.h"
#include "ctl/enroll/leftovers.h"
#include "ctl/enroll/steps.h"
#include "ctl/enroll/tool.h"
#include "ctl/member.h"
#include "lib/base/log.h"
#include "lib/daemon/call.h"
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
    const struct passwd *account;
    const char *prefix;
    const char *shell;
    struct marker earlier; /* its uid is 0 if there is none */
};

static bool read_arguments(struct request *request, char **arguments)
{
    for (; *arguments; arguments++) {
        if (!strcmp(*arguments, "--keep-shell"))
            request->keep_shell = true;
        else if (request->name || **arguments == '-')
            return false;
        else
            request->name = *arguments;
    }
    return request->name;
}

/* The name goes into a file's name and a pattern of sshd's. */
static bool is_plain(const char *name)
{
    for (; *name; name++)
        if (!isalnum((unsigned char)*name) && !strchr("._-@$", *name))
            return false;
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
    if (!is_plain(account->pw_name))
        return error_set(err, "the name \"%s\" may hold only letters, digits and ._-@$", name);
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
        return true;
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
    bool replaced = accounts_is_sbxsh(account->pw_shell) && request->earlier.shell;
    struct marker marker = {account->pw_uid, request->keep_shell, account->pw_name,
                            replaced ? request->earlier.shell : account->pw_shell};

    return changes_write(changes, marker_path(changes->arena, marker.uid),
                         marker_text(changes->arena, &marker));
}

/*
 * The marker comes before the changes that it lets unenroll take back. The shell comes last, so an
 * account that has it has every other route closed.
 */
static bool make_login_account(struct changes *changes, const struct request *request)
{
    const char *old_name = request->earlier.name;

    return (!old_name || !strcmp(old_name, request->name) ||
            sshd_release(changes, old_name, request->earlier.uid)) &&
           write_marker(changes, request) && accounts_join_group(changes, request->account) &&
           sshd_confine(changes, request->name) &&
           accounts_set_shell(changes, request->account, request->shell);
}

static bool make_keep_shell_account(struct changes *changes, const struct request *request)
{
    return (!request->earlier.uid ||
            accounts_end_login(changes, request->account, &request->earlier)) &&
           write_marker(changes, request);
}

static bool apply(struct changes *changes, const struct request *request)
{
    return accounts_add_proxy_user(changes) && write_default_policy(changes, request->prefix) &&
           accounts_make_workspace(changes, request->account) &&
           pam_enable(changes, request->prefix) && service_enable(changes, request->prefix) &&
           (request->keep_shell ? make_keep_shell_account(changes, request)
                                : make_login_account(changes, request));
}

static void advise(struct arena *arena, const struct request *request)
{
    struct daemon_state state;
    struct error err;

    if (!request->keep_shell) {
        string_list leftovers = leftovers_find(arena, request->account);
        VEC_EACH (leftover, &leftovers)
            log_line("%s", *leftover);
        if (tool_run(arena, NULL, WORDS("pgrep", "-u", request->name)).status == 0 &&
            !accounts_is_sbxsh(request->account->pw_shell))
            log_line(
                "%s has processes from before, which stay unconfined; see `ps -u %s`, and end them",
                request->name, request->name);
    }
    if (!call_for_state(&state, DAEMON_STATUS, &err))
        log_line("sbxsh runs nothing for %s until sbxpolicyd runs; start %s/sbin/sbxpolicyd as "
                 "root, now and at each boot (with --foreground under a supervisor)",
                 request->name, request->prefix);
    else if (state.fault[0])
        log_line("the policy is not in force: %s", state.fault);
}

static int enroll(struct arena *arena, char **arguments)
{
    struct error err;
    struct changes changes = {.arena = arena, .err = &err};
    struct request request = {0};

    if (!read_arguments(&request, arguments))
        return EXIT_USAGE;
    if (!changes_begin(&changes, "enroll") || !prepare(&request, arena, &err) ||
        !apply(&changes, &request))
        return changes_fail(&changes);
    printf("%s is %senrolled%s; the policy is " POLICY_FILE "\n", request.name,
           changes.told ? "" : "already ", request.keep_shell ? ", and keeps its shell" : "");
    fflush(stdout);
    advise(arena, &request);
    return EXIT_SUCCESS;
}

CTL_COMMAND(enroll, "[--keep-shell] USER",
            "confine all that an account runs, or with --keep-shell all that it runs by sbxsh",
            enroll);
