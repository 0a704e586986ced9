/* The steps of tree_parse. */
#pragma once

#include "lib/policy/parse/tree.h"

struct parse {
    struct arena *arena;
    const struct document *document;
    enum syntax syntax;
    unsigned line; /* after a failure, where it lies */
    struct error *err;
};

/*
 * Rewrites text so that json-c and libconfig read it whole, and refuses (with NULL) what they
 * would misread in silence. Comments and trailing commas go, and included
 * files come in. Lines keep the numbers that document_place takes.
 *
 * Each string gains a tag with its line and position. That gives exact lines, which neither
 * library keeps, and stops json-c from replacing a member with a later one of the same name.
 */
const char *syntax_prepare(struct parse *parse, const char *text);

/* Returns a copy of a string without its tag, and the line that the tag holds. */
const char *syntax_untag(struct parse *parse, const char *tagged, unsigned *line);

/* Both take prepared text. */
bool syntax_read_json(struct parse *parse, const char *text, struct node *root);
bool syntax_read_conf(struct parse *parse, const char *text, struct node *root);
