/* Finds secrets by their looks, for those that nobody has told us of, as from a file in the
 * workspace. */
#pragma once

#include "lib/base/arena.h"

/*
 * Puts "[secret]" for each. `before` is the argument that precedes the text, or "". It hides only
 * runs of letters, digits and a few signs, so a command cannot use it to hide its other words.
 */
const char *audit_hide_secrets(struct arena *arena, const char *before, const char *text);
