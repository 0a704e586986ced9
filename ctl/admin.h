/* Puts what an admin does with sbxctl on record, under the name of the person behind sudo. */
#pragma once

#include "lib/base/arena.h"

/* The caller's name or, for root, that of whoever became root by sudo, doas, pkexec or su. */
const char *admin_person(struct arena *arena);

/*
 * Writes an `admin` record to the audit log, which needs no daemon. `target` is what was acted on,
 * and `account` the one that it concerns; either may be NULL. Does nothing for a caller who is not
 * root, since such a user changes only what is their own.
 */
void admin_record(struct arena *arena, const char *action, const char *target, const char *account);
