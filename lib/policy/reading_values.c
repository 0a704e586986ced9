/* Turns one node of a tree into settings, by its key's shape. */
#include "lib/policy/accounts.h"
#include "lib/policy/import/claude.h"
#include "lib/policy/import/copilot.h"
#include "lib/policy/import/srt.h"
#include "lib/policy/schema/amount.h"
#include "lib/policy/schema/entry.h"
#include "lib/policy/schema/reader.h"
#include "lib/policy/schema/records.h"

typedef bool value_reader(struct reader *reader, const struct node *node, const struct key *key);
typedef void translation(struct reader *reader, const struct setting *setting);

static translation *const translations[] = {
    [AS_CLAUDE_ALLOW] = claude_allow,
    [AS_CLAUDE_DENY] = claude_deny,
    [AS_CLAUDE_ASK] = claude_ask,
    [AS_CLAUDE_DENY_ADDRESS] = claude_deny_address,
    [AS_COPILOT_BYPASS] = copilot_bypass,
    [AS_COPILOT_READ_WRITE] = copilot_read_write,
    [AS_COPILOT_READ_ONLY] = copilot_read_only,
    [AS_COPILOT_DENY_PATH] = copilot_deny_path,
    [AS_COPILOT_OUTBOUND] = copilot_outbound,
    [AS_COPILOT_LOCAL_NETWORK] = copilot_local_network,
    [AS_COPILOT_BLOCK] = copilot_block,
};

static void add(struct reader *reader, struct setting setting)
{
    VEC_PUSH(reader->arena, &reader->layer->settings, setting);
    if (setting.key->translate)
        translations[setting.key->translate](reader, &setting);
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

/* An empty list allows no push, so it must leave an entry behind: one that matches nothing. */
static bool read_pushes(struct reader *reader, const struct node *node, const struct key *key)
{
    size_t before = reader->layer->settings.count;

    if (!read_list(reader, node, key))
        return false;
    if (reader->layer->settings.count == before)
        add(reader, (struct setting){.key = key,
                                     .origin = reader_origin(reader, node),
                                     .record = arena_alloc(reader->arena, key->record->size)});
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

static value_reader *const readers[] = {
    [READ_BY_SHAPE] = read_list,
    [READ_ACCOUNTS] = accounts_read,
    [READ_CREDENTIALS] = records_read_credentials,
    [READ_GIT_PUSH] = read_pushes,
    [READ_CLAUDE_REASONS] = claude_read_reasons,
    [READ_CLAUDE_SILENCES] = claude_read_silences,
    [READ_CLAUDE_ENV] = claude_read_env,
    [READ_COPILOT_PROXY] = copilot_read_proxy,
    [READ_SRT_GRANTS] = srt_read_grants,
    [READ_SRT_DENIALS] = srt_read_denials,
};

bool reader_value(struct reader *reader, const struct node *node, const struct key *key)
{
    struct setting setting = {.key = key,
                              .origin = reader_origin(reader, node),
                              .heading = key->read || key_is_list(key),
                              .number = node->number};

    if (setting.heading) {
        VEC_PUSH(reader->arena, &reader->layer->settings, setting);
        return readers[key->read](reader, node, key);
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
