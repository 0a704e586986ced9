/* Whether a command runs, and where. sbxsh acts on this, and sbxctl prints it. */
#pragma once

#include "lib/command/rules.h"
#include "lib/plan/plan.h"
#include "lib/policy/load.h"

struct decision {
    struct ruling ruling;
    const char *hint; /* why a command that excludedCommands matches stays inside, or NULL */
    /* These are set only if it is to run outside. */
    const char *outside; /* the rule that lets it out */
    const char *text;    /* for bash */
    string_list environment;
};

struct command_wish {
    bool unsandboxed;
    /* The policy's. NULL inside, where the host's files are unseen and programs taken on trust. */
    const struct policy_sources *sources;
    bool bare; /* the shell gets the caller's `command`, and no option or argument that matters */
};

/* Changes nothing. Fails where a command that is to leave the sandbox has no plan. */
bool decision_make(struct decision *decision, struct arena *arena, const struct policy *policy,
                   const struct caller *caller, struct command_wish wish, struct error *err);
