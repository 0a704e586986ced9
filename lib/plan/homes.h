/* Other users' homes. Private to lib/plan. */
#pragma once

#include "lib/plan/builder.h"

/* Veils them. `shows_own` is false where policy veils the account's own home too. */
void homes_deny(struct builder *builder, bool shows_own);

/* veil.c: puts an empty folder in the place of this real one. */
void default_deny_add(struct builder *builder, const char *folder, const char *reason);
