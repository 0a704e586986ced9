#include "lib/base/path.h"
#include "lib/plan/parts.h"

#include <string.h>

bool workspace_too_wide(const struct builder *builder, const char *folder)
{
    VEC_EACH (home, &builder->homes)
        if (path_within(*home, folder))
            return true;
    /* Other programs keep their temporary files here. */
    return path_within("/tmp", folder) || path_within("/var/tmp", folder) ||
           path_within("/dev/shm", folder);
}

static void refuse(struct builder *builder, const char *why)
{
    if (!builder->failed)
        builder->failed = !error_refuse(builder->err, "%s", why);
}

/* The deepest of policy's roots that holds `wanted`, else the first. */
static void choose_root(struct builder *builder, const char *wanted)
{
    const struct policy_text *chosen = NULL;
    const char *chosen_path = NULL;
    size_t deepest = 0;

    VEC_EACH (entry, &builder->policy->workspaces) {
        const char *rest = entry->text;
        const char *base = entries_base(builder, &rest);
        const char *path = path_join(builder->arena, base, rest);
        const char *real = resolve_folder(builder->arena, path);
        size_t depth = real && path_within(wanted, real) ? strlen(real) : 0;
        if (!chosen || depth > deepest) {
            chosen = entry;
            chosen_path = path;
            deepest = depth;
        }
    }
    if (!chosen)
        return;
    const char *reason =
        arena_printf(builder->arena, "workspaces \"%s\" (%s)", chosen->text, chosen->origin.source);
    if (!resolve_folder(builder->arena, chosen_path)) {
        builder_fail(builder, "%s is not a folder; make it, or change the policy", reason);
        return;
    }
    builder->workspace =
        grants_add(builder, grants_write_kind(builder, &chosen->origin), chosen_path, reason, true);
    if (!deepest && builder->workspace)
        builder_hint(builder, "%s is outside the workspace, which is %s: %s", wanted,
                     builder->workspace, reason);
}

static void choose_freely(struct builder *builder, const char *wanted)
{
    const struct caller *caller = builder->caller;

    if (!workspace_too_wide(builder, wanted)) {
        builder->workspace = grants_add(builder, RULE_WORK, wanted, "the workspace", true);
        return;
    }
    const char *why = arena_printf(builder->arena,
                                   "%s is too wide to be a writable workspace; use a project's "
                                   "folder, or name this one in the policy's \"workspaces\"",
                                   wanted);
    if (caller->workspace)
        refuse(builder, why);
    else
        builder_hint(builder, "%s", why);
}

/* What the command needs to see even if it lies in the host's /tmp, or behind a link there. */
static void show_surroundings(struct builder *builder)
{
    const struct caller *caller = builder->caller;
    const char *logical = builder_variable(builder, "PWD");
    const char *home = builder_variable(builder, "HOME");
    const char *real =
        logical && logical[0] == '/' ? resolve_folder(builder->arena, logical) : NULL;

    grants_add(builder, RULE_SHOW, caller->folder, "the current folder", false);
    if (real && !strcmp(real, caller->folder))
        grants_add(builder, RULE_SHOW, logical, "the current folder", false);
    if (home && home[0] == '/')
        grants_add(builder, RULE_SHOW, home, "the home folder", false);
    if (caller->script)
        grants_add(builder, RULE_SHOW, path_join(builder->arena, caller->folder, caller->script),
                   "the script to run", false);
    grants_add(builder, RULE_SHOW, caller->self, "sbxsh itself", false);
    grants_add(builder, RULE_SHOW, caller->programs, "sbxsh itself", false);
    grants_add(builder, RULE_SHOW, builder->policy->shell.text, "the inner shell", false);
}

void workspace_choose(struct builder *builder)
{
    const struct caller *caller = builder->caller;
    const char *wanted = caller->folder;

    if (caller->workspace)
        wanted =
            resolve_folder(builder->arena, path_join(builder->arena, wanted, caller->workspace));
    if (!wanted) {
        builder_fail(builder,
                     "the workspace %s is not a folder; check --workspace and SBXSH_WORKSPACE",
                     caller->workspace);
        return;
    }
    if (builder->policy->workspaces.count)
        choose_root(builder, wanted);
    else
        choose_freely(builder, wanted);
    builder->anchor = builder->workspace ? builder->workspace : wanted;

    VEC_EACH (entry, &builder->policy->added_dirs) {
        const char *path = path_join(builder->arena, caller->folder, entry->text);
        if (resolve_folder(builder->arena, path))
            grants_add(builder, grants_write_kind(builder, &entry->origin), path,
                       arena_printf(builder->arena, "--add-dir %s", entry->text), true);
        else
            builder_fail(builder, "--add-dir %s: no such folder", entry->text);
    }
    show_surroundings(builder);
}
