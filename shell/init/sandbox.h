/* The native backend: turns plans into kernel state. For init. */
#pragma once

#include "backends/mount/view.h"
#include "backends/net/network.h"
#include "backends/net/publish.h"
#include "lib/plan/merge.h"
#include "shell/exec/spawner.h"
#include "shell/exec/title.h"
#include "shell/guard/guard.h"
#include "shell/init/held_opens.h"
#include "shell/init/link.h"

/* A plan as it came, and the arena that holds it. */
struct received_plan {
    struct arena arena;
    struct plan plan;
    struct plan_terms terms;
};

/* A detached copy of the host's tree, or -1, and its mountinfo. */
struct host_copy {
    int tree;
    char *mounts;
};

struct sandbox {
    struct arena arena;
    const struct title *title;
    struct received_plan latest;
    struct merged shown; /* the view's plan: the latest, and what earlier calls still need */
    uint32_t call;       /* goes up with each plan that is for another call than the last */
    uint32_t commands;   /* that run under the latest plan */
    VEC(struct running_call) earlier_calls;
    struct arena unguarded_arena;
    struct plan unguarded; /* takes its place where no guard holds its names */
    struct view view;
    struct held_opens held_opens;
    struct network network;
    struct publisher publisher;
    struct filter_choice filter;
    struct guard_link guard;        /* its socket is -1 if there is none */
    int guards_ends[GUARD_SOCKETS]; /* of its sockets to the supervisor, until it starts */
    int spawner;                    /* the socket to it */
    int handover;   /* on which it sends the guard the seccomp listener; -1 once that starts */
    int tasks;      /* the listener at TASK_SOCKET, until it is passed on; or -1 */
    int events;     /* for events_serve, when it is readable; may be -1 */
    int own_mounts; /* reports POLLPRI when the kernel drops a mount of the view */
    const char *first_mounts; /* the mountinfo of the host, when the namespace was made */
    char *last_mounts;        /* that of the view's tree, if it is a later one */
    struct host_copy offered;
    int proc; /* our current folder; closing a detached mount would dissolve it */
    bool can_guard;
    bool shows_host_proc;
    bool outdated;     /* a new session would be better, so this one ends once it is idle */
    string_list notes; /* for the user; the caller passes them on and clears the list */
    string_list noted; /* those that are given only once */
};

/* Forks the spawner, which gets to work on the network, and does all that needs no plan. */
bool sandbox_start(struct sandbox *sandbox, const struct title *title, struct error *err);

/* These take the plan's arena. The first leaves init in the view, and the spawner ready for joins.
 */
bool sandbox_build(struct sandbox *sandbox, struct received_plan *first, bool isolated,
                   struct error *err);
bool sandbox_change(struct sandbox *sandbox, struct received_plan *next, bool busy,
                    struct error *err);

/* For a command that is to run under the latest plan. Returns the number of its call. */
uint32_t sandbox_count_command(struct sandbox *sandbox);

/* Has the spawner start it, and takes its SPAWNER_ENDED. The first fails with errno. */
bool sandbox_join(struct sandbox *sandbox, int job, struct join_wishes wishes, uint32_t call);
void sandbox_note_end(struct sandbox *sandbox, uint32_t number);

/* view_update, with notes. In an idle session it also drops what only earlier calls needed. */
bool sandbox_update(struct sandbox *sandbox, unsigned flags, struct error *err);

/* Takes a newer copy of the host's tree, for the next update that is checked or idle. */
bool sandbox_offer_host(struct sandbox *sandbox, int tree, const char *mounts);
