/* The daemon's first process: it listens, keeps the policy current, and forks a worker for each
 * caller. */
#pragma once

#include "policyd/active_policy.h"
#include "policyd/rate_limit.h"

struct door {
    int lock; /* so that only one daemon runs; the file holds its pid */
    int socket;
    int signals;
    int last_socket;  /* the highest descriptor that a caller may take */
    const char *self; /* the programs */
    const char *proxy;
    const char *salt;
    struct current current;
    bool starts_anew; /* why door_serve returned */
    struct admission admission;
};

bool door_open(struct door *door, struct error *err);

/*
 * Until SIGTERM, SIGINT or SIGUSR2. Workers stay, so running commands keep their proxy and their
 * audit.
 */
bool door_serve(struct door *door, struct error *err);
