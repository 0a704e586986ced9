/*
 * pam_sbxsh: acts on login accounts, on members of enrolled groups and on accounts whose shell is
 * sbxsh. For all others it returns PAM_IGNORE whatever happens.
 */
#include "lib/daemon/enrolment.h"
#include "lib/daemon/heir.h"
#include "pam/forwarding.h"
#include "pam/groups.h"
#include "pam/scrub.h"

#include <pwd.h>
#include <security/pam_ext.h>
#include <security/pam_modules.h>
#include <security/pam_modutil.h>
#include <string.h>
#include <syslog.h>

#define HOOK __attribute__((visibility("default"))) int
#define SESSION_IS_OPEN "sbxsh.session"

/* These start the account's shell, but for sudo and runuser, which are root's own choice. */
static const char known_services[] = "sshd,login,remote,su,su-l,runuser,runuser-l,sudo,sudo-i";

/* NULL for root, which is never enrolled or locked out. */
static const struct passwd *find_user(pam_handle_t *pam)
{
    const char *name = scrub_item(pam, PAM_USER);
    const struct passwd *user = name[0] ? pam_modutil_getpwnam(pam, name) : NULL;

    return user && user->pw_uid ? user : NULL;
}

static enum enrolment enrolment_of_user(const struct passwd *user)
{
    enum enrolment enrolment = user ? enrolment_of(user->pw_uid) : ENROLMENT_NONE;

    /* If the markers cannot be read, the shell tells those who must be refused from the rest. */
    if (enrolment == ENROLMENT_UNKNOWN)
        return enrolment_is_shell(user->pw_shell) ? ENROLMENT_LOGIN : ENROLMENT_NONE;
    return enrolment == ENROLMENT_LOGIN && heir_has_marker(user) ? ENROLMENT_NONE : enrolment;
}

/* Enrols the account if one of its groups calls for that, and fails if it is only half managed. */
static bool check_enrolment(const struct passwd *user, struct error *err)
{
    enum enrolment enrolment = enrolment_of_user(user);
    enum enrolment due = enrolment == ENROLMENT_LOGIN ? enrolment : groups_enrolment(user);

    if (enrolment_is_suspended(user->pw_uid))
        return error_refuse(err, ENROLMENT_SUSPENDED);
    if (due != enrolment && due != ENROLMENT_NONE) {
        groups_enrol(user, err);
        enrolment = enrolment_of_user(user);
        if (due == ENROLMENT_LOGIN && enrolment != due)
            return false;
        /* The service has read the earlier shell already, and would start that. */
        if (due == ENROLMENT_LOGIN && !enrolment_fits_shell(due, user->pw_shell))
            return error_refuse(err, "this account has just been enrolled; log in again");
    }
    if (enrolment_fits_shell(enrolment, user->pw_shell))
        return true;
    if (enrolment != ENROLMENT_LOGIN)
        return error_refuse(err, ENROLMENT_MISSING, user->pw_name);
    return error_refuse(err,
                        "this account is enrolled, but its shell is not sbxsh; ask an admin to run "
                        "sbxctl enroll %s",
                        user->pw_name);
}

static bool is_listed(const char *list, const char *name)
{
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length && length == strlen(name) && !strncmp(list, name, length))
            return true;
    }
    return false;
}

static bool check_service(pam_handle_t *pam, int argc, const char **argv, struct error *err)
{
    const char *service = scrub_item(pam, PAM_SERVICE);

    for (int i = 0; i < argc; i++)
        if (!strncmp(argv[i], "allow=", strlen("allow=")) &&
            is_listed(argv[i] + strlen("allow="), service))
            return true;
    return is_listed(known_services, service) ||
           error_refuse(err, "%s would run outside the sandbox, so this account cannot use it",
                        service);
}

/* sshd's Match User goes by the name as the client gave it, and a directory may take any case. */
static bool check_name(pam_handle_t *pam, const struct passwd *user, struct error *err)
{
    if (enrolment_of_user(user) != ENROLMENT_LOGIN && !enrolment_is_shell(user->pw_shell))
        return true;
    const struct passwd *own = pam_modutil_getpwuid(pam, user->pw_uid);
    if (!own)
        return error_set(err, "cannot look up uid %u; ask an admin", user->pw_uid);
    return !strcmp(own->pw_name, scrub_item(pam, PAM_USER)) ||
           error_refuse(err, "this account is confined only under its own name; log in as %s",
                        own->pw_name);
}

static int refuse(pam_handle_t *pam, int flags, const struct error *err, int result)
{
    pam_syslog(pam, LOG_WARNING, "refused %s: %s", scrub_item(pam, PAM_USER), err->text);
    if (!((unsigned)flags & PAM_SILENT))
        pam_error(pam, "sbxsh: %s", err->text);
    return result;
}

HOOK pam_sm_acct_mgmt(pam_handle_t *pam, int flags, int argc, const char **argv)
{
    const struct passwd *user = find_user(pam);
    struct error err;

    if (user && !(check_name(pam, user, &err) && check_enrolment(user, &err)))
        return refuse(pam, flags, &err, PAM_PERM_DENIED);
    if (enrolment_of_user(user) != ENROLMENT_LOGIN)
        return PAM_IGNORE;
    /* Forwarding is checked again later, when the client can no longer be told the cause. */
    if (!check_service(pam, argc, argv, &err) ||
        (forwarding_applies(pam, user) && !forwarding_check(user, &err)))
        return refuse(pam, flags, &err, PAM_PERM_DENIED);
    return PAM_SUCCESS;
}

HOOK pam_sm_open_session(pam_handle_t *pam, int flags, int argc, const char **argv)
{
    const struct passwd *user = find_user(pam);
    struct error err;

    /* Not every service asks for the account's checks. */
    if (user && !check_enrolment(user, &err))
        return refuse(pam, flags, &err, PAM_SESSION_ERR);
    if (enrolment_of_user(user) != ENROLMENT_LOGIN)
        return PAM_IGNORE;
    if (!check_service(pam, argc, argv, &err) || !scrub_login(pam, user->pw_uid, true, &err))
        return refuse(pam, flags, &err, PAM_SESSION_ERR);
    /* pam_systemd makes no session of this class, and so does not try to start a user manager. */
    if (pam_putenv(pam, "XDG_SESSION_CLASS=none") != PAM_SUCCESS ||
        pam_set_data(pam, SESSION_IS_OPEN, pam, NULL) != PAM_SUCCESS)
        return PAM_SESSION_ERR;
    return PAM_SUCCESS;
}

/*
 * sshd calls this after the whole session stack, whose last lines add variables of their own. It
 * does so in the process that will forward, just before that changes its root and its user.
 */
HOOK pam_sm_setcred(pam_handle_t *pam, int flags, int argc, const char **argv)
{
    const void *mark;
    struct error err;

    (void)argc;
    (void)argv;
    if (((unsigned)flags & PAM_DELETE_CRED) ||
        pam_get_data(pam, SESSION_IS_OPEN, &mark) != PAM_SUCCESS)
        return PAM_IGNORE;
    const struct passwd *user = find_user(pam);
    if (enrolment_of_user(user) != ENROLMENT_LOGIN ||
        (scrub_login(pam, user->pw_uid, false, &err) &&
         (!forwarding_applies(pam, user) || forwarding_confine(pam, user, &err))))
        return PAM_IGNORE;
    return refuse(pam, flags, &err, PAM_CRED_ERR);
}

#define IDLE_HOOK(name)                                                  \
    HOOK name(pam_handle_t *pam, int flags, int argc, const char **argv) \
    {                                                                    \
        (void)pam, (void)flags, (void)argc, (void)argv;                  \
        return PAM_IGNORE;                                               \
    }

IDLE_HOOK(pam_sm_authenticate)
IDLE_HOOK(pam_sm_close_session)
