/* Those who are connected to a supervisor: clients, sbxctl, and terminals that outlast a command.
 */
#pragma once

#include "shell/supervisor/served_call.h"

enum peer_role {
    PEER_NEW,      /* it has not finished a request */
    PEER_COMMAND,  /* a client whose command runs */
    PEER_WAITER,   /* sbxctl, until the session has ended */
    PEER_TASK,     /* a command inside, which may only send TASK_START */
    PEER_TERMINAL, /* the master of a terminal, whose output is thrown away */
};

struct peer {
    int fd; /* -1 once it has gone */
    enum peer_role role;
    struct served_call served;
};

struct peers {
    struct arena arena;
    VEC(struct peer *) list;
    struct arena backlog_arena;
    string_list backlog; /* notices for the next command, as none was running */
};

/* Takes the descriptor. */
void peers_add(struct peers *peers, int fd, enum peer_role role);

/* Closes its descriptors. It stays in the list until peers_sweep. */
void peer_drop(struct peer *peer);
void peers_sweep(struct peers *peers);

size_t peers_count(const struct peers *peers, enum peer_role role);

/* The hosts of the commands that run, and of `arriving` unless that is NULL. */
struct extra_hosts peers_hosts(const struct peers *peers, const struct peer *arriving,
                               struct arena *arena);

/* The hosts of the command that has a socket on that port, or with `any`, of whichever has some. */
const string_list *peers_hosts_of(const struct peers *peers, uint16_t port, bool any);

/* The step of the command that runs, or NULL if there is not just one. */
const char *peers_only_step(const struct peers *peers);

/* Adds to a SUPERVISOR_DESCRIPTION the commands that run, as far as they fit. */
void peers_describe(const struct peers *peers, struct message *message);

/* Tells each running command. With `keep`, the next one is told if there is none. */
void peers_notify(struct peers *peers, const char *line, bool keep);

/* Tells each running command of a request that waits for approval. */
void peers_urge(const struct peers *peers, const char *line);

/* Tells only the command with that step. Returns whether it is running. */
bool peers_notify_step(const struct peers *peers, const char *step, const char *line);

/* Tells a command that is starting what has been kept. */
void peers_catch_up(struct peers *peers, const struct peer *peer);
