/* How many connections a caller may have, and how fast, so that none can hold up another. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>
#include <sys/types.h>

enum {
    ADMISSION_OPEN = 1000, /* at once, for each enrolled account */
    ADMISSION_PER_SECOND = 500,
    ADMISSION_STRANGERS_OPEN = 16, /* for all other users together */
};

struct allowance {
    uid_t uid;
    long busy_until; /* when its recent connections will all be paid for */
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
};

/* Returns a place whose `worker` is to be set before the next call, or NULL past a limit. */
struct place *admission_ask(struct admission *admission, uid_t uid, bool enrolled, long now);

void admission_release(struct admission *admission, pid_t worker);
