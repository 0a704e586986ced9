#include "lib/policy/schema/reader.h"

#include "lib/policy/schema/entry.h"

struct origin reader_origin(const struct reader *reader, const struct node *node)
{
    const struct layer *layer = reader->layer;

    return (struct origin){.scope = layer->scope,
                           .source = document_place(reader->arena, reader->document, node->line),
                           .folder = layer->folder,
                           .dialect = layer->dialect};
}

void reader_add(struct reader *reader, const char *name, struct setting setting)
{
    setting.key = key_find(name);
    VEC_PUSH(reader->arena, &reader->layer->settings, setting);
}

void reader_add_text(struct reader *reader, const char *name, struct origin origin,
                     const char *text)
{
    reader_add(reader, name, (struct setting){.origin = origin, .text = text});
}

void reader_remark(struct reader *reader, struct policy_remark remark)
{
    VEC_PUSH(reader->arena, &reader->layer->remarks, remark);
}

bool reader_fail(struct reader *reader, const struct node *node, const struct key *key,
                 const char *cause)
{
    return error_set(reader->err, "%s: %s: %s", reader_origin(reader, node).source, key->name,
                     cause);
}

bool reader_expect(struct reader *reader, const struct node *node, const struct key *key,
                   enum node_kind kind)
{
    static const char *const names[] = {
        [NODE_NULL] = "null",
        [NODE_BOOL] = "true or false",
        [NODE_INTEGER] = "a whole number",
        [NODE_FRACTION] = "a decimal number",
        [NODE_STRING] = "a string",
        [NODE_LIST] = "a list",
        [NODE_GROUP] = "a group in { }",
    };

    return node->kind == kind || reader_fail(reader, node, key,
                                             arena_printf(reader->arena, "expected %s, found %s",
                                                          names[kind], names[node->kind]));
}

bool reader_text(struct reader *reader, const struct node *node, const struct key *key,
                 const char **text)
{
    bool is_port = key->form == FORM_PORT && node->kind != NODE_STRING;

    if (!reader_expect(reader, node, key, is_port ? NODE_INTEGER : NODE_STRING))
        return false;
    *text = entry_check(reader->arena, key,
                        is_port ? arena_printf(reader->arena, "%ld", node->number) : node->text,
                        reader->err);
    return *text || reader_fail(reader, node, key, reader->err->text);
}
