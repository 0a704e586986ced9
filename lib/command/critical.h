/* Removals that are seldom meant. */
#pragma once

#include "lib/command/script.h"

/*
 * The first critical path that rm or rmdir is given, or NULL: "/", a folder directly in it, one of
 * `places` (absolute paths, the home first) or a folder above one, or "*" in any of these but the
 * further places themselves.
 */
const char *critical_removal(struct arena *arena, const struct script *script,
                             const string_list *places);
