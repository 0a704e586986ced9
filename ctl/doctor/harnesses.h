/* Harnesses that a keep-shell account has or runs, and whose commands skip sbxsh. */
#pragma once

#include "ctl/doctor/report.h"

#include <pwd.h>

void harnesses_check(struct report *report, const struct passwd *account, const char *sbxsh);
