/* sbxsh is a login shell only for enrolled accounts. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

/*
 * For a caller that is not enrolled. Fails if its login shell is sbxsh, since it would pass for
 * confined with its other routes open and nothing logged. Every login sets SHELL from passwd, so
 * passwd is read only if `shell`, the value of that variable or NULL, names sbxsh.
 */
bool login_shell_check(struct arena *arena, const char *shell, struct error *err);
