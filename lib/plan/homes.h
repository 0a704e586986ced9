/* Other users' homes. Private to lib/plan. */
#pragma once

#include "lib/plan/builder.h"

/* Denies them by default. `shows_own` is false where policy denies the account's own home too. */
void homes_deny(struct builder *builder, bool shows_own);
