#include "lib/policy/check_file.h"

#include "lib/base/path.h"
#include "lib/policy/loader.h"
#include "lib/policy/merge/merge.h"

#include <fnmatch.h>

/* The first match counts. Any other file is read as --settings would read it. */
static const struct place {
    const char *pattern;
    enum scope scope;
    enum document_kind kind;
} places[] = {
    {"*/.claude/settings.json", SCOPE_PROJECT, DOCUMENT_CLAUDE},
    {"*/.claude/settings.local.json", SCOPE_LOCAL, DOCUMENT_CLAUDE},
    {"*copilot/managed-settings.json", SCOPE_MANAGED, DOCUMENT_COPILOT},
    {"*/managed-settings*.json", SCOPE_MANAGED, DOCUMENT_CLAUDE},
    {"*.conf", SCOPE_MANAGED, DOCUMENT_SBXSH},
    {"*", SCOPE_FLAG, DOCUMENT_CLAUDE},
};

static void add_variant(policy_variants *variants, struct arena *arena, const layer_list *layers)
{
    struct policy policy;

    policy_merge(&policy, arena, layers, &(struct policy_account){0});
    VEC_PUSH(arena, variants, policy);
}

static bool add_layer(struct loader *loader, const char *path)
{
    const struct place *place = places;
    policy_documents documents = {0};
    struct layer layer;

    if (loader_is_users_file(loader, path, &layer))
        return loader_add_file(loader, layer, path);
    while (fnmatch(place->pattern, path, FNM_CASEFOLD) != 0)
        place++;
    if (place->scope == SCOPE_MANAGED)
        return policy_read_managed_file(&documents, loader->arena, path, place->kind,
                                        loader->err) &&
               loader_add_managed(loader, &documents, &documents.items[0]);
    layer = (struct layer){.scope = place->scope};
    if (scope_is_project(layer.scope)) {
        layer.folder = path_parent(loader->arena, path_parent(loader->arena, path));
        layer.rule_folder = layer.folder;
        layer.bound_by = "a project may only restrict, unless trustedProjects names its folder";
    }
    return loader_add_file(loader, layer, path);
}

static void add_entries(account_rule_list *entries, const struct loader *loader)
{
    *entries = (account_rule_list){0};
    VEC_EACH (layer, &loader->layers)
        VEC_EACH (rule, &layer->accounts)
            VEC_PUSH(loader->arena, entries, *rule);
}

bool policy_list_entries(account_rule_list *entries, struct arena *arena,
                         const policy_documents *documents, struct error *err)
{
    struct loader loader = {.sources = &(struct policy_sources){0}, .arena = arena, .err = err};
    policy_documents all = *documents;

    VEC_EACH (document, &all)
        if (!loader_add_managed(&loader, &all, document))
            return false;
    add_entries(entries, &loader);
    return true;
}

bool policy_load_alone(policy_variants *variants, account_rule_list *entries, struct arena *arena,
                       const char *path, const string_list *environment, struct error *err)
{
    struct policy_sources sources = {.environment = *environment};
    struct loader loader = {.sources = &sources, .arena = arena, .err = err};

    if (!add_layer(&loader, path))
        return false;
    add_variant(variants, arena, &loader.layers);
    add_entries(entries, &loader);
    const struct layer *file = &loader.layers.items[0];
    VEC_EACH (rule, &file->accounts)
        add_variant(variants, arena, &(layer_list){(struct layer[]){*file, *rule->layer}, 2, 2});
    return true;
}
