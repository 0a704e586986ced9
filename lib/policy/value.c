#include "lib/policy/value.h"

#include "lib/policy/entry.h"

#include <string.h>

/* Fields of a credential entry that only matter to masking. */
static const char *const mask_fields[] = {
    "injectHosts",      "extract",        "decode",  "maskClaims",
    "onExtractNoMatch", "maskDuplicates", "headers", "body",
};

static struct origin origin_of(struct reader *reader, const struct node *node)
{
    return (struct origin){reader->layer->scope,
                           document_place(reader->arena, reader->document, node->line)};
}

void reader_note(struct reader *reader, const struct node *node, const char *text)
{
    VEC_PUSH(reader->arena, &reader->layer->notices,
             arena_printf(reader->arena, "%s: %s", origin_of(reader, node).source, text));
}

bool reader_fail(struct reader *reader, const struct node *node, const struct key *key,
                 const char *cause)
{
    return error_set(reader->err, "%s: %s: %s", origin_of(reader, node).source, key->name, cause);
}

static bool expect(struct reader *reader, const struct node *node, const struct key *key,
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

static bool read_text(struct reader *reader, const struct node *node, const struct key *key,
                      const char **text)
{
    if (!expect(reader, node, key, NODE_STRING))
        return false;
    *text = entry_check(reader->arena, key, node->text, reader->err);
    return *text || reader_fail(reader, node, key, reader->err->text);
}

static bool add_entry(struct reader *reader, const struct node *node, struct setting *setting)
{
    struct policy_text entry = {.origin = origin_of(reader, node)};

    if (!read_text(reader, node, setting->key, &entry.text))
        return false;
    if (setting->key->type != TYPE_PERMISSIONS || entry_feeds_sandbox(setting->key, entry.text))
        VEC_PUSH(reader->arena, &setting->list, entry);
    return true;
}

static bool is_mask_field(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(mask_fields); i++) {
        if (!strcmp(name, mask_fields[i]))
            return true;
    }
    return false;
}

static bool add_credential(struct reader *reader, const struct node *entry, struct setting *setting)
{
    struct arena *arena = reader->arena;
    const struct key *key = setting->key;
    const char *identity = key->type == TYPE_FILE_ENTRIES ? "path" : "name";
    const struct node *target = NULL;
    const struct node *mode = NULL;

    if (!expect(reader, entry, key, NODE_GROUP))
        return false;
    for (size_t i = 0; i < entry->children.count; i++) {
        const struct node *field = &entry->children.items[i];
        if (field->kind == NODE_NULL || is_mask_field(field->name))
            continue;
        const struct node **slot = !strcmp(field->name, identity) ? &target
                                   : !strcmp(field->name, "mode") ? &mode
                                                                  : NULL;
        if (!slot)
            reader_note(reader, field,
                        arena_printf(arena, "unknown key %s in an entry of %s is ignored",
                                     field->name, key->name));
        else if (*slot)
            return reader_fail(reader, field, key,
                               arena_printf(arena, "an entry has its %s twice", field->name));
        else
            *slot = field;
    }
    if (!target)
        return reader_fail(reader, mode ? mode : entry, key,
                           arena_printf(arena, "each entry needs a %s", identity));
    if (!mode || mode->kind != NODE_STRING ||
        (strcmp(mode->text, "deny") != 0 && strcmp(mode->text, "mask") != 0))
        return reader_fail(reader, mode ? mode : target, key,
                           "each entry needs a mode, \"deny\" or \"mask\"");
    if (!add_entry(reader, target, setting))
        return false;
    if (!strcmp(mode->text, "mask"))
        reader_note(
            reader, mode,
            arena_printf(arena, "this version cannot mask, so %s is denied instead", target->text));
    return true;
}

static bool read_list(struct reader *reader, const struct node *node, struct setting *setting)
{
    enum key_type type = setting->key->type;
    bool credentials = type == TYPE_FILE_ENTRIES || type == TYPE_VARIABLE_ENTRIES;

    if (!expect(reader, node, setting->key, NODE_LIST))
        return false;
    for (size_t i = 0; i < node->children.count; i++) {
        const struct node *entry = &node->children.items[i];
        if (entry->kind != NODE_NULL &&
            !(credentials ? add_credential : add_entry)(reader, entry, setting))
            return false;
    }
    return true;
}

static bool read_number(struct reader *reader, const struct node *node, const struct key *key)
{
    if (!expect(reader, node, key, NODE_INTEGER))
        return false;
    if (node->number < key->least || node->number > key->most)
        return reader_fail(
            reader, node, key,
            arena_printf(reader->arena, "must be from %ld to %ld", key->least, key->most));
    return true;
}

static bool says_something(const struct node *node)
{
    if (node->kind == NODE_LIST || node->kind == NODE_GROUP)
        return node->children.count > 0;
    return node->kind != NODE_BOOL || node->number;
}

bool value_read(struct reader *reader, const struct node *node, struct setting *setting)
{
    const struct key *key = setting->key;

    setting->origin = origin_of(reader, node);
    setting->number = node->number;
    switch (key->type) {
    case TYPE_GROUP:
        return expect(reader, node, key, NODE_GROUP);
    case TYPE_SWITCH:
        return expect(reader, node, key, NODE_BOOL);
    case TYPE_NUMBER:
        return read_number(reader, node, key);
    case TYPE_CHOICE:
    case TYPE_PROGRAM:
        return read_text(reader, node, key, &setting->text);
    case TYPE_OBJECT:
        setting->number = true;
        return expect(reader, node, key, NODE_GROUP);
    case TYPE_ANY:
        setting->number = says_something(node);
        return true;
    default:
        return read_list(reader, node, setting);
    }
}
