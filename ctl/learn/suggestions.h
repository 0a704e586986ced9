/* Refusals, gathered into the policy that would allow them. */
#pragma once

#include "lib/explain/refusal.h"
#include "lib/host/host_target.h"

enum {
    LESSON_LIMIT = 2000 /* for one account */
};

enum lesson_kind {
    LESSON_WRITE,
    LESSON_READ,
    LESSON_HOST,
    LESSON_LEFT_OUT,
};

struct lesson {
    enum lesson_kind kind;
    const char *value; /* an absolute path, HOST:PORT, HOST, or what is left out */
    const char *rule;  /* for what is left out */
};

struct lessons {
    struct arena *arena;
    const char *account; /* NULL for the caller's own */
    const char *home;    /* or NULL */
    VEC(struct lesson) all;
    bool overflowed;
};

/* A record may be an account's own work, so each grant is checked again. */
void lessons_add_file(struct lessons *lessons, const struct refusal *refusal);
void lessons_add_host(struct lessons *lessons, const struct host_target *target, const char *rule);

/* For a host that has been allowed since. */
void lessons_drop_host(struct lessons *lessons, const struct host_target *target);

/* Prints a policy file for all of them, of which only the first may lack an account. */
void lessons_print(const struct lessons *each, size_t count);
