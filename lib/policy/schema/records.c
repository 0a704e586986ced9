#include "lib/policy/schema/records.h"

#include "lib/policy/schema/entry.h"
#include "lib/policy/schema/spelling.h"

#include <string.h>

#define FIELD(key, kind, type, member) \
    .name = (key), .shape = (kind), .stored = true, .field = offsetof(struct type, member)
#define MASK(key, kind, member) FIELD(key, kind, policy_mask, member)
#define VARIABLE(key, member) FIELD(key, SHAPE_TEXT, policy_aws_pair, member), .form = FORM_VARIABLE

#define MASK_FIELDS                                                                                \
    {.name = "mode", .shape = SHAPE_ANY, .text = "mask"}, {MASK("extract", SHAPE_TEXT, extract)},  \
        {MASK("decode", SHAPE_TEXT, decode), .form = FORM_CHOICE, .choices = "\"jwt\""},           \
        {MASK("maskClaims", SHAPE_LIST, claims), .filled = true},                                  \
        {MASK("maskDuplicates", SHAPE_SWITCH, duplicates)},                                        \
        {MASK("onExtractNoMatch", SHAPE_ENUM, on_no_match), .form = FORM_CHOICE, .most = 2,        \
         .choices = "\"deny\", \"warn\" or \"error\""},                                            \
        {MASK("injectHosts", SHAPE_LIST, inject_hosts), .form = FORM_INJECT_HOST, .filled = true}, \
        {MASK("headers", SHAPE_LIST, headers), .form = FORM_HEADER, .filled = true},               \
        {MASK("body", SHAPE_SWITCH, body)}, {MASK("exclusive", SHAPE_SWITCH, exclusive)},          \
    {                                                                                              \
        MASK("(headers only)", SHAPE_SWITCH, headers_only), .label = "headersOnly"                 \
    }

static bool check_file_mask(const void *record, struct error *err)
{
    const struct policy_mask *mask = record;

    if (mask->extract && !strchr(mask->extract, '('))
        return error_set(err, "extract needs a group in ( ) around the secret");
    if (mask->exclusive && !mask->inject_hosts.count)
        return error_set(err, "exclusive needs injectHosts");
    return !mask->claims.count || mask->decode ||
           error_set(err, "maskClaims needs decode = \"jwt\"");
}

static bool check_variable_mask(const void *record, struct error *err)
{
    const struct policy_mask *mask = record;

    if (mask->extract && mask->decode)
        return error_set(err, "a variable takes extract or decode, not both");
    return check_file_mask(record, err);
}

static const struct key file_mask_fields[] = {
    {MASK("path", SHAPE_TEXT, target), .form = FORM_PATH, .required = true}, MASK_FIELDS, {0}};
static const struct key variable_mask_fields[] = {
    {MASK("name", SHAPE_TEXT, target), .form = FORM_VARIABLE, .required = true}, MASK_FIELDS, {0}};
static const struct key aws_pair_fields[] = {
    {VARIABLE("accessKeyIdVar", access_key_id), .required = true},
    {VARIABLE("secretAccessKeyVar", secret_access_key), .required = true},
    {VARIABLE("sessionTokenVar", session_token)},
    {0},
};
static const struct key requests_fields[] = {
    {FIELD("host", SHAPE_TEXT, policy_requests, host), .form = FORM_HOST, .required = true},
    {FIELD("allow", SHAPE_LIST, policy_requests, allow), .form = FORM_REQUEST,
     .presence = offsetof(struct policy_requests, has_allow)},
    {FIELD("deny", SHAPE_LIST, policy_requests, deny), .form = FORM_REQUEST},
    {FIELD("(unless)", SHAPE_LIST, policy_requests, unless), .label = "unless"},
    {FIELD("(body writes)", SHAPE_SWITCH, policy_requests, body_writes), .label = "bodyWrites"},
    {FIELD("(exclusive to)", SHAPE_TEXT, policy_requests, exclusive_to), .label = "exclusiveTo"},
    {FIELD("(key headers)", SHAPE_LIST, policy_requests, key_headers), .form = FORM_HEADER,
     .label = "keyHeaders"},
    {0},
};
static const struct key reason_fields[] = {
    {FIELD("host", SHAPE_TEXT, policy_reason, host), .form = FORM_HOST, .required = true},
    {FIELD("reason", SHAPE_TEXT, policy_reason, text), .required = true},
    {0},
};
static const struct key silence_fields[] = {
    {FIELD("command", SHAPE_TEXT, policy_silence, command), .required = true},
    {FIELD("notes", SHAPE_LIST, policy_silence, notes), .required = true},
    {0},
};

const struct record_type record_file_mask = {sizeof(struct policy_mask), file_mask_fields,
                                             check_file_mask};
const struct record_type record_variable_mask = {sizeof(struct policy_mask), variable_mask_fields,
                                                 check_variable_mask};
const struct record_type record_aws_pair = {sizeof(struct policy_aws_pair), aws_pair_fields, NULL};
const struct record_type record_requests = {sizeof(struct policy_requests), requests_fields, NULL};
const struct record_type record_reason = {sizeof(struct policy_reason), reason_fields, NULL};
const struct record_type record_silence = {sizeof(struct policy_silence), silence_fields, NULL};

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
