#include "shell/record/calls.h"

#include "lib/base/clock.h"

#include <string.h>
#include <time.h>

struct recorded_call recorded_call_start(struct recorded_step step)
{
    return (struct recorded_call){step, clock_now(), time(NULL), false, false};
}

bool recorded_call_may_run(const struct recorded_call *call, struct records *records,
                           struct error *err)
{
    return !records->required || records_step(records, &call->step, err);
}

static bool is_ours(const struct recorded_call *call, const struct records *records)
{
    return call->step.step && !records->enrolled && records->audit.folder;
}

static struct record describe(const struct recorded_call *call, const char *event)
{
    struct record record = record_start(NULL, event);

    record_text(&record, "run", call->step.step);
    record_text(&record, "step", call->step.step);
    record_text(&record, "directory", call->step.directory);
    record_text(&record, "text", call->step.text);
    return record;
}

int recorded_call_keep_time(struct recorded_call *call, struct records *records)
{
    struct error ignored; /* the batch is kept, or the log has a mark */

    if (call->step.step && !call->is_parent && !records->required &&
        !strcmp(call->step.step, records->last_parent))
        call->is_parent = records_step(records, &call->step, &ignored);
    if (!is_ours(call, records) || call->noted)
        return -1;
    int wait = clock_until(call->started + AUDIT_LASTING_MS);
    if (wait)
        return wait;
    struct record record = describe(call, "running");
    records_add_call(records, &record);
    records_flush(records, &ignored);
    call->noted = true;
    return -1;
}

void recorded_call_verdict(const struct recorded_call *call, struct records *records,
                           const char *event, const char *rule)
{
    struct error ignored; /* likewise */

    if (!is_ours(call, records))
        return;
    struct record record = describe(call, event);
    record_text(&record, "rule", rule);
    records_add_call(records, &record);
    records_flush(records, &ignored);
}

void recorded_call_end(struct recorded_call *call, struct records *records, const int *status)
{
    struct error ignored; /* likewise */

    if (is_ours(call, records)) {
        struct record record = describe(call, "command");
        record_ending(&record, status, clock_now() - call->started);
        records_add_call(records, &record);
    }
    records_flush(records, &ignored);
    call->step.step = NULL;
}
