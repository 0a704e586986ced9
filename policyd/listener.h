/* The daemon's first process: it listens, keeps the policy current, and forks a worker for each
 * caller. */
#pragma once

#include "policyd/active_policy.h"
#include "policyd/rate_limit.h"

struct listener {
    struct pidfh *pid_file; /* its lock keeps a second daemon from starting */
    int socket;
    int signals;
    int last_socket;  /* the highest descriptor that a caller may take */
    const char *self; /* the programs */
    const char *proxy;
    const char *salt;
    struct active_policy current;
    bool starts_anew; /* why listener_serve returned */
    struct rate_limit rate_limit;
};

bool listener_open(struct listener *listener, struct error *err);

/*
 * Until SIGTERM, SIGINT or SIGUSR2. Workers stay, so running commands keep their proxy and their
 * audit.
 */
bool listener_serve(struct listener *listener, struct error *err);
