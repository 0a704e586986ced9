/* What a domain's thread gives up for good before it forks a command. */
#pragma once

#include "backends/confine/filter/filter.h"
#include "lib/base/error.h"

/* Has root see files as its command will, by their permissions, so that the plan fits the view. */
bool privileges_heed_permissions(struct error *err);

/* Drops every capability, also from the bounding set, and sets no_new_privs. */
bool privileges_drop(struct error *err);

/*
 * Installs the seccomp filter of filter/compile.c. Needs no_new_privs. `listener` is for the guard,
 * or -1. UNIX_GUARDED becomes UNIX_PAIRS_ONLY before Linux 5.19, and where a container has taken
 * the one listener that a process can have.
 */
bool privileges_filter_calls(enum unix_sockets how, int *listener, struct error *err);

/*
 * Leaves a thread of the guard CAP_SYS_PTRACE, to reach into any caller, and CAP_SYS_ADMIN, to put
 * the caller's process id on a message. Neither lets a connect or send do more than the caller's
 * could. CAP_NET_ADMIN would, so it is in effect only while `over_network`. Fails with errno.
 */
bool privileges_for_guard(bool over_network);
