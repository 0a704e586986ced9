/* Applies the text rules to a command, before any sandbox is built. */
#pragma once

#include "lib/daemon/link.h"
#include "lib/plan/plan.h"
#include "shell/client/invocation.h"

struct gate {
    struct arena *arena;
    const struct policy *policy;
    const struct caller *caller;
    const struct invocation *call;
    struct managed_link *managed;
    string_list *hints; /* to print if the command fails */
    int status;         /* after GATE_RAN_OUTSIDE, as from wait */
};

enum passage {
    GATE_CLOSED, /* see the error */
    GATE_INSIDE,
    GATE_RAN_OUTSIDE,
};

/* Where nobody needs its status, a command that runs outside takes this process's place. */
enum passage gate_pass(struct gate *gate, struct error *err);
