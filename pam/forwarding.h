/* Keeps what sshd forwards inside a sandbox; see lib/daemon/forwarding.h. */
#pragma once

#include "lib/base/error.h"

#include <pwd.h>
#include <security/pam_modules.h>

/* Whether this is sshd, and the account's drop-in lets it forward. */
bool forwarding_applies(pam_handle_t *pam, const struct passwd *user);

/* Fails unless the daemon says that policy allows it. */
bool forwarding_check(const struct passwd *user, struct error *err);

/* Moves this process into the network of the account's session, and then opens the gate. */
bool forwarding_confine(pam_handle_t *pam, const struct passwd *user, struct error *err);
