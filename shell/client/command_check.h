/* Applies the text rules to a command, before any sandbox is built. */
#pragma once

#include "lib/command/invocation.h"
#include "lib/daemon/link.h"
#include "lib/plan/plan.h"
#include "shell/record/calls.h"

struct command_check {
    struct arena *arena;
    const struct policy *policy;
    const struct caller *caller;
    const struct invocation *call;
    struct managed_link *managed;
    struct records *records;
    const struct recorded_call *recorded;
    string_list *hints; /* to print if the command fails */
    int status;         /* after COMMAND_RAN_OUTSIDE, as from wait */
};

enum verdict {
    COMMAND_REFUSED, /* see the error */
    COMMAND_INSIDE,
    COMMAND_RAN_OUTSIDE,
};

/* Where nobody needs its status, a command that runs outside takes this process's place. */
enum verdict command_check(struct command_check *check, struct error *err);
