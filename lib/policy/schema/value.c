/* Turns one node of a tree into settings, by its key's shape. */
#include "lib/policy/schema/amount.h"
#include "lib/policy/schema/entry.h"
#include "lib/policy/schema/reader.h"
#include "lib/policy/schema/records.h"

static void add(struct reader *reader, struct setting setting)
{
    VEC_PUSH(reader->arena, &reader->layer->settings, setting);
    if (setting.key->translate)
        setting.key->translate(reader, &setting);
}

/* Claude Code's runtime also takes { path, literal }. */
static bool read_entry(struct reader *reader, const struct node *node, const struct key *key)
{
    const struct node *path = key->form == FORM_PATH ? node_member(node, "path") : NULL;
    const struct node *literal = path ? node_member(node, "literal") : NULL;
    struct setting setting = {.key = key, .origin = reader_origin(reader, node)};

    if (!reader_text(reader, path ? path : node, key, &setting.text) ||
        (literal && !reader_expect(reader, literal, key, NODE_BOOL)))
        return false;
    if (literal && literal->number)
        setting.text = entry_literal(reader->arena, setting.text);
    add(reader, setting);
    return true;
}

static bool read_record(struct reader *reader, const struct node *node, const struct key *key)
{
    struct setting setting = {.key = key,
                              .origin = reader_origin(reader, node),
                              .record = record_read(reader, node, key, key->record)};

    if (setting.record)
        add(reader, setting);
    return setting.record != NULL;
}

static bool read_list(struct reader *reader, const struct node *node, const struct key *key)
{
    if (!reader_expect(reader, node, key, NODE_LIST) ||
        (key->record && !records_check_count(reader, node, key)))
        return false;
    VEC_EACH (entry, &node->children)
        if (entry->kind != NODE_NULL &&
            !(key->record ? read_record : read_entry)(reader, entry, key))
            return false;
    return true;
}

static bool read_number(struct reader *reader, const struct node *node, const struct key *key,
                        long *number)
{
    if (amount_has_unit(key)) {
        const char *fault = amount_read(number, reader->arena, key, node);
        return !fault || reader_fail(reader, node, key, fault);
    }
    if (!reader_expect(reader, node, key, NODE_INTEGER))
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

bool reader_value(struct reader *reader, const struct node *node, const struct key *key)
{
    struct setting setting = {.key = key,
                              .origin = reader_origin(reader, node),
                              .heading = key->read || key_is_list(key),
                              .number = node->number};

    if (setting.heading) {
        VEC_PUSH(reader->arena, &reader->layer->settings, setting);
        return (key->read ? key->read : read_list)(reader, node, key);
    }
    if (key->shape == SHAPE_ANY)
        setting.number = says_something(node);
    if ((key->shape == SHAPE_SWITCH && !reader_expect(reader, node, key, NODE_BOOL)) ||
        (key->shape == SHAPE_NUMBER && !read_number(reader, node, key, &setting.number)) ||
        (key->shape == SHAPE_TEXT && !reader_text(reader, node, key, &setting.text)))
        return false;
    add(reader, setting);
    return true;
}
