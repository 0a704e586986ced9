/* Capabilities and seccomp filters: what the spawner and the guard give up for good. */
#pragma once

#include "backends/confine/filter/filter.h"
#include "lib/base/error.h"

#include <linux/capability.h>
#include <stdint.h>

/* Has root see files as its command will, by their permissions, so that the plan fits the view. */
bool privileges_heed_permissions(struct error *err);

/*
 * Empties the bounding and ambient sets, drops every capability that is not in the mask `kept`, and
 * sets no_new_privs.
 */
bool privileges_drop(uint64_t kept, struct error *err);

/* Drops what privileges_drop kept. Fails with errno. */
bool privileges_drop_rest(void);

/*
 * Installs the seccomp filter of filter/compile.c. Needs no_new_privs. `listener` is for the guard,
 * or -1 if the choice has no use for one.
 */
bool privileges_filter_calls(struct filter_choice choice, int *listener, struct error *err);

/* The guard's capabilities, as masks. Each thread has in effect only what its call needs. */
enum {
    /* For the memory and descriptors of any caller. */
    GUARD_TO_REACH = 1 << CAP_SYS_PTRACE,
    /* To put the caller's process id on a message. It lets a connect or send do nothing more. */
    GUARD_TO_SEND = GUARD_TO_REACH | 1 << CAP_SYS_ADMIN,
    /* To ask a Unix socket for its file. */
    GUARD_TO_FIND_SOCKETS = GUARD_TO_SEND | 1 << CAP_NET_ADMIN,
};

/*
 * Leaves the guard these capabilities, none of them in effect, and a filter under which it can
 * neither mount nor run a program. Fails with errno.
 */
bool privileges_for_guard(uint32_t permitted);

/* Puts these in effect for this thread, and no others. Fails with errno. */
bool privileges_use(uint32_t effective);
