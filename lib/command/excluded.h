/* excludedCommands: which command strings may leave the sandbox. Any doubt keeps one inside. */
#pragma once

#include "lib/command/script.h"
#include "lib/policy/policy.h"

struct exclusion {
    const struct policy_text *rule; /* the first that matches a command, or NULL */
    const char *obstacle;           /* what keeps the string inside all the same, or NULL */
    const char *text;               /* if there is none: the string to run in its place */
};

/* Returns the absolute path of the program to run for a name, or NULL if there is none to trust. */
typedef const char *program_finder(void *context, const char *name);

/*
 * The new text is written from what was matched: each program by its path and each word quoted,
 * so the shell has nothing left to expand or look up. Of variables only HOME is known.
 */
struct exclusion excluded_match(struct arena *arena, const policy_list *rules, const char *text,
                                const char *home, program_finder *find, void *context);
