#include "lib/policy/parse/syntax.h"

#include <json-c/json.h>
#include <string.h>

static void convert(struct parse *parse, json_object *value, struct node *node);

static void add_child(struct parse *parse, struct node *parent, const char *key, json_object *value)
{
    struct node child = {.line = parent->line};

    if (key)
        child.name = syntax_untag(parse, key, &child.line);
    convert(parse, value, &child);
    VEC_PUSH(parse->arena, &parent->children, child);
}

static void convert(struct parse *parse, json_object *value, struct node *node)
{
    json_object_iter member;

    switch (json_object_get_type(value)) {
    case json_type_null:
        node->kind = NODE_NULL;
        break;
    case json_type_boolean:
        node->kind = NODE_BOOL;
        node->number = json_object_get_boolean(value);
        break;
    case json_type_int:
        node->kind = NODE_INTEGER;
        node->number = json_object_get_int64(value);
        break;
    case json_type_double:
        /* JSON has one kind of number, and some tools write 3 as 3.0. */
        node->number = json_object_get_int64(value);
        node->kind =
            (double)node->number == json_object_get_double(value) ? NODE_INTEGER : NODE_FRACTION;
        break;
    case json_type_string:
        node->kind = NODE_STRING;
        node->text = syntax_untag(parse, json_object_get_string(value), &node->line);
        break;
    case json_type_array:
        node->kind = NODE_LIST;
        for (size_t i = 0; i < json_object_array_length(value); i++)
            add_child(parse, node, NULL, json_object_array_get_idx(value, i));
        break;
    case json_type_object:
        node->kind = NODE_GROUP;
        json_object_object_foreachC(value, member)
        {
            add_child(parse, node, member.key, member.val);
        }
        /* Only strings tell their line, so an entry of a list takes that of its first key. */
        if (!node->name && node->children.count)
            node->line = node->children.items[0].line;
        break;
    }
}

static bool fail_at(struct parse *parse, const char *text, size_t offset, const char *cause)
{
    parse->line = 1;
    for (size_t i = 0; i < offset && text[i]; i++)
        parse->line += text[i] == '\n';
    return error_set(parse->err, "not valid JSON: %s", cause);
}

bool syntax_read_json(struct parse *parse, const char *text, struct node *root)
{
    size_t length = strlen(text);
    size_t start = strspn(text, " \n");

    if (start == length)
        return true;
    if (text[start] != '{')
        return fail_at(parse, text, start,
                       "it must start with { (a libconfig file needs a name that ends in .conf)");
    /* json-c counts the innermost value as a level. */
    json_tokener *tokener = json_tokener_new_ex(DOCUMENT_MAX_DEPTH + 1);
    if (!tokener)
        return error_set(parse->err, "out of memory");
    json_object *value = json_tokener_parse_ex(tokener, text, (int)length + 1);
    enum json_tokener_error status = json_tokener_get_error(tokener);
    size_t end = json_tokener_get_parse_end(tokener);

    convert(parse, value, root);
    json_object_put(value);
    json_tokener_free(tokener);
    if (status != json_tokener_success)
        return fail_at(parse, text, end, json_tokener_error_desc(status));
    return end >= length || fail_at(parse, text, end, "more text follows the closing }");
}
