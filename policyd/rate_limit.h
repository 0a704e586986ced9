/* Whose call is served next, and how many a caller may have, so that none can hold up another. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>
#include <sys/socket.h>

enum {
    RATE_LIMIT_OPEN = 1000, /* at once, for each enrolled account; those that wait count too */
    RATE_LIMIT_PER_SECOND = 500,
    RATE_LIMIT_STRANGERS_OPEN = 16, /* for all other users together */
};

struct peer {
    int socket;
    struct ucred peer;
    bool enrolled;
};

struct allowance {
    uid_t uid;
    size_t served;   /* by workers that still run */
    long busy_until; /* when its recent connections will all be paid for */
    VEC(struct peer) waiting;
};

struct place {
    pid_t worker; /* 0 if the place is free */
    size_t allowance;
};

/* Ready for use when zeroed. */
struct rate_limit {
    struct arena arena;
    VEC(struct allowance) allowances;
    VEC(struct place) places;
    size_t turn; /* the allowance of the last peer */
};

/* Puts a peer at the end of its account's line. Returns false past the limit. */
bool rate_limit_line_up(struct rate_limit *rate_limit, const struct peer *peer);

/* Takes the first of the next line that is due, if any is. */
bool rate_limit_next(struct rate_limit *rate_limit, struct peer *peer, long now);

/* How long until one is due, or `most` if that is sooner. */
int rate_limit_delay(const struct rate_limit *rate_limit, long now, int most);

/* Counts the worker of the last peer against its account, until it is released. */
void rate_limit_seat(struct rate_limit *rate_limit, pid_t worker);
void rate_limit_release(struct rate_limit *rate_limit, pid_t worker);
