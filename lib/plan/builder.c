#include "lib/plan/builder.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/variables.h"
#include "lib/plan/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

void builder_add(struct builder *builder, struct rule rule)
{
    VEC_PUSH(builder->arena, &builder->rules, rule);
}

void builder_add_own(struct builder *builder, const char *path, enum step_kind kind,
                     const char *text)
{
    builder_add(builder, (struct rule){.kind = RULE_OWN,
                                       .path = path,
                                       .reason = "the sandbox's own",
                                       .own = kind,
                                       .text = text});
}

bool builder_resolve(struct builder *builder, struct resolved *found, const char *path)
{
    if (resolve_path(found, builder->arena, path))
        return true;
    builder_fail(builder, "cannot tell where %s leads: %m; mend or remove it", path);
    return false;
}

const char *builder_restrict(struct builder *builder, struct rule rule)
{
    bool hides = rule.kind == RULE_HIDE || rule.kind == RULE_HIDE_FORCED;
    struct rule pin = {.kind = RULE_PIN, .reason = rule.reason};
    struct resolved found;

    if (!builder_resolve(builder, &found, rule.path))
        return NULL;
    VEC_EACH (link, &found.links) {
        pin.path = link->path;
        builder_add(builder, pin);
        if (hides)
            builder_add(builder, (struct rule){.kind = RULE_SECRET_LINK, .path = link->path});
    }
    rule.path = pin.path = found.path;
    rule.absent = found.state == RESOLVED_ABSENT;

    if (found.state == RESOLVED_SHUT && found.info.st_uid == builder->caller->uid) {
        /* The command could open the folder with chmod, so the rule takes in all of it. */
        builder_add(builder, (struct rule){.kind = hides ? RULE_HIDE_FORCED : RULE_RO_FORCED,
                                           .path = found.path,
                                           .reason = rule.reason});
        return NULL;
    }
    if (found.state == RESOLVED_SHUT || found.state == RESOLVED_BLOCKED) {
        builder_add(builder, pin);
        return NULL;
    }
    if (rule.absent && !hides && rule.placeholder.kind == PLACEHOLDER_NONE)
        return NULL;
    builder_add(builder, rule);
    return found.path;
}

static bool is_vital(const struct builder *builder, const char *path)
{
    static const char *const programs[] = {"/usr/bin", "/usr/lib", "/usr/lib64",
                                           "/bin",     "/lib",     "/lib64"};

    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (path_within(path, programs[i]) || path_within(programs[i], path))
            return true;
    return path_within(builder->anchor, path) || path_within(builder->caller->folder, path);
}

bool builder_is_trap(struct builder *builder, const struct rule *rule)
{
    struct resolved found;

    if (!grants_cover(builder, rule->path) || !builder_resolve(builder, &found, rule->path) ||
        found.state != RESOLVED_PRESENT || !is_vital(builder, found.path))
        return false;
    VEC_EACH (link, &found.links)
        if (grants_cover(builder, link->path)) {
            builder_notice(builder,
                           "%s is not followed through the link %s, as commands need %s; "
                           "remove the link, or name that path in the policy",
                           rule->reason, link->path, found.path);
            return true;
        }
    return false;
}

const char *builder_protect(struct builder *builder, const char *path, const char *reason)
{
    return builder_reserve(builder, path, reason, (struct placeholder){PLACEHOLDER_NONE, NULL});
}

const char *builder_reserve(struct builder *builder, const char *path, const char *reason,
                            struct placeholder placeholder)
{
    return builder_restrict(builder, (struct rule){.kind = RULE_RO_FORCED,
                                                   .path = path,
                                                   .reason = reason,
                                                   .placeholder = placeholder});
}

string_list builder_home_paths(struct builder *builder, const char *name)
{
    const char *config = builder_variable(builder, "XDG_CONFIG_HOME");
    string_list paths = {0};

    VEC_EACH (home, &builder->homes)
        VEC_PUSH(builder->arena, &paths, path_join(builder->arena, *home, name));
    if (config && config[0] == '/' && path_within(name, ".config"))
        VEC_PUSH(builder->arena, &paths,
                 path_join(builder->arena, config, path_below(name, ".config")));
    return paths;
}

const char *builder_variable(const struct builder *builder, const char *name)
{
    return variables_get(&builder->caller->environment, name);
}

bool builder_may_say(const struct builder *builder, const char *word)
{
    return !builder->caller->command || strstr(builder->caller->command, word);
}

bool builder_first_time(struct builder *builder, string_list *list, const char *text)
{
    if (string_list_has(list, text))
        return false;
    VEC_PUSH(builder->arena, list, text);
    return true;
}

const char *builder_join_lines(struct builder *builder, const string_list *lines)
{
    size_t size = 1;

    VEC_EACH (line, lines)
        size += strlen(*line) + 1;
    char *text = arena_alloc(builder->arena, size);
    char *end = text;
    VEC_EACH (line, lines)
        end = stpcpy(stpcpy(end, *line), "\n");
    return text;
}

string_list builder_list(struct builder *builder, const char *folder, unsigned char type)
{
    const char *real = resolve_folder(builder->arena, folder);
    AUTO_CLOSEDIR DIR *dir = real ? io_opendir(AT_FDCWD, real, 0) : NULL;
    string_list paths = {0};
    struct stat info;

    if (!real)
        return paths;
    for (struct dirent *entry; dir && (entry = io_next_entry(dir));)
        if (entry->d_type == type)
            VEC_PUSH(builder->arena, &paths, path_join(builder->arena, real, entry->d_name));
    if (errno == EACCES) {
        /* What a folder of ours holds back now, a command could get at with chmod. */
        if (stat(real, &info) == 0 && info.st_uid == builder->caller->uid)
            builder_protect(builder, real, "it cannot be listed; see its permissions");
    } else if (errno != 0 && errno != ENOENT) {
        builder_fail(builder, "cannot list %s: %m", real);
    }
    return paths;
}
