/* Read(...), Edit(...), WebFetch(domain:...) and Bash(...). Other rules are the harness's own
 * business. */
#include "lib/policy/import/claude.h"

#include "lib/policy/schema/entry.h"

#include <string.h>

enum {
    BRACE_LIMIT = 64 /* paths that one rule may stand for */
};

/* What stands between `start` and the final bracket, or NULL for a rule of another kind. */
static const char *argument(struct arena *arena, const char *rule, const char *start)
{
    size_t length = strlen(rule);

    if (strncmp(rule, start, strlen(start)) != 0 || rule[length - 1] != ')')
        return NULL;
    return arena_strndup(arena, rule + strlen(start), length - strlen(start) - 1);
}

static struct origin origin_of(struct reader *reader, const struct setting *rule)
{
    struct origin origin = rule->origin;

    origin.source = arena_printf(reader->arena, "%s, as %s", origin.source, rule->text);
    return origin;
}

static void pass_over(struct reader *reader, const struct setting *rule, const char *why)
{
    reader_remark(reader, (struct policy_remark){
                              .origin = rule->origin,
                              .key = key_label(rule->key),
                              .value = arena_printf(reader->arena, "\"%.200s\"", rule->text),
                              .text = arena_printf(reader->arena, "is ignored: %s", why),
                              .urgent = rule->key->widening == WIDENS_NEVER});
}

static void add(struct reader *reader, const char *name, struct origin origin, const char *text)
{
    origin.dialect = DIALECT_PERMISSION;
    reader_add_text(reader, name, origin, text);
}

static void add_checked(struct reader *reader, const struct setting *rule, const char *name,
                        struct origin origin, const char *text)
{
    struct error err;

    text = entry_check(reader->arena, key_find(name), text, &err);
    if (text)
        add(reader, name, origin, text);
    else
        pass_over(reader, rule, err.text);
}

/* "*.{pem,key}" stands for two paths. */
static string_list without_braces(struct arena *arena, const char *path)
{
    string_list open = {0};
    string_list done = {0};

    VEC_PUSH(arena, &open, path);
    for (size_t i = 0; i < open.count; i++) {
        const char *text = open.items[i];
        const char *end = strchr(text, '}');
        const char *start = end ? memrchr(text, '{', (size_t)(end - text)) : NULL;
        if (!start || !memchr(start, ',', (size_t)(end - start)) || open.count > BRACE_LIMIT) {
            VEC_PUSH(arena, &done, text);
            continue;
        }
        char *choices = arena_strndup(arena, start + 1, (size_t)(end - start - 1));
        for (const char *choice;
             open.count <= 2UL * BRACE_LIMIT && (choice = strsep(&choices, ","));)
            VEC_PUSH(arena, &open,
                     arena_printf(arena, "%.*s%s%s", (int)(start - text), text, choice, end + 1));
        if (choices)
            VEC_PUSH(arena, &done, text);
    }
    return done;
}

/* As in .gitignore, a name with no folder before it matches at any depth. */
static bool matches_at_any_depth(const char *path)
{
    const char *rest = path + strcspn(path, "/");

    if (!strcmp(path, ".") || !strcmp(path, "..") || !strncmp(path, "./", 2) ||
        !strncmp(path, "../", 3) || !strncmp(path, "**", 2))
        return false;
    return !*rest || !strcmp(rest, "/") || !strcmp(rest, "/**");
}

static void add_path(struct reader *reader, const struct setting *rule, const char *name,
                     const char *path)
{
    const struct layer *layer = reader->layer;
    bool allows = rule->key->widening != WIDENS_NEVER;
    struct origin origin = origin_of(reader, rule);

    origin.folder = scope_is_project(layer->scope) ? layer->folder : NULL;
    if (path[0] == '!') {
        pass_over(reader, rule, "a rule cannot take back part of another");
        return;
    }
    if (!strncmp(path, "//", 2)) {
        path++;
    } else if (path[0] == '/') {
        origin.folder = layer->rule_folder;
        path = arena_printf(reader->arena, ".%s", path);
    } else if (path[0] != '~' || (path[1] && path[1] != '/')) {
        if (allows && strncmp(path, "..", 2) != 0)
            return; /* the workspace is writable as it is */
        if (*path && matches_at_any_depth(path))
            path = arena_printf(reader->arena, "**/%s", path);
    }
    string_list paths = without_braces(reader->arena, path);
    VEC_EACH (each, &paths)
        add_checked(reader, rule, name, origin, *each);
}

void claude_allow(struct reader *reader, const struct setting *setting)
{
    const char *path = argument(reader->arena, setting->text, "Edit(");
    const char *host = argument(reader->arena, setting->text, "WebFetch(domain:");

    if (path)
        add_path(reader, setting, FILESYSTEM "allowWrite", path);
    if (host)
        add_checked(reader, setting, NETWORK "allowedDomains", origin_of(reader, setting), host);
}

void claude_deny(struct reader *reader, const struct setting *setting)
{
    const char *read = argument(reader->arena, setting->text, "Read(");
    const char *edited = argument(reader->arena, setting->text, "Edit(");
    const char *host = argument(reader->arena, setting->text, "WebFetch(domain:");

    if (argument(reader->arena, setting->text, "Bash("))
        add(reader, SANDBOX "commands.deny", setting->origin, setting->text);
    if (read)
        add_path(reader, setting, FILESYSTEM "denyRead", read);
    if (edited)
        add_path(reader, setting, FILESYSTEM "denyWrite", edited);
    if (host)
        add_checked(reader, setting, NETWORK "deniedDomains", origin_of(reader, setting), host);
}

void claude_ask(struct reader *reader, const struct setting *setting)
{
    if (!strcmp(setting->text, "Bash") || argument(reader->arena, setting->text, "Bash("))
        add(reader, SANDBOX "commands.ask", setting->origin, setting->text);
}
