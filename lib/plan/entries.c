#include "lib/base/path.h"
#include "lib/fs/glob.h"
#include "lib/plan/name_rules.h"
#include "lib/plan/parts.h"

#include <string.h>

const char *entries_base(struct builder *builder, const char **entry)
{
    const char *text = *entry;
    const char *base = builder->anchor;

    if (text[0] == '/') {
        base = "/";
    } else if (!strcmp(text, "~") || !strncmp(text, "~/", 2)) {
        if (!builder->homes.count)
            builder_fail(builder, "the policy names %s, but there is no home folder; set HOME",
                         text);
        base = builder->homes.count ? builder->homes.items[0] : "/";
        text++;
    }
    *entry = text + strspn(text, "/");
    return base;
}

const char *entries_start(struct builder *builder, const char **entry, const struct origin *origin)
{
    bool relative = (*entry)[0] != '/' && (*entry)[0] != '~';

    return relative && origin->folder ? origin->folder : entries_base(builder, entry);
}

const char *entries_locate(struct builder *builder, const char *path, const struct origin *origin)
{
    const char *base = entries_start(builder, &path, origin);

    return path_join(builder->arena, base, path);
}

static const char *reason_for(struct builder *builder, const char *key,
                              const struct policy_text *entry)
{
    return arena_printf(builder->arena, "%s \"%s\" (%s)", key, entry->text, entry->origin.source);
}

static struct glob_result expand(struct builder *builder, const struct policy_text *entry,
                                 const char *reason)
{
    const char *pattern = entry->text;
    const char *base = entries_start(builder, &pattern, &entry->origin);
    struct glob_result result = {0};
    struct error err;

    if (!builder->failed && !recorder_glob(builder->recorder, &result, builder->arena,
                                           &builder->listings, base, pattern, &err))
        builder_fail(builder, "cannot apply %s: %s", reason, err.text);
    return result;
}

static void forget_listings(struct builder *builder)
{
    arena_free(&builder->listings.arena);
    builder->listings = (struct listings){0};
}

enum granting {
    FOR_READING,
    FOR_WRITING,
    FOR_WORKING /* as the workspace, with its protected names */
};

static void grant_list(struct builder *builder, const policy_list *list, const char *key,
                       enum granting purpose)
{
    VEC_EACH (entry, list) {
        bool writes = purpose != FOR_READING;
        struct grant grant =
            grant_from(builder, &entry->origin, writes, reason_for(builder, key, entry));
        struct glob_result result = expand(builder, entry, grant.reason);
        /* A preset's tool makes its folder on first use, which it could not do inside. */
        bool makes = writes && entry->origin.dialect == DIALECT_PRESET;
        VEC_EACH (path, &result.matches) {
            grant.project = purpose == FOR_WORKING && builder_folder(builder, *path);
            (makes ? grants_offer_folder : grants_offer)(builder, grant, *path);
        }
    }
}

void entries_grant(struct builder *builder)
{
    const struct policy *policy = builder->policy;

    grant_list(builder, &policy->additional_dirs, "permissions.additionalDirectories", FOR_WORKING);
    grant_list(builder, &policy->allow_write, "filesystem.allowWrite", FOR_WRITING);
    grant_list(builder, &policy->allow_read, "filesystem.allowRead", FOR_READING);
    grant_list(builder, &policy->shown, "userPolicy.filesystem.readonlyPaths", FOR_READING);
    forget_listings(builder);
}

void entries_grant_sockets(struct builder *builder)
{
    VEC_EACH (entry, &builder->policy->unix_sockets) {
        const char *reason = reason_for(builder, "network.allowUnixSockets", entry);
        struct glob_result result = expand(builder, entry, reason);
        VEC_EACH (path, &result.matches)
            grants_offer(builder,
                         (struct grant){.kind = RULE_SHOW, .reason = reason, .sockets = true},
                         *path);
    }
    forget_listings(builder);
}

static void deny(struct builder *builder, struct rule rule)
{
    const char *real = builder_restrict(builder, rule);
    struct stat info;

    if (!real)
        return;
    if (path_within(real, "/proc") || (path_within(real, "/dev") && !path_within(real, "/dev/shm")))
        builder_notice(builder, "%s is not enforced: the sandbox has its own /dev and /proc",
                       rule.reason);
    /* A file that policy names gives an error. A folder looks empty, which tools take in stride. */
    if (rule_hides(rule.kind) && (!builder_stat(builder, real, &info, 0) || !S_ISDIR(info.st_mode)))
        builder_add(builder, (struct rule){.kind = RULE_CLOSE, .path = real});
}

static void deny_matches(struct builder *builder, struct rule rule, const struct policy_text *entry)
{
    struct glob_result result = expand(builder, entry, rule.reason);

    if (rule.kind == RULE_RO_FORCED && strpbrk(entry->text, "*?[")) {
        const char *pattern = entry->text;
        const char *base = entries_start(builder, &pattern, &entry->origin);
        name_rules_add_entry(builder, NAME_DENIED, base, pattern, rule.reason);
    }
    VEC_EACH (path, &result.unlisted)
        VEC_PUSH(builder->arena, &result.matches, *path);
    VEC_EACH (path, &result.matches) {
        rule.path = *path;
        if (!builder_is_trap(builder, &rule))
            deny(builder, rule);
    }
}

/* An enrolled account cannot get away from a relative denial by choosing another workspace. */
static void deny_elsewhere(struct builder *builder, struct rule rule, struct policy_text entry)
{
    string_list current = {(const char *[]){builder->caller->folder}, 1, 1};
    const string_list *folders = builder->roots.count ? &builder->roots : &current;

    if (!builder->policy->enrolled || entry.origin.folder || entry.text[0] == '/' ||
        entry.text[0] == '~')
        return;
    VEC_EACH (folder, folders) {
        entry.origin.folder = *folder;
        if (strcmp(*folder, builder->anchor) != 0)
            deny_matches(builder, rule, &entry);
    }
}

static void deny_list(struct builder *builder, const policy_list *list, const char *key,
                      enum rule_kind kind)
{
    VEC_EACH (entry, list) {
        const struct origin *origin = &entry->origin;
        struct rule rule = {.kind = kind,
                            .reason = reason_for(builder, key, entry),
                            .tier = origin->bound                 ? origin->bound
                                    : origin->scope >= SCOPE_FLAG ? TIER_ADMIN
                                                                  : TIER_COMMON};
        deny_matches(builder, rule, entry);
        deny_elsewhere(builder, rule, *entry);
    }
}

void entries_deny(struct builder *builder)
{
    const struct policy *policy = builder->policy;

    deny_list(builder, &policy->deny_write, "filesystem.denyWrite", RULE_RO_FORCED);
    deny_list(builder, &policy->deny_read, "filesystem.denyRead", RULE_HIDE);
    deny_list(builder, &policy->denied_files, "credentials.files", RULE_HIDE_FORCED);
    deny_list(builder, &policy->read_only, "userPolicy.filesystem.readonlyPaths", RULE_RO);
    deny_list(builder, &policy->denied_paths, "userPolicy.filesystem.deniedPaths",
              RULE_HIDE_FORCED);
    deny_list(builder, &policy->denied_paths, "userPolicy.filesystem.deniedPaths", RULE_RO_FORCED);
    forget_listings(builder);
}
