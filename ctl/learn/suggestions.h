/* Refusals, gathered into the policy that would allow them. */
#pragma once

#include "lib/explain/refusal.h"
#include "lib/host/host_target.h"

enum {
    SUGGESTION_LIMIT = 2000 /* for one account */
};

enum suggestion_kind {
    SUGGESTION_WRITE,
    SUGGESTION_READ,
    SUGGESTION_HOST,
    SUGGESTION_LEFT_OUT,
};

struct suggestion {
    enum suggestion_kind kind;
    const char *value; /* an absolute path, HOST:PORT, HOST, or what is left out */
    const char *rule;  /* for what is left out */
};

struct suggestions {
    struct arena *arena;
    const char *account; /* NULL for the caller's own */
    const char *home;    /* or NULL */
    VEC(struct suggestion) all;
    bool overflowed;
};

/* A record may be an account's own work, so each grant is checked again. */
void suggestions_add_file(struct suggestions *suggestions, const struct refusal *refusal);
void suggestions_add_host(struct suggestions *suggestions, const struct host_target *target,
                          const char *rule);

/* For a host that has been allowed since. */
void suggestions_drop_host(struct suggestions *suggestions, const struct host_target *target);

/* Prints a policy file for all of them, of which only the first may lack an account. */
void suggestions_print(const struct suggestions *each, size_t count);
