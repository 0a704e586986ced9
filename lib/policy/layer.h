/* What one source says, checked against the table of keys but not yet weighed against others. */
#pragma once

#include "lib/policy/keys.h"
#include "lib/policy/tree.h"

struct setting {
    const struct key *key;
    struct origin origin;
    long number; /* a switch or number; for TYPE_OBJECT and TYPE_ANY, whether it says anything */
    const char *text;
    policy_list list;
};

struct layer {
    enum scope scope;
    VEC(struct setting) settings; /* with one for each group that is written */
    string_list notices;
};

typedef VEC(struct layer) layer_list;

/* Fills a layer whose scope is set. An error starts with the place of the fault. */
bool layer_parse(struct layer *layer, struct arena *arena, const struct document *document,
                 struct error *err);

/* Returns NULL if the layer does not set the key. */
const struct setting *layer_find(const struct layer *layer, const struct key *key);
