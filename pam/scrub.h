/* Takes credentials and loader variables out of PAM's environment, as the daemon says. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

#include <security/pam_appl.h>
#include <sys/types.h>

/*
 * The daemon keeps the masked ones, and logs a login that `is_new`. If that fails,
 * every variable is removed, in case the stack goes on.
 */
bool scrub_login(pam_handle_t *pam, uid_t uid, bool is_new, struct error *err);

/* Adds copies of its variables to the list. */
bool scrub_variables(string_list *variables, pam_handle_t *pam, struct arena *arena);

/* One of PAM's texts, such as PAM_USER; "" if it is not set. */
const char *scrub_item(pam_handle_t *pam, int type);
