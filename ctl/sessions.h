/* Finds running sessions: the caller's own or, for root, those of every account. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>
#include <sys/types.h>
#include <time.h>

struct listed_call {
    const char *step;
    const char *login; /* or "" */
    const char *text;  /* its start */
    time_t started;
    pid_t client;
};

struct listed_session {
    uid_t uid;
    const char *socket;
    const char *id; /* NULL if its supervisor does not answer */
    const char *workspace;
    time_t started;
    pid_t init;
    unsigned commands;
    bool stale;
    bool isolated;
    VEC(struct listed_call) calls;
};

typedef VEC(struct listed_session) session_list;

session_list sessions_find(struct arena *arena);

/* Ends it and all its processes, and says so. Returns whether it is gone. */
bool sessions_end(const struct listed_session *session, struct arena *arena);
