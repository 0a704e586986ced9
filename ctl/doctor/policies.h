/* Whether policy loads, and what it grants. Root parses only the managed files. */
#pragma once

#include "ctl/doctor/report.h"
#include "ctl/member.h"

/* For root on the host, the managed files. For any other caller, all that applies here. */
void policies_check(struct report *report, bool managed);

/* What the managed files say for an enrolled account. */
void policies_check_account(struct report *report, const struct member *member);
