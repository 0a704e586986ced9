#include "lib/policy/import/copilot.h"

#include "lib/base/variables.h"
#include "lib/host/address_reserved.h"
#include "lib/host/host_pattern.h"
#include "lib/host/percent.h"
#include "lib/policy/schema/entry.h"

#include <string.h>

bool copilot_wrote(const struct node *root)
{
    const struct node *sandbox = node_member(root, "sandbox");

    return sandbox && (node_member(sandbox, "userPolicy") || node_member(sandbox, "allowBypass") ||
                       node_member(sandbox, "addCurrentWorkingDirectory"));
}

bool copilot_is_wrapper(const struct node *member)
{
    return member->kind == NODE_GROUP && !strcmp(member->name, "overridable");
}

static struct origin origin_of(struct reader *reader, const struct setting *setting)
{
    struct origin origin = setting->origin;

    origin.dialect = DIALECT_COPILOT;
    origin.source = arena_printf(reader->arena, "%s, as %s", origin.source,
                                 strrchr(setting->key->name, '.') + 1);
    return origin;
}

void copilot_bypass(struct reader *reader, const struct setting *setting)
{
    if (!setting->number)
        reader_add(reader, SANDBOX "allowUnsandboxedCommands",
                   (struct setting){.origin = origin_of(reader, setting)});
}

/* A managed list grants nothing. It only says what others may grant; see locks.c. */
static void grant(struct reader *reader, const struct setting *setting, const char *name)
{
    if (setting->origin.scope == SCOPE_MANAGED)
        return;
    if (setting->text[0] == '/' || setting->text[0] == '~')
        reader_add_text(reader, name, origin_of(reader, setting),
                        entry_literal(reader->arena, setting->text));
    else
        reader_remark(reader, (struct policy_remark){
                                  .origin = setting->origin,
                                  .key = key_label(setting->key),
                                  .value = arena_printf(reader->arena, "\"%s\"", setting->text),
                                  .text = "grants nothing: Copilot takes only absolute paths",
                                  .urgent = !reader->layer->shared});
}

void copilot_read_write(struct reader *reader, const struct setting *setting)
{
    grant(reader, setting, FILESYSTEM "allowWrite");
}

void copilot_read_only(struct reader *reader, const struct setting *setting)
{
    grant(reader, setting, KEY_SHOWN);
    reader_add_text(reader, KEY_READ_ONLY, setting->origin, setting->text);
}

void copilot_deny_path(struct reader *reader, const struct setting *setting)
{
    reader_add_text(reader, COPILOT_FILES "deniedPaths", setting->origin, setting->text);
}

void copilot_outbound(struct reader *reader, const struct setting *setting)
{
    if (!setting->number)
        reader_add_text(reader, NETWORK "deniedDomains", origin_of(reader, setting), "*");
}

void copilot_local_network(struct reader *reader, const struct setting *setting)
{
    struct origin origin = origin_of(reader, setting);

    if (setting->number) {
        reader_add_text(reader, NETWORK "allowedDomains", origin, "localhost");
        return;
    }
    reader_add_text(reader, NETWORK "deniedDomains", origin, "127.0.0.0/8");
    for (const char *const *range = address_private_ranges; *range; range++)
        reader_add_text(reader, NETWORK "deniedDomains", origin, *range);
}

void copilot_block(struct reader *reader, const struct setting *setting)
{
    struct origin origin = origin_of(reader, setting);
    struct host_pattern pattern;
    struct error err;

    reader_add_text(reader, NETWORK "deniedDomains", origin, setting->text);
    if (host_pattern_parse(&pattern, reader->arena, setting->text, &err) &&
        pattern.kind == PATTERN_NAME)
        reader_add_text(reader, NETWORK "deniedDomains", origin,
                        arena_printf(reader->arena, "*.%s", setting->text));
}

static const char *percent_encoded(struct arena *arena, const char *text)
{
    return percent_encode(arena, text, strlen(text), "");
}

static const char *password_of(struct reader *reader, const struct node *node, const char *text)
{
    size_t length = strlen(text);

    if (strncmp(text, "${", 2) != 0 || text[length - 1] != '}')
        return text;
    const char *name = arena_strndup(reader->arena, text + 2, length - 3);
    const char *value = variables_get(reader->environment, name);
    VEC_PUSH(reader->arena, &reader->layer->variables, name);
    if (!value)
        reader_remark(reader, (struct policy_remark){
                                  .origin = reader_origin(reader, node),
                                  .text = arena_printf(reader->arena,
                                                       "the proxy's password is empty: %.200s is "
                                                       "not set where this file is read",
                                                       name)});
    return value ? value : "";
}

bool copilot_read_proxy(struct reader *reader, const struct node *node, const struct key *key)
{
    const struct node *url = node_member(node, "url");
    const struct node *user = node_member(node, "username");
    const struct node *password = node_member(node, "password");
    const char *text;

    if (!reader_expect(reader, node, key, NODE_GROUP) ||
        (user && !reader_expect(reader, user, key, NODE_STRING)) ||
        (password && !reader_expect(reader, password, key, NODE_STRING)))
        return false;
    if (!url)
        return true;
    if (!reader_text(reader, url, &(struct key){.name = key->name, .form = FORM_PROXY}, &text))
        return false;
    if (user && *user->text) {
        const char *at = strrchr(text, '@');
        text = arena_printf(
            reader->arena, "%.*s://%s:%s@%s", (int)strcspn(text, ":"), text,
            percent_encoded(reader->arena, user->text),
            percent_encoded(reader->arena,
                            password ? password_of(reader, password, password->text) : ""),
            at ? at + 1 : text + strcspn(text, ":") + strlen("://"));
    }
    reader_add_text(reader, NETWORK "parentProxy.http", reader_origin(reader, url), text);
    reader_add_text(reader, NETWORK "parentProxy.https", reader_origin(reader, url), text);
    return true;
}

void copilot_finish(struct reader *reader)
{
    if (reader->layer->dialect != DIALECT_COPILOT)
        return;
    const struct setting *enabled = layer_find(reader->layer, SANDBOX "enabled");
    const struct setting *sign =
        enabled ? enabled : layer_find(reader->layer, SANDBOX "userPolicy");

    if (sign && sign->number)
        reader_add(reader, KEY_READS_NEED_GRANT,
                   (struct setting){.origin = sign->origin, .number = true});
}
