/* What doctor has found. All but good news comes with its remedy. */
#pragma once

#include "lib/base/arena.h"

#include <stdio.h>

enum finding_level {
    FINDING_OK,
    FINDING_SKIPPED, /* could not be checked */
    FINDING_WARNING,
    FINDING_PROBLEM,
};

struct finding {
    enum finding_level level;
    const char *topic;
    const char *text;
    const char *remedy;
};

struct report {
    struct arena *arena;
    const char *topic; /* of the findings to come */
    VEC(struct finding) findings;
};

/* "%m" stands for errno. A finding that the report has already is not added again. */
void report_add(struct report *report, enum finding_level level, const char *remedy,
                const char *format, ...) __attribute__((format(printf, 4, 5)));

#define report_ok(report, ...) report_add((report), FINDING_OK, NULL, __VA_ARGS__)
#define report_warn(report, ...) report_add((report), FINDING_WARNING, __VA_ARGS__)
#define report_problem(report, ...) report_add((report), FINDING_PROBLEM, __VA_ARGS__)
#define report_needs_root(report, what) \
    report_add((report), FINDING_SKIPPED, "sudo sbxctl doctor", "needs root: %s", (what))

/* Writes a word so that a shell takes it as it is: remedies get pasted at root's prompt. */
const char *report_quote(const struct report *report, const char *word);

size_t report_count(const struct report *report, enum finding_level level);
void report_print(const struct report *report, FILE *out);
void report_print_json(const struct report *report);
