/* The native backend: turns a plan into kernel state, in the child of namespaces_fork. */
#pragma once

#include "backends/landlock.h"
#include "backends/network.h"
#include "backends/publish.h"
#include "backends/sockets.h"
#include "backends/view.h"

struct sandbox {
    struct landlock landlock;
    struct view view; /* its plan is NULL until there is something to take down */
    struct network network;
    struct publisher publisher;
    struct sockets sockets; /* unless the policy or Landlock leaves nothing to supervise */
    int events;             /* for events_serve, when it is readable; may be -1 */
};

struct identity {
    uid_t uid;
    gid_t gid;
    pid_t pid; /* for the first process to be started */
};

/* Leaves this process in the view and in a new network, with the Landlock ruleset complete. */
bool sandbox_build(struct sandbox *sandbox, struct arena *arena, const struct plan *plan,
                   const struct identity *identity, struct error *err);

/* Binds a child of that process for good, once it has dropped its privileges. */
bool sandbox_confine(const struct sandbox *sandbox, struct error *err);

/* Takes it down, when no other process is left. */
void sandbox_remove(struct sandbox *sandbox);
