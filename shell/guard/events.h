/* Tells the supervisor what the steps do to files. */
#pragma once

#include "lib/change/change.h"
#include "lib/wire/report.h"
#include "shell/guard/step.h"

/* For a change that has been made. */
void events_change(struct steps *steps, const struct change *change);

/*
 * For a refusal within a harness's step, gets the note and writes it to that step's stderr, where
 * the model reads it. Returns false if the process is in no such step, or discards its errors.
 */
bool events_refusal(struct steps *steps, const struct process_table *processes, pid_t process,
                    const struct file_report *report);
