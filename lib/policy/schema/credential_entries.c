/* Reads credentials.files and credentials.envVars, in Claude Code's form and in Copilot's. */
#include "lib/policy/describe.h"
#include "lib/policy/schema/records.h"

#include <string.h>

static const struct key *masks_of(const struct key *key)
{
    return key_find(key->form == FORM_PATH ? KEY_MASKED_FILES : KEY_MASKED_VARIABLES);
}

static bool add_mask(struct reader *reader, const struct node *node, const struct key *key,
                     const struct policy_mask *mask)
{
    struct setting setting = {.key = masks_of(key), .origin = mask->origin, .record = mask};

    VEC_EACH (earlier, &reader->layer->settings) {
        if (earlier->key != setting.key ||
            strcmp(((const struct policy_mask *)earlier->record)->target, mask->target) != 0)
            continue;
        return !strcmp(describe_value(reader->arena, earlier),
                       describe_value(reader->arena, &setting)) ||
               reader_fail(reader, node, key,
                           arena_printf(reader->arena, "%s is masked in two ways; join the entries",
                                        mask->target));
    }
    VEC_PUSH(reader->arena, &reader->layer->settings, setting);
    return true;
}

/* The fields of a mask mean nothing on a denial, so they are not looked at. */
static bool read_denial(struct reader *reader, const struct node *entry, const struct key *key)
{
    const struct record_type *type = masks_of(key)->record;
    struct node bare = {.kind = NODE_GROUP, .line = entry->line};

    VEC_EACH (member, &entry->children)
        if (!strcmp(member->name, type->fields[0].name) || !strcmp(member->name, "mode"))
            VEC_PUSH(reader->arena, &bare.children, *member);
    const struct policy_mask *denial = record_read(reader, &bare, key, type);
    if (denial)
        reader_add_text(reader, key->name, denial->origin, denial->target);
    return denial != NULL;
}

static bool read_entry(struct reader *reader, const struct node *entry, const struct key *key)
{
    const struct node *mode = node_member(entry, "mode");
    const char *word = mode && mode->kind == NODE_STRING ? mode->text : "";

    if (!reader_expect(reader, entry, key, NODE_GROUP))
        return false;
    if (!strcmp(word, "deny"))
        return read_denial(reader, entry, key);
    if (strcmp(word, "mask") != 0)
        return reader_fail(reader, mode ? mode : entry, key,
                           "each entry needs a mode, \"deny\" or \"mask\"");
    const struct policy_mask *mask = record_read(reader, entry, key, masks_of(key)->record);
    return mask && add_mask(reader, entry, key, mask);
}

/* Copilot's NAME: { injectHosts }. */
static bool read_named(struct reader *reader, const struct node *member, const struct key *key)
{
    struct node entry = {.kind = NODE_GROUP, .line = member->line};

    if (!reader_expect(reader, member, key, NODE_GROUP))
        return false;
    VEC_PUSH(reader->arena, &entry.children,
             (struct node){
                 .kind = NODE_STRING, .name = "name", .line = member->line, .text = member->name});
    VEC_EACH (field, &member->children)
        VEC_PUSH(reader->arena, &entry.children, *field);
    if (node_member(member, "mode"))
        return read_entry(reader, &entry, key);
    struct policy_mask *mask = record_read(reader, &entry, key, &record_variable_mask);
    if (!mask)
        return false;
    if (!mask->inject_hosts.count)
        return reader_fail(reader, member, key,
                           arena_printf(reader->arena, "%s needs injectHosts", mask->target));
    mask->headers_only = true;
    return add_mask(reader, member, key, mask);
}

bool records_read_credentials(struct reader *reader, const struct node *node, const struct key *key)
{
    bool named = node->kind == NODE_GROUP && key->form == FORM_VARIABLE;

    if ((!named && !reader_expect(reader, node, key, NODE_LIST)) ||
        !records_check_count(reader, node, key))
        return false;
    VEC_EACH (entry, &node->children)
        if (entry->kind != NODE_NULL && !(named ? read_named : read_entry)(reader, entry, key))
            return false;
    return true;
}
