/*
 * A policy and its plan, made for one call and kept for each later one that they fit. A context
 * owns all its memory, and records what it read, so that the session can prove it current.
 */
#pragma once

#include "lib/fs/recorder.h"
#include "lib/plan/plan.h"
#include "lib/policy/load.h"

struct context {
    struct arena arena;
    unsigned users;
    struct recorder recorder;
    struct policy_sources sources;
    struct caller caller;
    struct policy policy;

    /* The session fills in the rest. */
    struct plan plan;
    string_list warnings; /* the proxy's, about the masks */
    const char *rules;    /* from key_of_rules, once it has been needed */
    unsigned generation;  /* of the daemon's briefing */
    long answers_end;     /* if helpers were asked: after this, a call has them asked again */
    bool spoilt;          /* the proxy may have parts of a later context, which failed */
};

/* Reads the policy, or returns NULL. The caller is its one user. */
struct context *context_load(const struct policy_sources *sources, const struct caller *caller,
                             struct error *err);

/* Returns the context, for a further user. */
struct context *context_share(struct context *context);

/* Clears the variable, which may be NULL already. The last user frees the context. */
void context_release(struct context **context);
