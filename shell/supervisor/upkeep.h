/* A supervisor's state, and what it does by the clock: follow the policy, and end an idle session.
 */
#pragma once

#include "shell/supervisor/peers.h"
#include "shell/supervisor/tasks.h"

#include <poll.h>
#include <time.h>

struct supervisor {
    struct session *session;
    int reserve; /* a descriptor to give up when none is left, so that a caller gets an answer */
    int socket_file; /* from address_open_socket_file */
    struct peers peers;
    struct tasks tasks;
    port_list noted_ports;
    long ports_at; /* when to look for new ones */
    VEC(struct pollfd) events;
    time_t started;
    uint32_t joins;
    uint32_t joins_since_idle;
    bool open;           /* the creator has had its turn, for which the first plan was made */
    bool built;          /* init has sent the listeners */
    bool retired;        /* no further command joins */
    bool killed;         /* by sbxctl */
    bool ending;         /* init has been told to end */
    uint32_t owed_check; /* the number of the INIT_CHECK that awaits its answer, or 0 */
    long review_at;      /* these three are as from clock_now */
    long settled_at;
    long idle_since;
};

/* Gives up the session's address, so that later commands get a new one. Running ones go on. */
void upkeep_retire(struct supervisor *supervisor);

/* Has init kill every process. Its socket closes when they are gone. */
void upkeep_end(struct supervisor *supervisor);

/* Brings running processes under the policy in force now. */
void upkeep_review(struct supervisor *supervisor);

/* When init has been given a command, under a plan that was just found current. */
void upkeep_count_join(struct supervisor *supervisor);

/* Returns for how long nothing more is due, as a timeout for poll. */
int upkeep_do_due(struct supervisor *supervisor);
