#include "lib/policy/parse/tree.h"

#include "lib/policy/parse/syntax.h"

#include <string.h>

bool tree_parse(struct node *root, struct arena *arena, const struct document *document,
                struct error *err)
{
    struct parse parse = {
        .arena = arena, .document = document, .syntax = document->syntax, .line = 1, .err = err};

    *root = (struct node){.line = 1};
    if (!document_check_bytes(document, err))
        return false;
    const char *text = syntax_prepare(&parse, document->text);
    if (!text || !(document->syntax == SYNTAX_JSON ? syntax_read_json(&parse, text, root)
                                                   : syntax_read_conf(&parse, text, root)))
        return error_set(err, "%s: %s", document_place(arena, document, parse.line), err->text);
    return true;
}

const struct node *node_member(const struct node *group, const char *name)
{
    if (group->kind != NODE_GROUP)
        return NULL;
    VEC_EACH (member, &group->children)
        if (member->kind != NODE_NULL && !strcmp(member->name, name))
            return member;
    return NULL;
}
