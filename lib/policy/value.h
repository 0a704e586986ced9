/* Turns one node of a tree into a setting, by its key's type. */
#pragma once

#include "lib/policy/layer.h"

struct reader {
    struct layer *layer;
    struct arena *arena;
    const struct document *document;
    struct error *err;
};

/* Fills a setting whose key is set. */
bool value_read(struct reader *reader, const struct node *node, struct setting *setting);

/* Add a notice, or set the error and return false. Both begin with the node's place. */
void reader_note(struct reader *reader, const struct node *node, const char *text);
bool reader_fail(struct reader *reader, const struct node *node, const struct key *key,
                 const char *cause);
