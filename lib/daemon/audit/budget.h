/*
 * What one account may write, so that a flood costs only itself.
 *
 * An account has a token bucket of bytes for each kind of record, in the file and again in syslog.
 * So a flood of one kind leaves the others whole. The buckets lie in a file that all of the
 * account's writers share, under the log's lock. What a bucket cannot pay for is counted, for a
 * mark.
 */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>
#include <time.h>

enum budget_place {
    BUDGET_FILE,
    BUDGET_SYSLOG,
    BUDGET_PLACES
};

enum budget_kind {
    KIND_STEPS,
    KIND_REFUSALS,
    KIND_LOGINS,
    KIND_PROGRAMS,
    KIND_CHANGES,
    KIND_NETWORK,
    BUDGET_KINDS
};

struct bucket {
    long spent;   /* less what time has given back */
    long dropped; /* records since the last mark */
    time_t since; /* of the first of those */
    time_t marked;
};

struct budget {
    int fd; /* -1 where nothing is limited */
    long sizes[BUDGET_PLACES];
    bool has_step[BUDGET_PLACES]; /* a step was paid for, which is a good time for marks */
    struct {
        time_t filled;
        struct bucket buckets[BUDGET_PLACES][BUDGET_KINDS];
    } stored;
};

struct overrun {
    const char *kind;
    long count;
    time_t since;
};

/* Both are from audit_open, and stay the caller's. The budget shrinks as the log's disk fills. */
void budget_open(struct budget *budget, int fd, int log);
void budget_save(struct budget *budget);

/* Pays for the record, or counts it as dropped. Shortens a long one once half the bucket is spent.
 */
bool budget_take(struct budget *budget, enum budget_place place, struct json_object *record);

/* A kind of which the file takes little or nothing more, or NULL. */
const char *budget_spent_kind(const struct budget *budget);

/* Takes the next count that is due for a mark. */
bool budget_next_overrun(struct budget *budget, enum budget_place place, struct overrun *overrun);
