#include "lib/policy/entry.h"

#include "lib/base/log.h"
#include "lib/policy/host_pattern.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

static bool check_path(const char *path, struct error *err)
{
    char printable[PATH_MAX + sizeof("\\xNN")];

    if (!*path)
        return error_set(err, "a path is empty; write \".\" for the workspace");
    if (strlen(path) >= PATH_MAX)
        return error_set(err, "a path is longer than %d bytes", PATH_MAX - 1);
    /* Such a path comes from another encoding or a stray backslash, and would match nothing. */
    log_escape(printable, sizeof(printable), path);
    if (strcmp(printable, path) != 0)
        return error_set(err,
                         "\"%.200s\" holds a control character or is not UTF-8; save the file as "
                         "UTF-8, and write a backslash twice",
                         path);
    if (path[0] == '~' && path[1] && path[1] != '/')
        return error_set(err, "\"%.200s\": ~user is not supported; write ~/... or an absolute path",
                         path);
    return true;
}

static bool check_root(const char *path, struct error *err)
{
    if ((*path != '/' && *path != '~') || strpbrk(path, "*?["))
        return error_set(err, "\"%.200s\" must start with / or ~/ and have no wildcards", path);
    return check_path(path, err);
}

static bool check_program(const char *path, struct error *err)
{
    if (*path != '/')
        return error_set(err, "\"%.200s\" must be an absolute path", path);
    return check_path(path, err);
}

static bool check_variable(const char *name, struct error *err)
{
    if (!*name || isdigit((unsigned char)*name) || name[strspn(name, NAME_CHARACTERS)])
        return error_set(err,
                         "\"%.200s\" is not a variable's name; use letters, digits and _, with no "
                         "digit first (patterns go in credentials.scrub)",
                         name);
    return true;
}

static bool check_name_pattern(const char *pattern, struct error *err)
{
    if (!*pattern || pattern[strspn(pattern, NAME_CHARACTERS "*?[]!^-")])
        return error_set(err,
                         "\"%.200s\" is not a pattern of names; use letters, digits, _, *, ? and "
                         "[sets]",
                         pattern);
    return true;
}

static bool check_choice(struct arena *arena, const struct key *key, const char *text,
                         struct error *err)
{
    if (text[strspn(text, NAME_CHARACTERS)] ||
        !strstr(key->choices, arena_printf(arena, "\"%s\"", text)))
        return error_set(err, "must be %s, not \"%.200s\"", key->choices, text);
    return true;
}

static const char *check_host(struct arena *arena, const char *text, struct error *err)
{
    struct host_pattern pattern;

    if (!host_pattern_parse(&pattern, arena, text, err))
        return NULL;
    char *lower = arena_strdup(arena, text);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return lower;
}

const char *entry_check(struct arena *arena, const struct key *key, const char *text,
                        struct error *err)
{
    switch (key->type) {
    case TYPE_CHOICE:
        return check_choice(arena, key, text, err) ? text : NULL;
    case TYPE_PROGRAM:
        return check_program(text, err) ? text : NULL;
    case TYPE_PATHS:
    case TYPE_FILE_ENTRIES:
        return check_path(text, err) ? text : NULL;
    case TYPE_ROOTS:
        return check_root(text, err) ? text : NULL;
    case TYPE_HOSTS:
        return check_host(arena, text, err);
    case TYPE_NAME_PATTERNS:
        return check_name_pattern(text, err) ? text : NULL;
    case TYPE_VARIABLE_ENTRIES:
        return check_variable(text, err) ? text : NULL;
    default:
        return text;
    }
}

bool entry_feeds_sandbox(const struct key *key, const char *rule)
{
    return starts_with(rule, "Edit(") || starts_with(rule, "WebFetch(domain:") ||
           (starts_with(rule, "Read(") && key->widening == WIDENS_NEVER);
}
