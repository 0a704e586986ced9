#include "lib/policy/schema/records.h"

#include "lib/policy/schema/amount.h"
#include "lib/policy/schema/entry.h"
#include "lib/policy/schema/spelling.h"

#include <string.h>

bool records_read_strings(struct reader *reader, const struct node *node, const struct key *field,
                          string_list *list)
{
    const char *text;

    if (!reader_expect(reader, node, field, NODE_LIST))
        return false;
    VEC_EACH (entry, &node->children) {
        if (entry->kind == NODE_NULL)
            continue;
        if (!reader_text(reader, entry, field, &text))
            return false;
        VEC_PUSH(reader->arena, list, text);
    }
    return list->count || !field->filled ||
           reader_fail(reader, node, field, "is empty; name at least one, or leave it out");
}

static bool read_field(struct reader *reader, const struct node *node, const struct key *field,
                       char *record)
{
    void *place = record + field->field;
    const char *text;

    if (field->presence)
        *(bool *)(record + field->presence) = true;
    switch (field->shape) {
    case SHAPE_SWITCH:
        *(bool *)place = node->number;
        return reader_expect(reader, node, field, NODE_BOOL);
    case SHAPE_TEXT:
        return reader_text(reader, node, field, place);
    case SHAPE_NUMBER:
        text = amount_read(place, reader->arena, field, node);
        return !text || reader_fail(reader, node, field, text);
    case SHAPE_ENUM:
        if (!reader_text(reader, node, field, &text))
            return false;
        for (unsigned *index = place;
             strcmp(entry_choice(reader->arena, field, *index), text) != 0;)
            ++*index;
        return true;
    case SHAPE_LIST:
        return records_read_strings(reader, node, field, place);
    default:
        return true;
    }
}

/* A field that is lost would leave a secret or a host with fewer limits than its author meant. */
static bool meet_unknown(struct reader *reader, const struct node *node, const struct key *key,
                         const struct record_type *type)
{
    for (const struct key *field = type->fields; field->name; field++)
        if (!field->label && spelling_distance(node->name, field->name) >= 0)
            return reader_fail(reader, node, key,
                               arena_printf(reader->arena, "unknown key %s; did you mean %s?",
                                            node->name, field->name));
    if (reader->layer->exact)
        return reader_fail(reader, node, key,
                           arena_printf(reader->arena, "unknown key %.200s", node->name));
    reader_remark(reader, (struct policy_remark){
                              .origin = reader_origin(reader, node),
                              .text = arena_printf(
                                  reader->arena, "unknown key %.200s in an entry of %s is ignored",
                                  node->name, key->name),
                              .urgent = !reader->layer->shared});
    return true;
}

static bool read_member(struct reader *reader, const struct node *group, const struct node *node,
                        const struct key *key, const struct record_type *type, char *record)
{
    for (const struct key *field = type->fields; field->name; field++) {
        if (field->label || strcmp(field->name, node->name) != 0)
            continue;
        if (node_member(group, field->name) != node)
            return reader_fail(
                reader, node, key,
                arena_printf(reader->arena, "an entry has its %s twice", node->name));
        struct key named = *field;
        named.name = arena_printf(reader->arena, "%s: %s", key->name, field->name);
        return read_field(reader, node, &named, record);
    }
    return meet_unknown(reader, node, key, type);
}

void *record_read(struct reader *reader, const struct node *node, const struct key *key,
                  const struct record_type *type)
{
    struct origin *record = arena_alloc(reader->arena, type->size);
    bool good = reader_expect(reader, node, key, NODE_GROUP);

    *record = reader_origin(reader, node);
    VEC_EACH (member, &node->children)
        good = good && (member->kind == NODE_NULL ||
                        read_member(reader, node, member, key, type, (char *)record));
    for (const struct key *field = type->fields; good && field->name; field++)
        if (field->required && !node_member(node, field->name))
            good = reader_fail(reader, node, key,
                               arena_printf(reader->arena, "each entry needs a %s", field->name));
    if (good && type->check && !type->check(record, reader->err))
        good = reader_fail(reader, node, key, reader->err->text);
    return good ? record : NULL;
}

bool records_check_count(struct reader *reader, const struct node *list, const struct key *key)
{
    return list->children.count <= RECORDS_LIMIT ||
           reader_fail(reader, list, key,
                       arena_printf(reader->arena, "more than %d entries", RECORDS_LIMIT));
}
