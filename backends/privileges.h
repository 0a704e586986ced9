/* What a domain's thread gives up for good before it forks a command. */
#pragma once

#include "lib/base/error.h"

/* Has root see files as its command will, by their permissions, so that the plan fits the view. */
bool privileges_heed_permissions(struct error *err);

/* Drops every capability, also from the bounding set, and sets no_new_privs. */
bool privileges_drop(struct error *err);

/* Installs the seccomp filter of filter/compile.c. Needs no_new_privs. */
bool privileges_filter_calls(bool unix_sockets, struct error *err);

/* Instead of that: returns the listener that gets each connect and listen, or -1 with errno. */
int privileges_supervise_calls(void);

/* Gives up the capabilities that this thread has now. For one that runs no other program. */
bool privileges_clear(void);
