/* The steps that change passwd, group and the home. */
#include "ctl/enroll/steps.h"
#include "ctl/enroll/tool.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/daemon/places.h"

#include <errno.h>
#include <grp.h>
#include <string.h>
#include <sys/stat.h>

/* Tells the user that enroll made from one that an admin made. */
#define PROXY_COMMENT "sbxsh network proxy"

bool accounts_has_directory(struct arena *arena)
{
    const char *line = "^passwd:.*\\<(sss|ldap|winbind|nis|nisplus|db|extrausers)\\>";

    return tool_run(arena, NULL, WORDS("grep", "-Eq", line, "/etc/nsswitch.conf")).status == 0;
}

bool accounts_add_proxy_user(struct changes *changes)
{
    const struct passwd *proxy = getpwnam(PROXY_USER);
    const char *nologin = tool_find(changes->arena, "nologin");

    if (proxy)
        return (proxy->pw_uid != 0 && proxy->pw_gid != 0) ||
               error_set(changes->err, "the user " PROXY_USER " has root's uid or gid; remove it");
    return changes_run(
               changes, NULL,
               WORDS("useradd", "--system", "--no-create-home", "--home-dir", "/nonexistent",
                     "--shell", nologin ? nologin : "/bin/false", "--comment", PROXY_COMMENT,
                     getgrnam(PROXY_USER) ? "--gid=" PROXY_USER : "--user-group", PROXY_USER),
               WORDS("userdel", PROXY_USER)) &&
           changes_tell(changes, "added the user " PROXY_USER);
}

static void remove_or_keep(struct changes *changes, const char *tool, const char *kind,
                           const char *name)
{
    if (changes_run(changes, NULL, WORDS(tool, name), NULL))
        changes_tell(changes, "removed the %s %s", kind, name);
    else
        log_line("the %s %s stays: %s; run this again later", kind, name, changes->err->text);
}

void accounts_remove_shared(struct changes *changes)
{
    const struct passwd *proxy = getpwnam(PROXY_USER);

    if (proxy && !strcmp(proxy->pw_gecos, PROXY_COMMENT))
        remove_or_keep(changes, "userdel", "user", PROXY_USER);
    const struct group *group = getgrnam(LOGIN_GROUP);
    if (group && !group->gr_mem[0])
        remove_or_keep(changes, "groupdel", "group", LOGIN_GROUP);
}

/* By pam_mkhomedir's own helper, so that the home is what a first login would have made. */
bool accounts_make_home(struct changes *changes, const struct passwd *account)
{
    struct stat info;

    if (lstat(account->pw_dir, &info) == 0 || errno != ENOENT)
        return true;
    /* The helper follows links on the way. */
    for (const char *above = account->pw_dir; above[1];) {
        above = path_parent(changes->arena, above);
        if (stat(above, &info) == 0 && (info.st_uid != 0 || (info.st_mode & (S_IWGRP | S_IWOTH))))
            return error_set(changes->err,
                             "%s is absent, and %s is not root's alone; make the home",
                             account->pw_dir, above);
    }
    return changes_run(changes, NULL, WORDS("mkhomedir_helper", account->pw_name, "0077"),
                       WORDS("rm", "-r", account->pw_dir)) &&
           changes_tell(changes, "made the home %s", account->pw_dir);
}

/* All as the account, so that its links lead nowhere that it could not go itself. */
bool accounts_make_workspace(struct changes *changes, const struct passwd *account)
{
    struct arena *arena = changes->arena;
    const char *path = path_join(arena, account->pw_dir, "work");
    struct tool_result link = tool_run(arena, account, WORDS("readlink", path));

    if (tool_run(arena, account, WORDS("test", "-d", path)).status == 0) {
        if (link.status == 0)
            log_line("%s is a link, so the sandbox can write %s; see that you mean that", path,
                     link.output);
        return true;
    }
    if (!changes_run(changes, account, WORDS("mkdir", path), WORDS("rmdir", path)))
        return error_set(changes->err, "%s; make %s a folder that %s owns", changes->err->text,
                         path, account->pw_name);
    return changes_tell(changes, "made %s", path);
}

static bool in_group(const char *name)
{
    const struct group *group = getgrnam(LOGIN_GROUP);

    for (char **member = group ? group->gr_mem : NULL; member && *member; member++)
        if (!strcmp(*member, name))
            return true;
    return false;
}

bool accounts_join_group(struct changes *changes, const struct passwd *account)
{
    const char *name = account->pw_name;

    if (in_group(name))
        return true;
    return (getgrnam(LOGIN_GROUP) ||
            changes_run(changes, NULL, WORDS("groupadd", "--system", LOGIN_GROUP),
                        WORDS("groupdel", LOGIN_GROUP))) &&
           changes_run(changes, NULL, WORDS("gpasswd", "--add", name, LOGIN_GROUP),
                       WORDS("gpasswd", "--delete", name, LOGIN_GROUP)) &&
           changes_tell(changes, "added %s to the group " LOGIN_GROUP, name);
}

static bool leave_group(struct changes *changes, const char *name)
{
    return !in_group(name) ||
           (changes_run(changes, NULL, WORDS("gpasswd", "--delete", name, LOGIN_GROUP),
                        WORDS("gpasswd", "--add", name, LOGIN_GROUP)) &&
            changes_tell(changes, "took %s out of the group " LOGIN_GROUP, name));
}

bool accounts_set_shell(struct changes *changes, const struct passwd *account, const char *shell)
{
    const char *name = account->pw_name;

    if (!strcmp(account->pw_shell, shell))
        return true;
    if (!changes_run(changes, NULL, WORDS("usermod", "--shell", shell, name),
                     WORDS("usermod", "--shell", account->pw_shell, name)))
        return error_set(changes->err,
                         "%s; if %s comes from a directory such as LDAP, set its shell to %s "
                         "there, and run this again",
                         changes->err->text, name, shell);
    return changes_tell(changes, "set the shell of %s to %s", name, shell);
}

/* The shell goes first: from then on the account does not pass for confined. */
bool accounts_end_login(struct changes *changes, const struct passwd *account,
                        const struct marker *marker)
{
    if (marker->keep_shell)
        return true;
    /* A shell that an admin has set since, such as nologin, stays. */
    if (account && enrolment_is_shell(account->pw_shell) &&
        !accounts_set_shell(changes, account, marker->shell ? marker->shell : "/bin/sh"))
        return false;
    if (!account)
        return !marker->name || sshd_release(changes, marker->name, marker->uid);
    return sshd_release(changes, marker->name ? marker->name : account->pw_name, marker->uid) &&
           leave_group(changes, account->pw_name);
}
