/* Whose call is served next, and how many a caller may have, so that none can hold up another. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>
#include <sys/socket.h>

enum {
    ADMISSION_OPEN = 1000, /* at once, for each enrolled account; those that wait count too */
    ADMISSION_PER_SECOND = 500,
    ADMISSION_STRANGERS_OPEN = 16, /* for all other users together */
};

struct visitor {
    int socket;
    struct ucred peer;
    bool enrolled;
};

struct allowance {
    uid_t uid;
    size_t served;   /* by workers that still run */
    long busy_until; /* when its recent connections will all be paid for */
    VEC(struct visitor) waiting;
};

struct place {
    pid_t worker; /* 0 if the place is free */
    size_t allowance;
};

/* Ready for use when zeroed. */
struct admission {
    struct arena arena;
    VEC(struct allowance) allowances;
    VEC(struct place) places;
    size_t turn; /* the allowance of the last visitor */
};

/* Puts a visitor at the end of its account's line. Returns false past the limit. */
bool admission_line_up(struct admission *admission, const struct visitor *visitor);

/* Takes the first of the next line that is due, if any is. */
bool admission_next(struct admission *admission, struct visitor *visitor, long now);

/* How long until one is due, or `most` if that is sooner. */
int admission_delay(const struct admission *admission, long now, int most);

/* Counts the worker of the last visitor against its account, until it is released. */
void admission_seat(struct admission *admission, pid_t worker);
void admission_release(struct admission *admission, pid_t worker);
