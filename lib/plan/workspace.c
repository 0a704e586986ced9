#include "lib/base/path.h"
#include "lib/fs/links.h"
#include "lib/plan/parts.h"

#include <string.h>

static void refuse(struct builder *builder, const char *why)
{
    if (!builder->failed)
        builder->failed = !error_refuse(builder->err, "%s", why);
}

/* With addCurrentWorkingDirectory off, it keeps its protected names, as another grant may reach it.
 */
static void grant_workspace(struct builder *builder, struct grant grant, const char *path)
{
    const struct policy_switch *writable = &builder->policy->workspace_writable;

    grant.project = grant.required = true;
    if (writable->on) {
        builder->workspace = grants_offer(builder, grant, path);
        return;
    }
    grant.kind = RULE_PIN;
    grants_offer(builder, grant, path);
    builder_hint_on(builder, builder->anchor,
                    "the workspace is not granted: addCurrentWorkingDirectory is false (%s)",
                    writable->origin.source);
}

static const char *root_path(struct builder *builder, const struct policy_text *entry)
{
    const char *rest = entry->text;
    const char *base = entries_base(builder, &rest);

    return path_join(builder->arena, base, rest);
}

/* NULL also for a root that a command may have replaced by a link. */
static const char *real_root(struct builder *builder, const struct policy_text *entry)
{
    struct resolved found;

    return builder_resolve_folder(builder, &found, root_path(builder, entry)) &&
                   !links_find_loose(builder->recorder, builder->arena, &found, &builder->homes)
               ? found.path
               : NULL;
}

/* A task could otherwise replace its neighbour's folder by a link, and so move that one's calls. */
static void check_links(struct builder *builder)
{
    const struct caller *caller = builder->caller;
    struct resolved found;

    if (!builder_try_resolve(builder, &found,
                             path_join(builder->arena, caller->folder, caller->workspace)))
        return;
    VEC_EACH (link, &found.links)
        VEC_EACH (root, &builder->roots)
            if (path_within(link->path, *root))
                refuse(builder, arena_printf(builder->arena,
                                             "the workspace is not followed through the link %s, "
                                             "which a command could have made; name %s instead",
                                             link->path, found.path));
}

/*
 * The root is planned as for any call, so all that is hidden or protected in it stays so, and
 * relative entries keep their meaning. It is then made read-only, but for the folder, whose grant
 * uncovers nothing.
 */
static void narrow(struct builder *builder, const char *folder, const char *root_reason)
{
    struct grant grant = {.kind = RULE_WORK,
                          .reason =
                              arena_printf(builder->arena, "--workspace, within %s", root_reason)};

    builder_add(builder,
                (struct rule){.kind = RULE_RO,
                              .path = builder->workspace,
                              .reason = arena_printf(
                                  builder->arena, "--workspace narrows this call to %s", folder)});
    builder->plan->narrowed = true;
    grant_workspace(builder, grant, folder);
}

/* The deepest of policy's roots that holds `wanted`, else the first. */
static void choose_root(struct builder *builder, const char *wanted)
{
    const policy_list *entries = &builder->policy->workspaces;
    const struct policy_text *chosen = entries->items;
    size_t deepest = 0;

    VEC_EACH (entry, entries) {
        const char *real = real_root(builder, entry);
        size_t depth = real && path_within(wanted, real) ? strlen(real) : 0;
        if (real)
            VEC_PUSH(builder->arena, &builder->roots, real);
        if (real && (entry == chosen || depth > deepest)) {
            chosen = entry;
            deepest = depth;
            builder->anchor = real;
        }
    }
    const char *path = root_path(builder, chosen);
    const char *reason =
        arena_printf(builder->arena, "workspaces \"%s\" (%s)", chosen->text, chosen->origin.source);
    if (!builder_own_folder(builder, path)) {
        builder_fail(builder, "%s is not a folder; make it, or change the policy", reason);
        return;
    }
    grant_workspace(builder, grant_from(builder, &chosen->origin, true, reason), path);
    if (deepest && builder->caller->workspace && builder->workspace &&
        strcmp(wanted, builder->anchor) != 0)
        narrow(builder, wanted, reason);
    if (builder->caller->workspace)
        check_links(builder);
    /* ssh starts each command in the home. One that is refused a write there gets its own note. */
    if (!deepest && builder->workspace)
        builder_hint_when(builder, builder->caller->workspace ? HINT_ALWAYS : HINT_WITHOUT_TEXT,
                          "%s is outside the workspace, which is %s: %s", wanted,
                          builder->workspace, reason);
}

static void choose_freely(struct builder *builder, const char *wanted)
{
    const struct caller *caller = builder->caller;

    if (!workspace_too_wide(builder, wanted)) {
        grant_workspace(builder, (struct grant){.kind = RULE_WORK, .reason = "the workspace"},
                        wanted);
        return;
    }
    const char *why = arena_printf(builder->arena,
                                   "%s is too wide to be a writable workspace; use a project's "
                                   "folder, or name this one in the policy's \"workspaces\"",
                                   wanted);
    if (caller->workspace)
        refuse(builder, why);
    else
        builder_hint_on(builder, wanted, "%s", why);
}

static void show_anyway(struct builder *builder, const char *path, const char *reason)
{
    grants_add(builder, RULE_SHOW, path, reason);
}

/* The caller chooses these paths, so they show nothing of a tree that is denied by default. */
static void show(struct builder *builder, const char *path, const char *reason)
{
    struct resolved found;

    if (!builder->denied_trees.count ||
        (builder_try_resolve(builder, &found, path) && !default_deny_covers(builder, found.path)))
        show_anyway(builder, path, reason);
}

/* What the command needs to see even if it lies in the host's /tmp, or behind a link there. */
static void show_surroundings(struct builder *builder)
{
    const struct caller *caller = builder->caller;
    const char *logical = builder_variable(builder, "PWD");
    const char *home = builder_variable(builder, "HOME");
    const char *real = logical && logical[0] == '/' ? builder_folder(builder, logical) : NULL;

    show(builder, caller->folder, "the current folder");
    if (real && !strcmp(real, caller->folder))
        (grants_cover(builder, real) ? show_anyway : show)(builder, logical, "the current folder");
    if (home && home[0] == '/')
        show(builder, home, "the home folder");
    VEC_EACH (script, &builder->basis->scripts)
        show(builder, *script, "the script to run");
    show_anyway(builder, caller->self, "sbxsh itself");
    show_anyway(builder, caller->programs, "sbxsh itself");
    show_anyway(builder, builder->policy->shell.text, "the inner shell");
}

void workspace_choose(struct builder *builder)
{
    const struct caller *caller = builder->caller;
    const char *wanted = caller->folder;

    if (caller->workspace)
        wanted = builder_own_folder(builder, path_join(builder->arena, wanted, caller->workspace));
    if (!wanted) {
        builder_fail(builder,
                     "the workspace %s is not a folder; check --workspace and SBXSH_WORKSPACE",
                     caller->workspace);
        return;
    }
    builder->anchor = wanted;
    if (builder->policy->workspaces.count)
        choose_root(builder, wanted);
    else
        choose_freely(builder, wanted);

    VEC_EACH (entry, &builder->policy->added_dirs) {
        const char *path = path_join(builder->arena, caller->folder, entry->text);
        struct grant grant = grant_from(builder, &entry->origin, true,
                                        arena_printf(builder->arena, "--add-dir %s", entry->text));
        grant.project = true;
        if (builder_folder(builder, path))
            grants_offer(builder, grant, path);
        else
            builder_fail(builder, "--add-dir %s: no such folder", entry->text);
    }
    show_surroundings(builder);
}
