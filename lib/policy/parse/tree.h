/* A policy file as a tree of values, the same for every syntax. */
#pragma once

#include "lib/policy/parse/document.h"

enum node_kind {
    NODE_NULL,
    NODE_BOOL,
    NODE_INTEGER,
    NODE_FRACTION,
    NODE_STRING,
    NODE_LIST,
    NODE_GROUP,
};

struct node {
    enum node_kind kind;
    const char *name; /* of a group's member; two members may share one */
    unsigned line;
    long number; /* NODE_BOOL, NODE_INTEGER */
    const char *text;
    VEC(struct node) children;
};

/* The root is a group, or NODE_NULL for a document that says nothing. */
bool tree_parse(struct node *root, struct arena *arena, const struct document *document,
                struct error *err);

/* The group's first member of that name that is not null; or NULL. */
const struct node *node_member(const struct node *group, const char *name);
