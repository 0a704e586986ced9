/* What sshd must do for a login account, and whether it does. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"
#include "lib/daemon/forwarding.h"

const char *sshd_drop_in_text(struct arena *arena, const char *name, bool forwards);
const char *sshd_group_drop_in_text(struct arena *arena, const char *name);

/*
 * Has sshd check `config` and print the settings for that account, which takes root.
 * NULL if sshd objects, with its words in `err`.
 */
const char *sshd_report(struct arena *arena, const char *config, const char *name,
                        struct error *err);

/* The value of a setting in a report, or "". */
const char *sshd_report_value(struct arena *arena, const char *report, const char *keyword);

/* A line for each setting of the drop-in that does not hold, by the report on `config`. */
string_list sshd_faults(struct arena *arena, const char *config, const char *name,
                        const char *report, bool forwards);

/* The same for a group, as far as that can be told without a member to ask about. */
string_list sshd_group_faults(struct arena *arena, const char *name);
