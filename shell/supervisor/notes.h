/* Tells a command what the sandbox blocked, and records that for sbxctl learn. */
#pragma once

#include "lib/plan/call.h"
#include "lib/wire/report.h"
#include "shell/record/records.h"

struct notes {
    const struct policy *policy;
    const struct caller *caller;
    struct records *records;
    const char *run;               /* the call's id in the audit log */
    const char *step;              /* that of a harness inside, or NULL */
    const char *text;              /* of the command, or NULL */
    struct arena arena;            /* the owner frees it */
    VEC(struct file_report) quiet; /* the refusals that are told of only after a failure */
    string_list named;             /* the paths that have had their note */
    long burst_start;              /* by clock_now */
    unsigned in_burst;
};

/* Call it before the command starts. */
void notes_start(struct notes *notes, const struct policy *policy, const struct caller *caller,
                 struct records *records, const char *run, const char *text);

/* Keeps a line from the proxy for sbxctl learn. False if ignoreViolations leaves it out. */
bool notes_record(const struct notes *notes, const char *line);

/* For a change that the guard has refused, while the command runs. */
void notes_report(struct notes *notes, const struct plan *plan, const struct file_report *report,
                  bool at_prompt);

/*
 * After a failure: names the files that the command was refused, and variables that it missed.
 * `errors` is the end of its stderr, or "".
 */
void notes_explain(struct notes *notes, const struct plan *plan, const struct call_plan *call,
                   const char *errors);

/* Before a prompt: prints the plan's hints that bear on the current folder. */
void notes_greet(const struct policy *policy, const struct plan *plan,
                 const struct call_plan *call);

/* After a failure with that exit code: names what can't work inside. `init` is the session's. */
void notes_explain_programs(const struct notes *notes, const struct plan *plan, const char *errors,
                            int code, pid_t init);
