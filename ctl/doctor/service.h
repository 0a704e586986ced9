/* sbxpolicyd, and the user that it starts proxies as. */
#pragma once

#include "ctl/doctor/report.h"
#include "lib/daemon/call.h"

/* For a daemon that has answered. */
void service_judge(struct report *report, const struct daemon_state *state);

/* Returns whether the daemon can serve a command. Only where `managed` must it run. */
bool service_check(struct report *report, bool managed);
