/* Where the log of an account that is not enrolled lies. Every plan hides that folder. */
#pragma once

#include "lib/daemon/audit/audit.h"

#define AUDIT_HOME_FOLDER ".local/state/sbxsh/log"

/* The folder below that home, or NULL if `home` is NULL or not absolute. */
const char *audit_home_folder(struct arena *arena, const char *home);

/* Who a user with these variables writes for. It is zeroed if there is no home. Makes the folder.
 */
struct audit audit_of_home(struct arena *arena, const string_list *environment);

/*
 * Takes the lock of the log in that folder, which it makes anew if need be. Returns -1 with
 * EWOULDBLOCK if another process holds it for that long, as one that is stopped would.
 */
int audit_home_lock(const char *folder, int milliseconds);
