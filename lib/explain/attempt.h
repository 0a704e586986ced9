/*
 * What a command tried to do with a file. The guard reports each write that is refused. It does not
 * see reads, which would slow every command, so those are taken from the command's text and errors.
 */
#pragma once

#include "lib/plan/plan.h"
#include "lib/wire/report.h"

struct attempt {
    enum access access;
    const char *path; /* absolute */
    bool is_unsure;   /* the command names the path, but need not have opened it */
};

typedef VEC(struct attempt) attempt_list;

/* Adds the files that the text names and is sure to have reached, in the plan's sandbox. Looks at
 * the host's files. */
void attempts_from_text(attempt_list *attempts, struct arena *arena, const char *text,
                        const struct plan *plan);

/* Adds the path of each line that has the words of an error that a sandbox causes. */
void attempts_from_errors(attempt_list *attempts, struct arena *arena, const char *errors,
                          const char *folder);
