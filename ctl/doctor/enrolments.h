/* Accounts that should be enrolled and are not, and what enrols or refuses them. */
#pragma once

#include "ctl/doctor/report.h"
#include "ctl/enroll/marker.h"

void enrolments_check(struct report *report, const marker_list *groups);
