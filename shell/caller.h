/* Learns from this process who calls, and from where. */
#pragma once

#include "lib/plan/plan.h"
#include "shell/invocation.h"

bool caller_describe(struct caller *caller, struct arena *arena, const struct invocation *call,
                     struct error *err);

/* If this process is in a sandbox already, the path of its inner shell; else NULL. */
const char *caller_inner_shell(struct arena *arena);
