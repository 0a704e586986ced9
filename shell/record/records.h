/*
 * How a session puts on record what happens inside it, whether its account is enrolled or not.
 *
 * Recording an event makes no system call. Events gather in a batch, where repeats fold into
 * counts, and the batch goes out a fifth of a second after its first event, and before a call's
 * own record. An enrolled account's goes to the daemon, and anyone else's into the home.
 *
 * All texts are copied, and may be as a command chose them: secrets are taken out later.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/daemon/audit/audit.h"
#include "lib/policy/policy.h"
#include "lib/wire/message.h"

#include <sys/types.h>

struct recorded_exec {
    const char *step;
    const char *program; /* its path */
    string_list argv;
    const char *directory;
    pid_t pid; /* these two as commands see them */
    pid_t ppid;
    const char *verdict; /* "allowed", "refused" or "approved" */
    const char *rule;    /* or NULL */
    bool cut;            /* `argv` is not all of it */
};

struct recorded_change {
    const char *step;
    const char *action; /* "write", "create", "remove", "rename", "link" or "attributes" */
    const char *path;
    const char *to; /* of a rename or a link, or NULL */
};

struct recorded_step {
    const char *step;   /* AUDIT_ID_DIGITS hexadecimal digits, as from text_draw */
    const char *parent; /* the step in which it began, or NULL for a call of sbxsh */
    const char *login;  /* or NULL */
    const char *text;
    const char *directory;
};

struct batched_event {
    string_list fields;
    long count;
};

/* Private to this folder, but for `step_of`. */
struct records {
    /* The step of a process, by its pid inside, or NULL. Connections are attributed by this. */
    const char *(*step_of)(void *owner, pid_t pid);
    void *owner;

    struct arena arena;
    struct audit audit;
    const char *workspace;
    bool enrolled;
    bool required;
    struct error fault; /* of the last batch; its text is empty if that is in the log */
    char ticket[64];
    int daemon;         /* or -1 */
    bool is_locked_out; /* of the home's log, at the last try */

    struct arena batch_arena;
    VEC(struct batched_event *) batch;
    struct map alike;
    string_list from_proxy; /* standalone: its events, as they came */
    string_list of_calls;   /* and the records of calls.h */
    size_t bytes;
    long dropped;
    long due; /* as from clock_now; 0 for an empty batch */

    long changes_listed; /* one by one, less those that time has forgiven */
    long changes_at;
    char last_parent[AUDIT_ID_DIGITS + 1]; /* of the steps that began inside */
    pid_t last_client;                     /* of the proxy */
};

/* `session` and `workspace` may be NULL. Nothing is opened yet. */
void records_start(struct records *records, const char *session, const char *workspace);

/* For each call, before its events: learns where the log is, and the caller's secrets. */
void records_meet(struct records *records, const struct policy *policy,
                  const string_list *environment);

void records_exec(struct records *records, const struct recorded_exec *exec);

/* Many changes in a short time are folded into a count for each folder. */
void records_change(struct records *records, const struct recorded_change *change);

/*
 * A step begins. Under audit.required this waits for the log, and if it fails the step must not
 * run. A call of sbxsh has a `command` record, so it needs this only then.
 */
bool records_step(struct records *records, const struct recorded_step *step, struct error *err);

/* Under audit.required, flushes, and fails unless the latest records are in the log. */
bool records_are_kept(struct records *records, struct error *err);

/* A path that a step of the call `run` was refused. `access` is "read" or "write"; `grant` may be
 * NULL. */
void records_file(struct records *records, const char *run, const char *step, const char *access,
                  const char *path, const char *rule, const char *grant);

/* Standalone: takes a PROXY_EVENT. */
void records_proxy_event(struct records *records, struct message *message);

/* Standalone: takes and frees a record of calls.h. */
void records_add_call(struct records *records, struct record *record);

/* Marks a gap: that many events never got here. */
void records_dropped(struct records *records, long count, const char *cause);

/* Writes the batch now. One that did not get to the log is kept for the next try. */
bool records_flush(struct records *records, struct error *err);

/* Flushes if that is due. Returns the milliseconds until it is to be called again, or -1. */
int records_keep_time(struct records *records);

/* Flushes, and frees all. */
void records_finish(struct records *records);
