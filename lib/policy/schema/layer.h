/* What one source says, checked against the table of keys but not yet weighed against others. */
#pragma once

#include "lib/policy/parse/tree.h"
#include "lib/policy/schema/keys.h"

/* One value of a key. A list gives a setting for each entry. */
struct setting {
    const struct key *key;
    struct origin origin;
    bool heading; /* holds no value, and says only that a group or list is written */
    long number;  /* a switch or number; for SHAPE_ANY, whether it says anything */
    const char *text;
    const void *record;
};

struct layer;

/* An entry of `accounts`. */
struct account_rule {
    struct origin origin;
    string_list users;
    string_list groups;
    struct layer *layer;
};

struct layer {
    enum scope scope;
    enum dialect dialect;
    const char *folder;      /* where relative paths start; NULL for the workspace */
    const char *rule_folder; /* where "/x" starts in a permission rule; NULL for the workspace */
    const char *bound_by;    /* why it may only restrict, whatever the locks say; or NULL */
    bool shared;             /* written for a harness, so keys that we pass over are no news */
    bool exact;              /* an unknown key is an error */
    bool only_credentials;   /* the user's, left out by --setting-sources */
    VEC(struct setting) settings;
    VEC(struct account_rule) accounts;
    policy_remarks remarks;
    string_list variables; /* the names that were looked up for it */
};

typedef VEC(struct layer) layer_list;

/*
 * reading.c: fills a layer whose first members are set. `environment` serves Copilot's "${NAME}".
 * An error starts with the place of the fault.
 */
bool layer_parse(struct layer *layer, struct arena *arena, const struct document *document,
                 const string_list *environment, struct error *err);

/* The first setting of the named key, which for a list is its heading; or NULL. */
const struct setting *layer_find(const struct layer *layer, const char *name);

bool scope_is_project(enum scope scope);
