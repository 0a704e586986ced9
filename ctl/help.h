/* What --help prints. Completion reads it too. */
#pragma once

#include "ctl/command.h"

#include <stdio.h>

/* Every command's summary, by task. */
void help_overview(struct arena *arena, FILE *out);

/* One command's forms, and what each of its options does. */
void help_command(struct arena *arena, FILE *out, const struct ctl_command *command);

/* Its forms alone, after a wrong call. */
void help_usage(struct arena *arena, FILE *out, const struct ctl_command *command);
