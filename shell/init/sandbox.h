/* The native backend: turns plans into kernel state, in the child of namespaces_fork. */
#pragma once

#include "backends/confine/privileges.h"
#include "backends/mount/view_change.h"
#include "backends/mount/watch.h"
#include "backends/net/network.h"
#include "backends/net/publish.h"
#include "shell/guard/guard.h"
#include "shell/init/spawners.h"

struct sandbox {
    struct view view; /* its plan is NULL until there is something to take down */
    struct watch watch;
    struct spawners spawner;
    struct network network;
    struct publisher publisher;
    enum unix_sockets unix_sockets;
    struct guard_link guard; /* its pid is 0 if there is none */
    size_t memory_limit;     /* for guard_update */
    int events;              /* for events_serve, when it is readable; may be -1 */
    int mounts;              /* from namespaces_watch_mounts */
    bool remounted;     /* the host has mounted or unmounted something since the view was built */
    struct arena plans; /* holds the view's plan, once that is no longer the first */
};

struct identity {
    uid_t uid;
    gid_t gid;
    int mounts; /* from namespaces_watch_mounts */
};

/* Leaves this process in the view and in a new network, ready for spawners_start. */
bool sandbox_build(struct sandbox *sandbox, struct arena *arena, const struct plan *plan,
                   const struct identity *identity, struct error *err);

/*
 * Brings the view up to a further command's plan, or says that the command needs another sandbox.
 * An idle one, which nothing is lost by replacing, must be just as a new one would be.
 */
bool sandbox_adapt(struct sandbox *sandbox, const struct plan *plan, const plan_list *running,
                   bool idle);

/* For each domain after the first: takes its privileges, and installs the seccomp filter. */
bool sandbox_filter(struct sandbox *sandbox, struct spawner *domain, struct error *err);

/* Undoes what a command that has ended must not leave behind. It adds to the watch's notes. */
void sandbox_tidy(struct sandbox *sandbox);

/* Takes it down, when no other process is left. */
void sandbox_remove(struct sandbox *sandbox);
