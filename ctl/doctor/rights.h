/* What an enrolled account may do beyond an ordinary one: its groups, and sudo. */
#pragma once

#include "ctl/doctor/report.h"
#include "ctl/enroll/tool.h"
#include "ctl/member.h"

/* A keep-shell account is a person's, who is expected to have rights outside. */
void rights_judge_groups(struct report *report, const char *name, const string_list *groups,
                         bool login);

/* `listing` is that of `sudo -l -U NAME`, in the C locale. */
void rights_judge_sudo(struct report *report, const struct tool_result *listing);

void rights_check(struct report *report, const struct member *member, bool login);
