/* The state while a tree becomes a layer, and what the readers of single keys share. */
#pragma once

#include "lib/policy/schema/layer.h"

/* An entry of srt's network.allowRead or allowWrite. */
struct request_grant {
    struct origin origin;
    const char *host;
    const char *rule; /* as in network.requests */
};

struct reader {
    struct layer *layer;
    struct arena *arena;
    const struct document *document;
    const string_list *environment;
    struct error *err;
    VEC(const struct key *) seen;
    VEC(struct request_grant) grants;
};

struct origin reader_origin(const struct reader *reader, const struct node *node);

/* Adds a value for the named key. */
void reader_add(struct reader *reader, const char *name, struct setting setting);
void reader_add_text(struct reader *reader, const char *name, struct origin origin,
                     const char *text);

void reader_remark(struct reader *reader, struct policy_remark remark);

/* Sets the error, which begins with the node's place, and returns false. */
bool reader_fail(struct reader *reader, const struct node *node, const struct key *key,
                 const char *cause);
bool reader_expect(struct reader *reader, const struct node *node, const struct key *key,
                   enum node_kind kind);

/* A string of the key's form. */
bool reader_text(struct reader *reader, const struct node *node, const struct key *key,
                 const char **text);

/* reading_values.c: adds the settings for a key that is no group. */
bool reader_value(struct reader *reader, const struct node *node, const struct key *key);

/* reading.c: reads a member of the group whose name and dot are `prefix`. */
bool reader_member(struct reader *reader, const struct node *node, const char *prefix);
/* reading.c: what follows once all members are read. */
bool reader_finish(struct reader *reader);
