/* What the text rules say about a command. They are a guard rail; the kernel is the boundary. */
#pragma once

#include "lib/command/script.h"
#include "lib/policy/policy.h"

enum ruling_kind {
    RULING_RUN,
    RULING_ASK,
    RULING_DENY,
};

struct ruling {
    enum ruling_kind kind;
    const char *reason; /* NULL for RULING_RUN */
};

struct command_case {
    const char *text; /* NULL for a prompt or a script */
    const char *folder;
    const char *workspace; /* or NULL */
    const char *home;      /* or NULL */
    const string_list *variables;
    bool outside;     /* it is to run with no sandbox */
    bool from_inside; /* a harness in the sandbox has started it */
};

struct ruling rules_judge(struct arena *arena, const struct policy *policy,
                          const struct command_case *given);
