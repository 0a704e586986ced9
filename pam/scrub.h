/* Takes credentials and loader variables out of PAM's environment, by the daemon's rules. */
#pragma once

#include "lib/base/error.h"

#include <security/pam_appl.h>
#include <sys/types.h>

/*
 * Hands the masked ones to the daemon first, which also logs a login that `is_new`. If that fails,
 * every variable is removed, in case the stack goes on.
 */
bool scrub_login(pam_handle_t *pam, uid_t uid, bool is_new, struct error *err);

/* One of PAM's texts, such as PAM_USER; "" if it is not set. */
const char *scrub_item(pam_handle_t *pam, int type);
