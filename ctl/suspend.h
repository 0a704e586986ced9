/* The part of sbxctl resume that unenroll shares. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

#include <sys/types.h>

/* Thaws the account's processes and admits its logins, if it is suspended. */
bool suspend_lift(struct arena *arena, uid_t uid, struct error *err);
