#include "lib/plan/name_rules.h"

#include "lib/base/path.h"
#include "lib/fs/placeholder.h"
#include "lib/plan/stores.h"

#include <dirent.h>
#include <string.h>

void name_rules_add(struct builder *builder, enum name_kind kind, const char *path,
                    const char *reason)
{
    VEC_PUSH(builder->arena, &builder->plan->names.rules,
             (struct name_rule){.kind = kind, .path = path, .reason = reason});
}

/* One placeholder means a crash, which has left others in places that planning does not look at. */
static void remove_placeholders(struct builder *builder, const char *path)
{
    if (builder->caller->dry_run)
        return;
    placeholders_remove(builder->arena, path);
    if (builder->workspace && !builder->swept) {
        placeholders_sweep(builder->workspace);
        placeholders_sweep(builder->project);
    }
    builder->swept = true;
    builder->present = (struct map){0};
}

/* A harness keeps worktrees in its own folder, and such a workspace is like any other. */
static void open_worktrees(struct builder *builder, const char *folder)
{
    if (!map_get(&builder->above_writable, folder))
        return;
    VEC_EACH (grant, &builder->grants)
        if (grants_cover(builder, grant->found.path) &&
            harness_folder_has_worktree(folder, grant->found.path))
            name_rules_add(builder, NAME_OPEN, grant->found.path, grant->reason);
}

const char *name_rules_protect(struct builder *builder, enum name_kind kind, const char *path,
                               const char *reason)
{
    enum name_kind whole = kind == NAME_DENIED ? NAME_DENIED : NAME_PROTECTED;
    struct resolved found;

    if (!builder_resolve(builder, &found, path))
        return NULL;
    VEC_EACH (link, &found.links) {
        name_rules_add(builder, whole, link->path, reason);
        /* Under its other name, the guard would not know it for one of git's files. */
        if (kind == NAME_KEPT && !S_ISDIR(found.info.st_mode))
            kind = NAME_PROTECTED;
    }
    if (found.state == RESOLVED_SHUT || found.state == RESOLVED_BLOCKED) {
        /* A command could open a folder of ours with chmod, so the rule takes in all of it. */
        bool is_ours = found.state == RESOLVED_SHUT && found.info.st_uid == builder->caller->uid;
        name_rules_add(builder, is_ours ? whole : NAME_KEPT, found.path, reason);
        return NULL;
    }
    name_rules_add(builder, kind, found.path, reason);
    if (found.state == RESOLVED_PRESENT && placeholder_marked(&found.info))
        remove_placeholders(builder, found.path);
    else if (kind == NAME_PROTECTED)
        open_worktrees(builder, found.path);
    return found.path;
}

void name_rules_protect_folder(struct builder *builder, enum name_kind kind, const char *path,
                               const char *reason)
{
    const char *real = name_rules_protect(builder, kind, path, reason);

    if (!real || map_get(&builder->listed_folders, real))
        return;
    map_add(&builder->listed_folders, builder->arena, real);
    string_list links = builder_list(builder, real, DT_LNK);
    VEC_EACH (link, &links)
        name_rules_protect(builder, kind == NAME_DENIED ? kind : NAME_PROTECTED, *link, reason);
}

/* What is lifted must not depend on a link that a command could have made. */
static const char *real_start(struct builder *builder, enum name_kind kind, const char *path)
{
    struct resolved found;

    if (!builder_resolve(builder, &found, path))
        return NULL;
    VEC_EACH (link, &found.links)
        if (kind == NAME_LIFTED && grants_cover(builder, link->path))
            return path;
    return found.state == RESOLVED_PRESENT || found.state == RESOLVED_ABSENT ? found.path : NULL;
}

void name_rules_add_entry(struct builder *builder, enum name_kind kind, const char *base,
                          const char *entry, const char *reason)
{
    struct arena *arena = builder->arena;
    char *rest = arena_strdup(arena, entry);
    const char *pattern = NULL;

    for (const char *part; (part = strsep(&rest, "/"));)
        if (!part[0] || !strcmp(part, "."))
            continue;
        else if (pattern)
            pattern = arena_printf(arena, "%s/%s", pattern, part);
        else if (strpbrk(part, "*?["))
            pattern = part;
        else
            base = path_join(arena, base, part);
    base = real_start(builder, kind, base);
    if (base && pattern && strcmp(pattern, "**") != 0)
        VEC_PUSH(
            arena, &builder->plan->names.patterns,
            (struct name_rule){.kind = kind, .path = base, .pattern = pattern, .reason = reason});
    else if (base)
        name_rules_add(builder, kind, base, reason);
}

/* Nothing outside runs or obeys the sandbox's own files, so only policy's denials hold there. */
static void drop_private_names(struct builder *builder)
{
    name_rules *rules = &builder->plan->names.rules;
    size_t kept = 0;

    VEC_EACH (rule, rules)
        if (!name_rule_yields(rule) || grants_touch(builder, rule->path) ||
            !step_is_private(plan_step_at(builder->plan, rule->path)))
            rules->items[kept++] = *rule;
    rules->count = kept;
}

void name_rules_finish(struct builder *builder)
{
    struct plan *plan = builder->plan;

    drop_private_names(builder);
    VEC_EACH (rule, &builder->rules)
        if (rule->kind == RULE_RO_FORCED)
            name_rules_add(builder, NAME_DENIED, rule->path, rule->reason);
        else if (rule->kind == RULE_PIN && grants_cover(builder, rule->path))
            name_rules_add(builder, NAME_PINNED, rule->path, rule->reason);
    /* A mount would go along with a folder above it, and leave its name free. */
    VEC_EACH (step, &plan->steps)
        if (step->parent && (step_is_writable(&plan->steps.items[step->parent]) ||
                             step_is_private(&plan->steps.items[step->parent])))
            name_rules_add(builder, NAME_PINNED, step->path, step->reason);
    names_sort(&plan->names);
}
