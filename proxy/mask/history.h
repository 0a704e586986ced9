/* What the table of secrets keeps from the table before it. */
#pragma once

#include "proxy/mask/secrets.h"

/*
 * Adds to `secrets`, in copies: each earlier placeholder of a slot that now has another, as an
 * alias; and each earlier value that is gone or has lost hosts, as withdrawn.
 */
void history_carry(secret_list *secrets, struct arena *arena, const secret_list *earlier);
