/* The outside's end of the line to a session's init. lib/wire/init.h has the messages. */
#pragma once

#include "lib/plan/plan.h"
#include "lib/wire/guard.h"
#include "lib/wire/init.h"

/* A process that takes over from the one that started init must keep the descriptors. */
struct init_link {
    int socket;               /* init ends, and every process with it, when this is closed */
    int process;              /* init's pidfd */
    int mounts;               /* reports POLLPRI when the host has mounted or unmounted something */
    int guard[GUARD_SOCKETS]; /* each -1 once the guard has gone, or where there is none */
    pid_t pid;
    bool holds_opens; /* init has been sent INIT_DAEMON */
};

/*
 * Starts init in new namespaces, as a fresh run of this program that has nothing of this process's
 * memory. It then waits for its first plan. An isolated one ends with its first command.
 */
bool init_link_start(struct init_link *link, bool isolated, struct error *err);

struct plan_terms {
    size_t memory; /* limits.memory if a cgroup is to hold it, else 0 */
    /* The policy has changed since the last plan: processes that hold what it takes away end. */
    bool revised;
    /* It is for the same call as the last plan, whose own steps are therefore not carried over. */
    bool same_call;
};

/* The first plan builds the sandbox, and each later one changes it. Does not wait for either. */
bool init_link_send_plan(struct init_link *link, const struct plan *plan, struct plan_terms terms,
                         struct error *err);

/* Has the request on `job` run. Fails with errno. */
bool init_link_join(const struct init_link *link, int job, struct join_wishes wishes);

/* For POLLPRI on link->mounts, ahead of any join: hands init the host's mounts as they are now. */
bool init_link_follow_mounts(const struct init_link *link, struct error *err);

void init_link_close(struct init_link *link);
