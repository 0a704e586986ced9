/* The records of a call of sbxsh itself. The daemon writes an enrolled account's; these are for the
 * rest. */
#pragma once

#include "shell/record/records.h"

struct recorded_call {
    struct recorded_step step; /* its `step` is NULL before the start and after the end */
    long started;              /* as from clock_now */
    time_t began;
    bool noted;     /* as running */
    bool is_parent; /* steps have begun within it, and so it has a `step` record too */
};

/* The texts must last. */
struct recorded_call recorded_call_start(struct recorded_step step);

/* For any account. Under audit.required, the call is first put on record as a step. */
bool recorded_call_may_run(const struct recorded_call *call, struct records *records,
                           struct error *err);

/* Writes `step` and `running` if due. Returns the milliseconds until the next is, or -1. */
int recorded_call_keep_time(struct recorded_call *call, struct records *records);

/* `event` is "refused" or "outside". */
void recorded_call_verdict(const struct recorded_call *call, struct records *records,
                           const char *event, const char *rule);

/* Flushes the batch, for any account. `status` is as from wait, or NULL if it is not known. */
void recorded_call_end(struct recorded_call *call, struct records *records, const int *status);
