/* Other users' homes. Private to lib/plan. */
#pragma once

#include "lib/plan/builder.h"

/* Veils them. `shows_own` is false where policy veils the account's own home too. */
void homes_deny(struct builder *builder, bool shows_own);
