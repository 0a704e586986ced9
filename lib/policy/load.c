#include "lib/policy/loader.h"

#include "lib/base/path.h"
#include "lib/fs/recorder.h"
#include "lib/policy/accounts.h"
#include "lib/policy/import/claude.h"
#include "lib/policy/merge/merge.h"
#include "lib/policy/parse/known_files.h"
#include "lib/policy/parse/saving.h"
#include "lib/policy/schema/entry.h"

#include <string.h>

enum {
    MANAGED_DEPTH = 2 /* a product's folder, and its drop-ins */
};

/* Root runs the reader of managed files too, so that keeps no record. This goes ahead of it. */
static void record_tree(struct loader *loader, struct listings *listings, const char *path,
                        int depth)
{
    struct recorder *recorder = loader->sources->recorder;

    if (!recorder_stamp(recorder, path) || !depth)
        return;
    const struct listing *listing = recorder_list(recorder, listings, path);
    VEC_EACH (entry, &listing->entries)
        record_tree(loader, listings, path_join(loader->arena, path, entry->name), depth - 1);
}

static bool read_managed(struct loader *loader)
{
    const struct policy_sources *sources = loader->sources;
    struct listings listings = {0};

    loader->searched = policy_managed_folders(loader->arena, sources->managed_folder);
    VEC_EACH (folder, &loader->searched)
        if (sources->recorder)
            record_tree(loader, &listings, *folder, MANAGED_DEPTH);
    arena_free(&listings.arena);
    if (!policy_read_managed(&loader->from_disk, loader->arena, sources->managed_folder, false,
                             loader->err))
        return false;
    VEC_EACH (file, &loader->from_disk)
        if (sources->recorder && !recorder_stamp(sources->recorder, file->name))
            sources->recorder->unsure = true;
    /* Rules for accounts go by these. */
    if (sources->recorder && loader->from_disk.count) {
        recorder_stamp(sources->recorder, "/etc/passwd");
        recorder_stamp(sources->recorder, "/etc/group");
    }
    return true;
}

static void record_variables(const struct loader *loader, const struct layer *layer)
{
    VEC_EACH (name, &layer->variables)
        recorder_variable(loader->sources->recorder, &loader->sources->environment, *name);
}

static bool add_managed(struct loader *loader)
{
    const struct policy_sources *sources = loader->sources;
    policy_documents documents = {0};

    if (sources->managed) {
        documents = *sources->managed;
    } else if (sources->managed_folder) {
        if (!read_managed(loader))
            return false;
        documents = loader->from_disk;
    }
    VEC_EACH (document, &documents)
        if (!loader_add_managed(loader, &documents, document))
            return false;
    return accounts_apply(&loader->layers, loader->arena, &sources->account, loader->err);
}

static bool add_one_settings(struct loader *loader, const char *argument, const char *bound_by)
{
    const char *folder = loader->sources->folder;
    struct layer layer = {.scope = SCOPE_FLAG, .bound_by = bound_by};

    if (!*argument)
        return error_set(loader->err, "--settings: the value is empty");
    if (argument[strspn(argument, " \t\r\n")] == '{') {
        layer.dialect = DIALECT_CLAUDE;
        return loader_add_document(loader, layer,
                                   (struct document){.name = "--settings",
                                                     .syntax = SYNTAX_JSON,
                                                     .text = argument,
                                                     .one_line = !strchr(argument, '\n')});
    }
    if (folder || argument[0] == '/')
        layer.rule_folder = path_parent(loader->arena, path_join(loader->arena, folder, argument));
    return loader_add_file(loader, layer, arena_strdup(loader->arena, argument));
}

static bool add_settings(struct loader *loader, const struct setting *ignoring)
{
    const struct policy_sources *sources = loader->sources;
    struct layer layer = {.scope = SCOPE_FLAG};

    if (ignoring && (sources->settings.count || sources->untrusted_settings.count)) {
        VEC_PUSH(loader->arena, &layer.remarks,
                 (struct policy_remark){
                     .origin = ignoring->origin,
                     .text = "--settings is ignored: managed policy sets userSettings = \"ignore\"",
                     .urgent = true});
        VEC_PUSH(loader->arena, &loader->layers, layer);
        return true;
    }
    VEC_EACH (argument, &sources->settings)
        if (!add_one_settings(loader, *argument, NULL))
            return false;
    VEC_EACH (argument, &sources->untrusted_settings)
        if (!add_one_settings(loader, *argument, "settings in a command's text may only restrict"))
            return false;
    return true;
}

static bool add_flag(struct loader *loader, enum scope scope, const char *flag, const char *name,
                     const string_list *values)
{
    struct arena *arena = loader->arena;
    struct layer layer = {.scope = scope};

    VEC_EACH (value, values) {
        struct setting setting = {.key = key_find(name),
                                  .origin = {.scope = scope, .source = flag}};
        if (!**value)
            return error_set(loader->err, "%s: the value is empty", flag);
        setting.text = entry_check(arena, setting.key, arena_strdup(arena, *value), loader->err);
        if (!setting.text)
            return error_set(loader->err, "%s: %s", flag, loader->err->text);
        VEC_PUSH(arena, &layer.settings, setting);
    }
    if (values->count)
        VEC_PUSH(arena, &loader->layers, layer);
    return true;
}

/* First in its scope, so that a file overrules it. */
static void add_environment(struct loader *loader)
{
    struct layer layer = {.scope = SCOPE_USER, .shared = true};
    struct reader reader = {.layer = &layer, .arena = loader->arena};

    claude_add_variables(&reader, &loader->sources->environment,
                         (struct origin){.scope = SCOPE_USER, .source = "the environment"});
    record_variables(loader, &layer);
    if (layer.settings.count || layer.remarks.count)
        VEC_PUSH(loader->arena, &loader->layers, layer);
}

static void drop_bound(layer_list *layers, const struct policy *policy)
{
    size_t kept = 0;

    VEC_EACH (layer, layers)
        if (layer->scope == SCOPE_MANAGED || (!layer->bound_by && !policy->narrow_only))
            layers->items[kept++] = *layer;
    layers->count = kept;
}

static bool fail_with_remedy(struct error *err, const char *remedy)
{
    return error_set(err, "%s; %s", err->text, remedy);
}

static bool load_once(struct policy *policy, struct loader *loader)
{
    const struct policy_sources *sources = loader->sources;
    struct arena *arena = loader->arena;
    struct error *err = loader->err;

    if (!add_managed(loader))
        return fail_with_remedy(err, "nothing runs until an admin corrects this");
    const struct setting *mode = merge_managed_setting(&loader->layers, SANDBOX "userSettings");
    const struct setting *ignoring = mode && !strcmp(mode->text, "ignore") ? mode : NULL;
    bool own_files = sources->folder && !ignoring;

    if (!add_settings(loader, ignoring))
        return fail_with_remedy(err, "correct this, or leave out that --settings");
    if (!add_flag(loader, SCOPE_FLAG, "--add-dir", KEY_ADDED_DIRS, &sources->added_dirs) ||
        !add_flag(loader, sources->hosts_approved ? SCOPE_MANAGED : SCOPE_FLAG,
                  sources->hosts_approved ? APPROVED_FLAG : "--allow-host",
                  NETWORK "allowedDomains", &sources->allowed_hosts))
        return false;
    add_environment(loader);
    if (own_files && !loader_add_user(loader))
        return fail_with_remedy(err, "correct or move away this file, from outside the sandbox");

    /* The scopes above say where the projects are, and which of them are trusted. */
    size_t above = loader->layers.count;
    policy_merge(policy, arena, &loader->layers, &sources->account);
    if (own_files && !loader_add_projects(loader, policy))
        return fail_with_remedy(err, sources->account.enrolled
                                         ? "have an admin correct or move away this file"
                                         : "correct this file from outside the sandbox, or start "
                                           "with --setting-sources user");
    VEC_EACH (layer, &loader->layers)
        record_variables(loader, layer);
    if (sources->widest)
        drop_bound(&loader->layers, policy);
    if (loader->layers.count > above || sources->widest)
        policy_merge(policy, arena, &loader->layers, &sources->account);
    policy->files = loader->files;
    return true;
}

bool policy_load(struct policy *policy, struct arena *arena, const struct policy_sources *sources,
                 struct error *err)
{
    string_list known = known_files_read(arena, sources->known_files);
    struct saving saving = {0};

    for (;;) {
        struct arena attempt = {0};
        struct loader loader = {.sources = sources, .arena = &attempt, .err = err};
        bool loaded = load_once(policy, &loader);
        string_list expected = known_files_within(&attempt, &known, &loader.searched);
        saving_guess(&saving, &expected, &attempt, &loader.searched);
        const char *saved = saving_find(&saving, &attempt, &loader.from_disk, &expected);
        if (!saved && loaded)
            known_files_update(&attempt, sources->known_files, &known, &loader.searched,
                               &loader.from_disk);
        if (!saved || !saving_pause(&saving, SAVING_PATIENCE_MS + SAVING_MOMENT_MS)) {
            arena_adopt(arena, &attempt);
            return saved ? saving_fail(saved, err) : loaded;
        }
        arena_free(&attempt);
    }
}

bool policy_load_managed(struct policy *policy, struct arena *arena,
                         const policy_documents *documents, const struct policy_account *account,
                         struct error *err)
{
    struct policy_sources sources = {.managed = documents, .account = *account};
    struct loader loader = {.sources = &sources, .arena = arena, .err = err};

    if (!sources.account.name)
        sources.account.name = "";
    if (!add_managed(&loader))
        return false;
    policy_merge(policy, arena, &loader.layers, &sources.account);
    policy->files = loader.files;
    return true;
}
