#include "lib/base/path.h"
#include "lib/plan/glob.h"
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

/* Returns the words that name the entry in messages. */
static const char *expand(struct builder *builder, struct glob_result *result, const char *key,
                          const struct policy_text *entry)
{
    const char *reason =
        arena_printf(builder->arena, "%s \"%s\" (%s)", key, entry->text, entry->origin.source);
    const char *pattern = entry->text;
    const char *base = entries_start(builder, &pattern, &entry->origin);
    struct error err;

    *result = (struct glob_result){0};
    if (!builder->failed && !glob_expand(result, builder->arena, base, pattern, &err))
        builder_fail(builder, "cannot apply %s: %s", reason, err.text);
    return reason;
}

static void grant_list(struct builder *builder, const policy_list *list, const char *key,
                       bool writes)
{
    struct glob_result result;

    VEC_EACH (entry, list) {
        if (entry->origin.bound)
            continue;
        const char *reason = expand(builder, &result, key, entry);
        VEC_EACH (path, &result.matches)
            grants_add(builder, writes ? grants_write_kind(builder, &entry->origin) : RULE_READ,
                       *path, reason, false);
    }
}

void entries_grant(struct builder *builder)
{
    grant_list(builder, &builder->policy->allow_write, "filesystem.allowWrite", true);
    grant_list(builder, &builder->policy->allow_read, "filesystem.allowRead", false);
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
    if (rule.kind != RULE_PROTECT && (stat(real, &info) < 0 || !S_ISDIR(info.st_mode)))
        builder_add(builder, (struct rule){.kind = RULE_CLOSE, .path = real});
}

static void deny_list(struct builder *builder, const policy_list *list, const char *key,
                      enum rule_kind kind)
{
    struct rule rule = {.kind = kind};
    struct glob_result result;

    if (kind == RULE_PROTECT)
        rule.placeholder.kind = PLACEHOLDER_SOCKET;
    VEC_EACH (entry, list) {
        rule.reason = expand(builder, &result, key, entry);
        VEC_EACH (path, &result.unlisted)
            VEC_PUSH(builder->arena, &result.matches, *path);
        VEC_EACH (path, &result.matches) {
            rule.path = *path;
            deny(builder, rule);
        }
    }
}

void entries_deny(struct builder *builder)
{
    const struct policy *policy = builder->policy;

    deny_list(builder, &policy->deny_write, "filesystem.denyWrite", RULE_PROTECT);
    deny_list(builder, &policy->deny_read, "filesystem.denyRead", RULE_HIDE);
    deny_list(builder, &policy->denied_files, "credentials.files", RULE_BURY);
}
