/* A policy file as text, with the files that it includes. */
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

/* "NAME:LINE" */
const char *document_place(struct arena *arena, const struct document *document, unsigned line);

/* The same in parts. */
struct stretch document_locate(const struct document *document, unsigned line);

/* Refuses text that is too large or in another encoding. tree_parse does this too. */
bool document_check_bytes(const struct document *document, struct error *err);
