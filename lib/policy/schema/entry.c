#include "lib/policy/schema/entry.h"

#include "lib/base/text.h"
#include "lib/host/host_pattern.h"
#include "lib/host/host_target.h"
#include "lib/host/request_rule.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

static bool check_path(const char *path, struct error *err)
{
    char printable[PATH_MAX + sizeof("\\xNN")];

    if (!*path)
        return error_set(err, "a path is empty; write \".\" for the workspace");
    if (strlen(path) >= PATH_MAX)
        return error_set(err, "a path is longer than %d bytes", PATH_MAX - 1);
    /* Such a path comes from another encoding or a stray backslash, and would match nothing. */
    text_escape_into(printable, sizeof(printable), path);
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

static const char *in_lower_case(struct arena *arena, const char *text)
{
    char *lower = arena_strdup(arena, text);

    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return lower;
}

static const char *check_host(struct arena *arena, const char *text, struct error *err)
{
    struct host_pattern pattern;

    return host_pattern_parse(&pattern, arena, text, err) ? in_lower_case(arena, text) : NULL;
}

static const char *check_inject_host(struct arena *arena, const char *text, struct error *err)
{
    struct in6_addr address;
    bool bare = strchr(text, ':') && address_parse(&address, text);

    return check_host(arena, bare ? arena_printf(arena, "[%s]", text) : text, err);
}

/* The error does not quote the URL, which may hold a password. */
static const char *check_proxy(struct arena *arena, const char *text, struct error *err)
{
    const char *mark = strstr(text, "://");
    const char *rest = mark ? mark + strlen("://") : text;
    const char *scheme =
        mark ? in_lower_case(arena, arena_strndup(arena, text, (size_t)(mark - text))) : "http";
    const char *at = strrchr(rest, '@');
    const char *host = at ? at + 1 : rest;
    size_t length = strcspn(host, "/");
    struct host_target target;

    if ((strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0) ||
        !host_target_parse_authority(&target, host, length, 1) ||
        (host[length] && host[length + 1])) {
        error_format(err, ERROR_FAULT,
                     "not the URL of an HTTP proxy; write http://[USER:PASSWORD@]HOST[:PORT]");
        return NULL;
    }
    return arena_printf(arena, "%s://%.*s", scheme, (int)(host + length - rest), rest);
}

static bool check_port(const char *text, struct error *err)
{
    return host_parse_number(text, strlen(text), UINT16_MAX) > 0 ||
           error_set(err, "\"%.200s\" is not a port; write a number from 1 to 65535", text);
}

static bool check_header(const char *name, struct error *err)
{
    return (*name && !name[strspn(name, NAME_CHARACTERS "-.")]) ||
           error_set(err, "\"%.200s\" is not a header's name; write it as in \"X-Api-Key\"", name);
}

const char *entry_check(struct arena *arena, const struct key *key, const char *text,
                        struct error *err)
{
    struct request_rule rule;

    switch (key->form) {
    case FORM_STRING:
    case FORM_BYTES:
    case FORM_CORES:
    case FORM_SECONDS:
        break;
    case FORM_CHOICE:
        return check_choice(arena, key, text, err) ? text : NULL;
    case FORM_PATH:
        return check_path(text, err) ? text : NULL;
    case FORM_ROOT:
        return check_root(text, err) ? text : NULL;
    case FORM_PROGRAM:
        return check_program(text, err) ? text : NULL;
    case FORM_HOST:
        return check_host(arena, text, err);
    case FORM_INJECT_HOST:
        return check_inject_host(arena, text, err);
    case FORM_PORT:
        return check_port(text, err) ? text : NULL;
    case FORM_PROXY:
        return check_proxy(arena, text, err);
    case FORM_REQUEST:
        return request_rule_parse(&rule, arena, text, err) ? text : NULL;
    case FORM_HEADER:
        return check_header(text, err) ? in_lower_case(arena, text) : NULL;
    case FORM_VARIABLE:
        return check_variable(text, err) ? text : NULL;
    case FORM_NAME_PATTERN:
        return check_name_pattern(text, err) ? text : NULL;
    }
    return text;
}

const char *entry_choice(struct arena *arena, const struct key *key, unsigned index)
{
    const char *at = key->choices + 1;

    for (unsigned quotes = 2 * index; quotes; at++)
        quotes -= *at == '"';
    return arena_strndup(arena, at, strcspn(at, "\""));
}

const char *entry_literal(struct arena *arena, const char *path)
{
    char *pattern = arena_alloc(arena, 3 * strlen(path) + 1);

    for (char *out = pattern; *path; path++) {
        bool wild = strchr("*?[", *path) != NULL;
        if (wild)
            *out++ = '[';
        *out++ = *path;
        if (wild)
            *out++ = ']';
    }
    return pattern;
}
