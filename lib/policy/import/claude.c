#include "lib/policy/import/claude.h"

#include "lib/base/variables.h"
#include "lib/policy/schema/entry.h"
#include "lib/policy/schema/records.h"

#include <string.h>

/* As with curl, a name in lower case wins. */
static const struct {
    const char *key;
    const char *lower, *upper;
} proxy_variables[] = {
    {NETWORK "parentProxy.http", "http_proxy", "HTTP_PROXY"},
    {NETWORK "parentProxy.https", "https_proxy", "HTTPS_PROXY"},
    {NETWORK "parentProxy.noProxy", "no_proxy", "NO_PROXY"},
};

void claude_finish(struct reader *reader)
{
    const struct setting *depth = layer_find(reader->layer, SANDBOX "mandatoryDenySearchDepth");

    /* It counts the files in the workspace itself as the first level. */
    if (depth && !layer_find(reader->layer, FILESYSTEM "protectDepth"))
        reader_add(reader, FILESYSTEM "protectDepth",
                   (struct setting){.origin = depth->origin, .number = depth->number - 1});
}

void claude_deny_address(struct reader *reader, const struct setting *setting)
{
    reader_add_text(reader, NETWORK "deniedDomains", setting->origin, setting->text);
}

bool claude_read_reasons(struct reader *reader, const struct node *node, const struct key *key)
{
    if (!reader_expect(reader, node, key, NODE_GROUP) || !records_check_count(reader, node, key))
        return false;
    VEC_EACH (member, &node->children) {
        if (member->kind == NODE_NULL)
            continue;
        struct node host = {.kind = NODE_STRING, .line = member->line, .text = member->name};
        struct policy_reason *reason = arena_alloc(reader->arena, sizeof(*reason));
        struct key host_key = {.name = key->name, .form = FORM_HOST};
        reason->origin = reader_origin(reader, member);
        if (!reader_text(reader, &host, &host_key, &reason->host) ||
            !reader_text(reader, member, key, &reason->text))
            return false;
        reader_add(reader, key->name, (struct setting){.origin = reason->origin, .record = reason});
    }
    return true;
}

bool claude_read_silences(struct reader *reader, const struct node *node, const struct key *key)
{
    struct key text_key = {.name = key->name};

    if (!reader_expect(reader, node, key, NODE_GROUP) || !records_check_count(reader, node, key))
        return false;
    VEC_EACH (member, &node->children) {
        if (member->kind == NODE_NULL)
            continue;
        struct policy_silence *silence = arena_alloc(reader->arena, sizeof(*silence));
        *silence = (struct policy_silence){reader_origin(reader, member), member->name, {0}};
        if (!records_read_strings(reader, member, &text_key, &silence->notes))
            return false;
        reader_add(reader, key->name,
                   (struct setting){.origin = silence->origin, .record = silence});
    }
    return true;
}

static bool is_on(const char *value)
{
    return value && strcmp(value, "0") != 0 && strcasecmp(value, "false") != 0 &&
           strcasecmp(value, "no") != 0 && strcasecmp(value, "off") != 0;
}

static const char *look_up(struct reader *reader, const string_list *variables, const char *name)
{
    VEC_PUSH(reader->arena, &reader->layer->variables, name);
    return variables_get(variables, name);
}

void claude_add_variables(struct reader *reader, const string_list *variables, struct origin origin)
{
    struct error err;

    if (is_on(look_up(reader, variables, SCRUB_VARIABLE)))
        reader_add(reader, KEY_SCRUB_ALL, (struct setting){.origin = origin, .number = true});
    for (size_t i = 0; i < COUNT_OF(proxy_variables); i++) {
        const char *name = proxy_variables[i].lower;
        if (!look_up(reader, variables, name))
            name = proxy_variables[i].upper;
        const char *value = look_up(reader, variables, name);
        if (!value || layer_find(reader->layer, proxy_variables[i].key))
            continue;
        value = entry_check(reader->arena, key_find(proxy_variables[i].key), value, &err);
        if (value)
            reader_add_text(reader, proxy_variables[i].key, origin, value);
        else
            reader_remark(reader,
                          (struct policy_remark){
                              .origin = origin,
                              .key = name,
                              .text = arena_printf(reader->arena, "is ignored: %s", err.text),
                              .urgent = !scope_is_project(origin.scope)});
    }
}

/* The block is the harness's, so what we have no use for is not checked. */
bool claude_read_env(struct reader *reader, const struct node *node, const struct key *key)
{
    string_list variables = {0};

    if (!reader_expect(reader, node, key, NODE_GROUP))
        return false;
    VEC_EACH (member, &node->children) {
        if (member->kind == NODE_STRING)
            VEC_PUSH(reader->arena, &variables,
                     arena_printf(reader->arena, "%s=%s", member->name, member->text));
        else if (member->kind == NODE_BOOL || member->kind == NODE_INTEGER)
            VEC_PUSH(reader->arena, &variables,
                     arena_printf(reader->arena, "%s=%ld", member->name, member->number));
    }
    claude_add_variables(reader, &variables, reader_origin(reader, node));
    return true;
}
