/* A policy file as a tree of values, the same for every syntax. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

enum {
    DOCUMENT_MAX_BYTES = 1024 * 1024,
    DOCUMENT_MAX_DEPTH = 32,
    DOCUMENT_MAX_MEMBERS = 1000, /* of one libconfig group, which it reads in quadratic time */
    INCLUDE_MAX_DEPTH = 10,
    INCLUDE_MAX_FILES = 100,
};

enum syntax {
    SYNTAX_JSON,
    SYNTAX_CONF, /* libconfig */
};

/* From line `start` of the whole text on, it is line `line` of `name` on. */
struct stretch {
    unsigned start;
    const char *name;
    unsigned line;
};

/* Serves one document's @include lines. */
struct includer {
    /* Returns the file's text, or NULL with an error. */
    const char *(*fetch)(void *context, const char *path, struct error *err);
    void *context;
    VEC(struct stretch) stretches;
};

struct document {
    const char *name; /* for messages */
    enum syntax syntax;
    const char *text; /* with a NUL after `length` bytes */
    size_t length;
    bool one_line;             /* a short argument, for which messages give no line number */
    struct includer *includer; /* NULL refuses @include */
};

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

/* "NAME:LINE" */
const char *document_place(struct arena *arena, const struct document *document, unsigned line);

/* The same in parts. */
struct stretch document_locate(const struct document *document, unsigned line);

/* Refuses text that is too large or in another encoding. tree_parse does this too. */
bool document_check_bytes(const struct document *document, struct error *err);
