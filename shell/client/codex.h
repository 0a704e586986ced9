/* What Codex needs of sbxsh when it runs outside, and its server for commands inside. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

/*
 * Refuses to start that server for Codex's shared daemon. The daemon has one server for all
 * projects, which would all get the workspace of the first. `command` may be NULL.
 */
bool codex_check_caller(struct arena *arena, const char *command, struct error *err);
