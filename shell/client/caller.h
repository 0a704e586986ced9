/* Learns from this process who calls, and from where. */
#pragma once

#include "lib/command/invocation.h"
#include "lib/plan/plan.h"

/* The ids, the environment and our own path. */
bool caller_describe(struct caller *caller, struct arena *arena, struct error *err);

/*
 * Settles on the folder to start in, and tells `caller` and the call's sources. It adds to `hints`
 * if that is not the current one, as the caller would expect.
 */
bool caller_locate(struct caller *caller, struct invocation *call, struct arena *arena,
                   string_list *hints, struct error *err);
