/*
 * The guard: the process that answers the system calls which seccomp hands over. It makes commands'
 * changes to files (files.h), sees each program that starts (programs.h), and makes, where Landlock
 * cannot tell the sandbox's Unix sockets from the host's, their calls that carry an address
 * (sockets.h).
 *
 * Init is its parent, and sends it seccomp listeners and rules over a socket. It lives in the view
 * and holds no descriptor of the host's tree but those of backup.h. It has the account's rights to
 * files, and of init's capabilities only those that reach into commands. If it ends, the calls fail
 * with ENOSYS.
 */
#pragma once

#include "backends/confine/filter/filter.h"
#include "lib/base/error.h"
#include "lib/plan/plan.h"

/* Init's end. The guard exits when the socket closes. */
struct guard_link {
    int socket;
    pid_t pid;
    unsigned unanswered; /* requests */
    bool has_rules;
};

struct guard_setup {
    const struct plan *plan; /* the guard keeps the copy that it is forked with */
    enum unix_sockets unix_sockets;
    int root;        /* of the view, which may have no other mount until the first rules come */
    int proc;        /* a /proc that shows the guard and all commands */
    bool shows_proc; /* the view will have that same one */
    const int *supervisor; /* its ends of the sockets in lib/wire/guard.h */
};

/*
 * Forks it. The caller is in the sandbox's network, has its capabilities, and is
 * outside Landlock. It keeps its own copy of `proc`.
 */
bool guard_start(struct guard_link *link, const struct guard_setup *setup, struct error *err);

/*
 * Has it answer the calls of the listener that comes in a message on `socket`. None may come before
 * it has its first rules.
 */
bool guard_take(struct guard_link *link, int socket, struct error *err);

/*
 * The first `plan` must be that of the setup. `host` is the host's tree, and `memory_limit` is
 * backlog.limit.
 */
bool guard_update(struct guard_link *link, const struct plan *plan, int host, size_t memory_limit,
                  struct error *err);

/* Those two do not wait. What they asked for is in force when this returns. */
bool guard_await(struct guard_link *link, struct error *err);

/* Once the commands have ended: lets it finish the history, and waits a moment for its exit. */
void guard_stop(const struct guard_link *link);
