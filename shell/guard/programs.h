/*
 * Answers execve and execveat. It reads what is about to run (exec_stop.h), finds its step
 * (step.h), applies the rules on commands, and tells the supervisor, which keeps the record.
 */
#pragma once

#include "shell/guard/step.h"
#include "shell/guard/trap.h"

bool programs_handles(const struct trap *trap);

long programs_answer(struct steps *steps, struct trap *trap);
