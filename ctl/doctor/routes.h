/* The ways by which a login account's programs could start without its shell. */
#pragma once

#include "ctl/doctor/report.h"
#include "ctl/member.h"

/* Those that all login accounts share: PAM, and /etc/shells. `enroll` is a command that sets them
 * up. */
void routes_check_host(struct report *report, const char *enroll);

/* One account's shell, sshd settings, scheduled jobs, lingering and ~/.forward. */
void routes_check_account(struct report *report, const struct member *member, const char *sbxsh);

/* The first line of a system crontab that runs as `name`, or 0. It changes `text`. */
unsigned routes_cron_line(char *text, const char *name);
