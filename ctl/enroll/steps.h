/*
 * The steps of enroll, each beside its inverse for unenroll. A step looks first and changes only
 * what is missing, so that a second run completes one that was cut short.
 */
#pragma once

#include "ctl/enroll/changes.h"
#include "ctl/enroll/marker.h"
#include "lib/daemon/enrolment.h"

/* accounts.c */

/* Whether the system looks for accounts beyond its own files, as in LDAP. */
bool accounts_has_directory(struct arena *arena);

bool accounts_add_proxy_user(struct changes *changes);
/* The proxy's user and LOGIN_GROUP. What is still in use stays, with a notice. */
void accounts_remove_shared(struct changes *changes);

/* If it has none, as an account from a directory at first. */
bool accounts_make_home(struct changes *changes, const struct passwd *account);
bool accounts_make_workspace(struct changes *changes, const struct passwd *account);
bool accounts_join_group(struct changes *changes, const struct passwd *account);
bool accounts_set_shell(struct changes *changes, const struct passwd *account, const char *shell);

/* Undoes all that sets a login account apart. `account` is NULL if it has been deleted. */
bool accounts_end_login(struct changes *changes, const struct passwd *account,
                        const struct marker *marker);

/* pam.c */

bool pam_enable(struct changes *changes, const char *prefix);
bool pam_disable(struct changes *changes);
/* Has the module outlast the last enrolled account. */
bool pam_keep(struct changes *changes);

/* service.c */

bool service_enable(struct changes *changes, const char *prefix);
bool service_disable(struct changes *changes);
bool service_systemd_runs(void);

/* sshd.c */

bool sshd_confine(struct changes *changes, const char *name);
/* For `uid`, which had that name. Another enrolled account that has it now keeps its drop-in. */
bool sshd_release(struct changes *changes, const char *name, uid_t uid);

/* A group's drop-in covers the login in which a member gets its own. */
bool sshd_confine_group(struct changes *changes, const char *name);
bool sshd_release_group(struct changes *changes, const char *name);
