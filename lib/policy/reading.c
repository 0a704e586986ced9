/* Walks a file's tree, group by group, and turns it into a layer. */
#include "lib/policy/import/claude.h"
#include "lib/policy/import/copilot.h"
#include "lib/policy/import/srt.h"
#include "lib/policy/schema/reader.h"
#include "lib/policy/schema/spelling.h"

#include <string.h>

enum {
    GUESS_LIMIT = 50 /* unknown keys in one file for which the right one is looked for */
};

/*
 * In sbxsh's own managed files it is an error, since a misspelt denial denies nothing. In JSON,
 * which a harness shares, only what seems meant for the sandbox is reported.
 */
static bool meet_unknown(struct reader *reader, const struct node *node, const char *name)
{
    bool ours = reader->document->syntax == SYNTAX_CONF || !strncmp(name, SANDBOX, strlen(SANDBOX));
    const struct key *meant =
        reader->layer->remarks.count < GUESS_LIMIT ? spelling_key(reader->arena, name, ours) : NULL;
    bool may_restrict = meant && meant->widening == WIDENS_NEVER && meant->support != KEY_NO_EFFECT;
    const char *guess = meant ? arena_printf(reader->arena, "; did you mean %s?", meant->name) : "";

    if (reader->layer->exact)
        return error_set(reader->err, "%s: unknown key %.200s%s",
                         reader_origin(reader, node).source, name, guess);
    if (ours || meant)
        reader_remark(
            reader,
            (struct policy_remark){
                .origin = reader_origin(reader, node),
                .text = arena_printf(reader->arena, "unknown key %.200s is ignored%s", name, guess),
                .urgent = !reader->layer->shared || may_restrict});
    return true;
}

static bool read_group(struct reader *reader, const struct node *group, const struct key *key)
{
    const char *prefix = arena_printf(reader->arena, "%s.", key->name);

    if (!reader_expect(reader, group, key, NODE_GROUP))
        return false;
    VEC_PUSH(reader->arena, &reader->layer->settings,
             (struct setting){.key = key,
                              .origin = reader_origin(reader, group),
                              .heading = !key->stored,
                              .number = true});
    VEC_EACH (node, &group->children) {
        if (copilot_is_wrapper(node)) {
            if (!read_group(reader, node, key))
                return false;
        } else if (!reader_member(reader, node, prefix)) {
            return false;
        }
    }
    return true;
}

bool reader_member(struct reader *reader, const struct node *node, const char *prefix)
{
    if (node->kind == NODE_NULL)
        return true;
    const char *name = arena_printf(reader->arena, "%s%s", prefix, node->name);
    const struct key *key = key_find(name);
    if (!key || key->label)
        return meet_unknown(reader, node, name);
    VEC_EACH (seen, &reader->seen)
        if (*seen == key)
            return reader_fail(reader, node, key, "is written twice; join the two");
    VEC_PUSH(reader->arena, &reader->seen, key);
    return (key->shape == SHAPE_GROUP ? read_group : reader_value)(reader, node, key);
}

bool reader_finish(struct reader *reader)
{
    const struct setting *certificate =
        layer_find(reader->layer, NETWORK "tlsTerminate.caCertPath");
    const struct setting *key = layer_find(reader->layer, NETWORK "tlsTerminate.caKeyPath");
    const struct setting *parent = layer_find(reader->layer, NETWORK "parentProxy");

    if (!certificate != !key)
        return error_set(reader->err,
                         "%s: " NETWORK "tlsTerminate: give both caCertPath and caKeyPath, or "
                         "neither for a CA that lasts one session",
                         (key ? key : certificate)->origin.source);
    VEC_EACH (seen, &reader->seen)
        if (parent && !strcmp((*seen)->name, COPILOT_NETWORK "proxy"))
            return error_set(reader->err,
                             "%s: " NETWORK "parentProxy: the file also has " COPILOT_NETWORK
                             "proxy; keep one of them",
                             parent->origin.source);
    claude_finish(reader);
    copilot_finish(reader);
    return srt_finish_requests(reader);
}

bool layer_parse(struct layer *layer, struct arena *arena, const struct document *document,
                 const string_list *environment, struct error *err)
{
    struct reader reader = {.layer = layer,
                            .arena = arena,
                            .document = document,
                            .environment = environment,
                            .err = err};
    struct node root;

    if (!tree_parse(&root, arena, document, err))
        return false;
    if (layer->scope == SCOPE_FLAG && layer->dialect == DIALECT_CLAUDE && copilot_wrote(&root))
        layer->dialect = DIALECT_COPILOT;
    bool srt = layer->scope == SCOPE_FLAG && srt_wrote(&root);
    VEC_EACH (node, &root.children) {
        bool moved = srt && !key_find(node->name) && node->name[0] != '$';
        if (!reader_member(&reader, node, moved ? SANDBOX : ""))
            return false;
    }
    if (srt && node_member(&root, "filesystem"))
        srt_finish_files(&reader);
    return reader_finish(&reader);
}
