/* Enrols the member of an enrolled group at its first login. */
#pragma once

#include "lib/base/error.h"
#include "lib/daemon/enrolment.h"

#include <pwd.h>

/* The strictest enrolment among the account's groups. */
enum enrolment groups_enrolment(const struct passwd *user);

/* Runs `sbxctl enroll --member`, and leaves what that said in `err`. The marker tells the outcome.
 */
void groups_enrol(const struct passwd *user, struct error *err);
