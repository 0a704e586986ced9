/* What an account set up before it was enrolled, and that its enrolment stops or fails to stop. */
#pragma once

#include "lib/base/arena.h"

#include <pwd.h>

/* A line for each finding about a login account, with its remedy. It takes root. */
string_list leftovers_find(struct arena *arena, const struct passwd *account);

/*
 * Such a line if ~/.forward may have mail run a program or write a file, which happens outside and
 * without PAM. Otherwise NULL.
 */
const char *leftovers_mail_route(struct arena *arena, const struct passwd *account);
