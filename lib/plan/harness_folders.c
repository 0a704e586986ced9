/*
 * A harness's folder holds copies of much that is hidden: backups of its settings, snapshots of the
 * environment, and the transcripts of every project. New releases add more, so the folder is hidden
 * as a whole, and only what commands run or read shows.
 *
 * That hiding has a tier of its own, so what shows here lifts no rule of policy.
 */
#include "lib/base/path.h"
#include "lib/plan/harnesses.h"
#include "lib/plan/parts.h"
#include "lib/plan/stores.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

enum {
    SETTINGS_LIMIT = 1 << 20
};

#define WORKTREES "*worktree*"

/* What the user has installed or written for any harness. Lists have spaces between patterns. */
static const char usual_entries[] = "skills plugins extensions commands agents hooks workflows "
                                    "rules instructions prompts scripts bin *.md " WORKTREES;
static const char script_names[] = "*.sh *.bash *.py *.js *.mjs *.cjs *.ts *.rb *.pl";

static bool matches(const char *patterns, const char *name)
{
    char pattern[32];

    for (size_t length; (length = strcspn(patterns, " ")); patterns += *patterns == ' ') {
        *(char *)mempcpy(pattern, patterns, length) = '\0';
        if ((pattern[0] == '*' || pattern[0] == name[0]) && fnmatch(pattern, name, 0) == 0)
            return true;
        patterns += length;
    }
    return false;
}

bool harness_folder_has_worktree(const char *folder, const char *path)
{
    const char *rest = path_within(path, folder) ? path_below(path, folder) : "";
    const char *slash = strchr(rest, '/');

    return slash && memmem(rest, (size_t)(slash - rest), "worktree", strlen("worktree"));
}

static struct rule showing(const char *path)
{
    return (struct rule){.kind = RULE_READ,
                         .path = path,
                         .reason = "a harness's commands need it",
                         .spared = ~tier_bit(TIER_HARNESS)};
}

/* A link shows as a link, and what it leads to keeps its own rules. */
static void show(struct builder *builder, const char *path)
{
    struct rule rule = showing(path);
    struct resolved found;

    if (!builder_try_resolve(builder, &found, path))
        return;
    if (found.links.count) {
        rule.kind = RULE_LINK;
        rule.path = found.links.items[0].path;
        rule.text = found.links.items[0].target;
    } else if (found.state != RESOLVED_PRESENT) {
        return;
    } else if (S_ISREG(found.info.st_mode)) {
        /* A file that the host has replaced needs a new mount. */
        recorder_stamp(builder->recorder, path);
        rule.text = arena_printf(builder->arena, "%ju", (uintmax_t)found.info.st_ino);
    }
    builder_add(builder, rule);
}

/*
 * Hooks run inside, from wherever the settings say. Only the values of "command" count: the script
 * of apiKeyHelper lies in the same folder.
 */
static void show_hooks(struct builder *builder, const char *folder, const char *name)
{
    struct arena *arena = builder->arena;
    const char *marker = arena_printf(arena, "%s/", name);
    const char *text =
        builder_read(builder, path_join(arena, folder, "settings.json"), SETTINGS_LIMIT, NULL);

    while (text && (text = strstr(text, "\"command\""))) {
        text += strlen("\"command\"");
        text += strspn(text, " \t\r\n");
        const char *start = *text == ':' ? strchr(text, '"') : NULL;
        if (!start)
            continue;
        for (text = start + 1; *text && *text != '"'; text++)
            text += text[0] == '\\' && text[1];
        const char *at = arena_strndup(arena, start, (size_t)(text - start));
        while ((at = strstr(at, marker))) {
            at += strlen(marker);
            const char *script = arena_strndup(arena, at, strspn(at, HARNESS_NAME_LETTERS "./"));
            if (isalnum((unsigned char)script[0]) && matches(script_names, script))
                show(builder,
                     path_join(arena, folder, arena_strndup(arena, at, strcspn(script, "/"))));
        }
    }
}

/* Claude Code names a project's folder by its path. Long output of this conversation is there. */
static void show_own_project(struct builder *builder, const char *projects)
{
    string_list sessions = builder_known_values(builder, "CLAUDE_CODE_SESSION_ID");
    char *name = arena_strdup(builder->arena, builder->anchor);

    for (char *at = name; *at; at++)
        *at = isalnum((unsigned char)*at) ? *at : '-';
    show(builder, arena_printf(builder->arena, "%s/%s/memory", projects, name));
    VEC_EACH (session, &sessions)
        if (!(*session)[strspn(*session, HARNESS_NAME_LETTERS)])
            show(builder,
                 arena_printf(builder->arena, "%s/%s/%s/tool-results", projects, name, *session));
}

/*
 * Claude Code starts each command by sourcing a snapshot of the user's aliases and functions. A
 * caller only chooses which ones show: each is cleaned as a start-up file is.
 */
static void show_snapshots(struct builder *builder, const char *folder)
{
    struct resolved found;

    VEC_EACH (name, &builder->basis->snapshots) {
        const char *path = arena_printf(builder->arena, "%s/%s", folder, *name);
        if (builder_try_resolve(builder, &found, path) && found.state == RESOLVED_PRESENT &&
            S_ISREG(found.info.st_mode)) {
            show(builder, path);
            startup_clean_file(builder, path);
        }
    }
}

static void show_needed(struct builder *builder, const char *folder, const char *name,
                        const char *shown)
{
    const struct listing *listing = builder_entries(builder, folder);
    bool is_claudes = matches(shown, "settings.json");

    VEC_EACH (entry, &listing->entries) {
        const char *path = path_join(builder->arena, folder, entry->name);
        bool is_needed = matches(usual_entries, entry->name) || matches(shown, entry->name);
        if (is_needed && entry->type == DT_DIR)
            builder_add(builder, showing(path));
        else if (is_needed)
            show(builder, path);
        if (is_claudes && !strcmp(entry->name, "settings.json"))
            show_hooks(builder, folder, name);
        else if (is_claudes && !strcmp(entry->name, "projects"))
            show_own_project(builder, path);
        else if (is_claudes && !strcmp(entry->name, "shell-snapshots"))
            show_snapshots(builder, path);
    }
}

/* Policy grants a harness that runs inside its folder. A preset's grant counts from any source. */
static bool is_granted(const struct builder *builder, const char *folder, bool is_presets)
{
    VEC_EACH (grant, &builder->grants)
        if ((is_presets ? grant_writes(grant) && !grant->project
                        : grant->kind == RULE_WRITE && !grant->spared) &&
            !strcmp(grant->found.path, folder))
            return true;
    return false;
}

void harness_folder_hide(struct builder *builder, const struct store *store, const char *path,
                         const char *reason)
{
    struct resolved found;

    if (!builder_resolve(builder, &found, path) ||
        (!(store->flags & STORE_FIRM) &&
         is_granted(builder, found.path, strstr(path, PRESETS_STATE))))
        return;
    const char *folder = builder_restrict(
        builder,
        (struct rule){.kind = RULE_HIDE, .path = path, .reason = reason, .tier = TIER_HARNESS});
    if (folder && found.state == RESOLVED_PRESENT)
        VEC_PUSH(builder->arena, &builder->harness_folders,
                 (struct harness_folder){folder, path_name(path), store->shown});
}

/*
 * A project's settings may set a variable to another harness's folder, or to a part of one. Such a
 * part shows nothing, for which this returns NULL; a folder of two harnesses only the usual
 * entries.
 */
static const char *agreed_entries(const struct builder *builder,
                                  const struct harness_folder *folder)
{
    const char *shown = folder->shown;

    VEC_EACH (other, &builder->harness_folders) {
        if (!path_within(folder->path, other->path))
            continue;
        if (strcmp(folder->path, other->path) != 0 || other < folder)
            return NULL;
        if (strcmp(folder->shown, other->shown) != 0)
            shown = "";
    }
    return shown;
}

void harness_folders_show(struct builder *builder)
{
    const char *workspace = builder->workspace;

    VEC_EACH (folder, &builder->harness_folders) {
        const char *shown = agreed_entries(builder, folder);
        if (!shown)
            continue;
        show_needed(builder, folder->path, folder->name, shown);
        if (workspace && path_within(workspace, folder->path) &&
            strcmp(workspace, folder->path) != 0 &&
            builder_stat(builder, path_join(builder->arena, workspace, ".git"), NULL,
                         AT_SYMLINK_NOFOLLOW))
            show(builder, workspace);
    }
}
