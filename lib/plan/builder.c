#include "lib/plan/builder.h"

#include "lib/base/clock.h"
#include "lib/base/path.h"
#include "lib/base/variables.h"
#include "lib/fs/links.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

void builder_add(struct builder *builder, struct rule rule)
{
    VEC_PUSH(builder->arena, &builder->rules, rule);
}

void builder_add_replacement(struct builder *builder, const char *path, const char *text)
{
    builder_add(builder, (struct rule){.kind = RULE_COPY, .path = path, .text = text});
    builder_add(builder, (struct rule){.kind = RULE_BLANK, .path = path});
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
    if (builder_try_resolve(builder, found, path))
        return true;
    builder_fail(builder, "cannot tell where %s leads: %m; mend or remove it", path);
    return false;
}

bool builder_try_resolve(struct builder *builder, struct resolved *found, const char *path)
{
    const struct stat *known = map_get(&builder->present, path);

    if (known) {
        *found = (struct resolved){.state = RESOLVED_PRESENT, .path = path, .info = *known};
        return true;
    }
    if (!recorder_resolve(builder->recorder, found, builder->arena, path))
        return false;
    if (found->state == RESOLVED_PRESENT && found->path == path)
        map_put(&builder->present, builder->arena, arena_strdup(builder->arena, path),
                memcpy(arena_alloc(builder->arena, sizeof(found->info)), &found->info,
                       sizeof(found->info)));
    if (builder->caller->foreign)
        resolve_shut_as_absent(found, path);
    return true;
}

bool builder_resolve_folder(struct builder *builder, struct resolved *found, const char *path)
{
    if (!builder_try_resolve(builder, found, path))
        return false;
    return found->state == RESOLVED_PRESENT
               ? S_ISDIR(found->info.st_mode)
               : found->state == RESOLVED_ABSENT && builder->caller->foreign;
}

const char *builder_own_folder(struct builder *builder, const char *path)
{
    struct resolved found;

    if (!builder->caller->foreign)
        return builder_folder(builder, path);
    return builder_resolve_folder(builder, &found, path) ? found.path : NULL;
}

const char *builder_folder(struct builder *builder, const char *path)
{
    struct resolved found;

    return builder_try_resolve(builder, &found, path) ? resolved_folder(&found) : NULL;
}

bool builder_stat(struct builder *builder, const char *path, struct stat *info, int flags)
{
    const struct stat *known = map_get(&builder->present, path);

    if (known && info)
        *info = *known;
    return known || recorder_stat(builder->recorder, path, info, flags);
}

bool builder_access(struct builder *builder, const char *path, int mode)
{
    return recorder_access(builder->recorder, path, mode);
}

char *builder_read(struct builder *builder, const char *path, size_t limit, size_t *length)
{
    return recorder_read(builder->recorder, builder->arena, path, limit, length);
}

const struct listing *builder_entries(struct builder *builder, const char *folder)
{
    return recorder_list(builder->recorder, &builder->listings, folder);
}

const char *builder_home_of(struct builder *builder, const char *name)
{
    const char *line = builder->account.line;

    if (!line || strcmp(account_field(builder->arena, line, ACCOUNT_NAME), name) != 0)
        line = account_line(builder_read(builder, "/etc/passwd", ACCOUNT_FILE_LIMIT, NULL),
                            ACCOUNT_NAME, name);
    return account_field(builder->arena, line, PASSWD_HOME);
}

static bool is_question(const struct plan_question *question, const char *const *argv,
                        const char *input)
{
    const char *const *asked = question->argv;

    while (*asked && *argv && !strcmp(*asked, *argv))
        asked++, argv++;
    return !*asked && !*argv && !strcmp(question->input, input);
}

const char *builder_ask(struct builder *builder, const char *const *argv, const char *input,
                        long lifetime)
{
    long *expires = &builder->basis->expires;
    string_list words = {0};

    VEC_EACH (question, &builder->questions)
        if (is_question(*question, argv, input))
            return (*question)->answer;
    if (builder->open_question)
        return NULL;
    do
        VEC_PUSH(builder->arena, &words, *argv);
    while (*argv++);
    builder->open_question = arena_alloc(builder->arena, sizeof(*builder->open_question));
    *builder->open_question = (struct plan_question){words.items, input, NULL};
    VEC_PUSH(builder->arena, &builder->questions, builder->open_question);
    if (lifetime && (!*expires || clock_now() + lifetime < *expires))
        *expires = clock_now() + lifetime;
    return NULL;
}

const char *builder_passed(struct builder *builder, const char *name)
{
    return recorder_variable(builder->recorder, &builder->plan->environment, name);
}

void builder_set(struct builder *builder, const char *name, const char *value)
{
    variables_set(&builder->plan->environment, builder->arena, name, value);
}

void builder_unset(struct builder *builder, const char *name)
{
    map_add(&builder->basis->governed, builder->arena, name);
    variables_unset(&builder->plan->environment, name);
}

bool grants_cover(const struct builder *builder, const char *path)
{
    return map_has_folder_of(&builder->writable, path);
}

bool grants_touch(const struct builder *builder, const char *path)
{
    return map_get(&builder->above_writable, path) || grants_cover(builder, path);
}

const char *builder_restrict(struct builder *builder, struct rule rule)
{
    bool hides = rule_hides(rule.kind);
    struct rule pin = {.kind = RULE_PIN, .reason = rule.reason};
    const char *wanted = rule.path;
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
        /* The host may put a folder in the place of the file that is in the way. */
        if (hides && found.state == RESOLVED_BLOCKED && !found.links.count &&
            resolve_is_plain(wanted) && !grants_cover(builder, found.path)) {
            rule.path = wanted;
            rule.absent = true;
            builder_add(builder, rule);
        }
        return NULL;
    }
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
    return builder_restrict(builder,
                            (struct rule){.kind = RULE_RO_FORCED, .path = path, .reason = reason});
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
    return recorder_variable(builder->recorder, &builder->caller->environment, name);
}

string_list builder_known_values(struct builder *builder, const char *name)
{
    string_list values = {0};

    builder_variable(builder, name); /* for the record */
    VEC_EACH (entry, &builder->basis->known_variables) {
        const char *value = variables_get(&(string_list){entry, 1, 1}, name);
        if (value)
            VEC_PUSH(builder->arena, &values, value);
    }
    return values;
}

bool builder_first_time(struct builder *builder, string_list *list, const char *text)
{
    if (string_list_has(list, text))
        return false;
    VEC_PUSH(builder->arena, list, text);
    return true;
}

/* A mount for each entry of /etc would add a fifth to the time of a person's new session. */
void builder_screen(struct builder *builder, const char *folder)
{
    if (folder && folder[1] && plan_step_at(builder->plan, folder)->kind == STEP_READ &&
        (builder->policy->enrolled || strcmp(folder, "/etc") != 0))
        builder_first_time(builder, &builder->plan->screened, folder);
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
    const char *real = builder_folder(builder, folder);
    string_list paths = {0};
    struct stat info;

    if (!real)
        return paths;
    const struct listing *listing = builder_entries(builder, real);
    VEC_EACH (entry, &listing->entries)
        if (entry->type == type)
            VEC_PUSH(builder->arena, &paths, path_join(builder->arena, real, entry->name));
    errno = listing->cause;
    if (errno == EACCES) {
        /* What a folder of ours holds back now, a command could get at with chmod. */
        if (builder_stat(builder, real, &info, 0) && info.st_uid == builder->caller->uid)
            builder_protect(builder, real, "it cannot be listed; see its permissions");
    } else if (errno != 0 && errno != ENOENT) {
        builder_fail(builder, "cannot list %s: %m", real);
    }
    return paths;
}

bool workspace_too_wide(const struct builder *builder, const char *folder)
{
    return folder_too_wide(&builder->homes, folder);
}

bool default_deny_covers(const struct builder *builder, const char *path)
{
    VEC_EACH (tree, &builder->denied_trees)
        if (path_within(path, *tree))
            return true;
    return false;
}

void builder_add_empty(struct builder *builder, const char *path, const char *reason)
{
    builder_add(builder, (struct rule){
                             .kind = RULE_OWN, .path = path, .reason = reason, .own = STEP_FOLDER});
}

void default_deny_add(struct builder *builder, const char *folder, const char *reason)
{
    VEC_PUSH(builder->arena, &builder->denied_trees, folder);
    builder_add_empty(builder, folder, reason);
}
