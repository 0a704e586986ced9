#include "lib/policy/layer.h"

#include "lib/policy/value.h"

#include <string.h>

const struct setting *layer_find(const struct layer *layer, const struct key *key)
{
    for (size_t i = 0; i < layer->settings.count; i++) {
        const struct setting *setting = &layer->settings.items[i];
        if (setting->key == key)
            return setting;
    }
    return NULL;
}

/* A JSON file is shared with a harness, so only what seems meant for the sandbox is reported. */
static void note_unknown(struct reader *reader, const struct node *node, const char *name)
{
    bool misplaced = key_find(arena_printf(reader->arena, "sandbox.%s", name));
    bool ours = reader->document->syntax == SYNTAX_CONF || !strcasecmp(name, "sandbox") ||
                !strncmp(name, "sandbox.", strlen("sandbox."));

    if (misplaced || ours)
        reader_note(reader, node,
                    arena_printf(reader->arena, "unknown key %s is ignored%s", name,
                                 misplaced ? "; it belongs inside sandbox" : ""));
}

static bool read_group(struct reader *reader, const struct node *group, const char *prefix)
{
    for (size_t i = 0; i < group->children.count; i++) {
        const struct node *node = &group->children.items[i];
        if (node->kind == NODE_NULL)
            continue;
        const char *name = arena_printf(reader->arena, "%s%s", prefix, node->name);
        struct setting setting = {.key = key_find(name)};
        if (!setting.key) {
            note_unknown(reader, node, name);
            continue;
        }
        if (layer_find(reader->layer, setting.key))
            return reader_fail(reader, node, setting.key, "is written twice; join the two");
        if (!value_read(reader, node, &setting))
            return false;
        VEC_PUSH(reader->arena, &reader->layer->settings, setting);
        if (setting.key->type == TYPE_GROUP &&
            !read_group(reader, node, arena_printf(reader->arena, "%s.", name)))
            return false;
    }
    return true;
}

bool layer_parse(struct layer *layer, struct arena *arena, const struct document *document,
                 struct error *err)
{
    struct reader reader = {.layer = layer, .arena = arena, .document = document, .err = err};
    struct node root;

    return tree_parse(&root, arena, document, err) && read_group(&reader, &root, "");
}
