/* What the parts of policy_merge share. Private to lib/policy. */
#pragma once

#include "lib/policy/merge/merge.h"

struct merger {
    struct policy *policy;
    struct arena *arena;
    const layer_list *layers;
    layer_list outlines;       /* the layers, with only the first heading and value of each key */
    const struct layer *layer; /* the one in hand */
    const char *bound_by;      /* why that may only restrict; or NULL */
    unsigned bound;            /* the number that was last given to such a source */
};

void merger_remark(struct merger *merger, const struct setting *setting, bool urgent,
                   const char *text);

/* locks.c: sets `outlines`, so that no entry of a long list has to search another. */
void locks_outline(struct merger *merger);
/* locks.c: why the layer in hand may only restrict, or NULL. */
const char *locks_bind(struct merger *merger);
/* locks.c: why its source may not say this, or NULL. */
const char *locks_object(struct merger *merger, const struct setting *setting);

/* finalize.c: what follows from all the layers together. */
void merger_finalize(struct merger *merger);
