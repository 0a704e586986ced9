/* A client's way to its session once it has read the policy: it finds one that runs, or starts one.
 */
#pragma once

#include "shell/exec/title.h"
#include "shell/supervisor/call.h"
#include "shell/supervisor/session.h"
#include "shell/supervisor/unit.h"

struct creation {
    struct arena *arena;
    const struct call *call;
    const struct title *title;
    struct session_key key;
    struct callers_unit unit;
    struct context *context; /* for this call, with no plan yet */
    const struct managed_link *managed;
    bool isolated; /* set also where no lasting session can be had */

    const char *id; /* of the session, if it was created; else NULL */
};

/*
 * Returns a socket that is connected to the supervisor, or -1. To create a session it starts init,
 * plans, and forks the supervisor.
 */
int session_find_or_create(struct creation *creation, struct error *err);
