/* A real command through sbxsh, which also has the proxy answer. */
#pragma once

#include "ctl/doctor/report.h"

#include <pwd.h>
#include <stdbool.h>

/* Runs it as the caller, or with `as`, which takes root. Returns whether it ran confined. */
bool trial_check(struct report *report, const char *sbxsh, const struct passwd *as);
