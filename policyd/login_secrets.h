/*
 * Values that the PAM module took out of a login's environment, kept for that login's commands in
 * a file of root's, in memory. The login holds only the file's name: its ticket.
 */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

#include <sys/types.h>

/* Makes the folder, and removes the files that nobody holds. */
bool login_secrets_prepare(struct error *err);

/* Stores "NAME=VALUE" entries. They count for as long as `holder` is open. */
bool login_secrets_keep(const char **ticket, int *holder, struct arena *arena, uid_t uid,
                        const string_list *entries, const char *salt, struct error *err);
void login_secrets_forget(struct arena *arena, uid_t uid, const char *ticket);

/* Empty for a ticket that is unknown, past, or another account's. */
string_list login_secrets_find(struct arena *arena, uid_t uid, const char *ticket);
