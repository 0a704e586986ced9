#include "lib/host/push_rule.h"

#include "lib/host/host_pattern.h"

#include <fnmatch.h>
#include <string.h>

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

/* Servers take app, app.git and app/.git for one repository. */
static struct request_path without_suffix(struct arena *arena, const struct request_path *path)
{
    struct request_path bare = {0};

    for (enum path_reading reading = 0; reading < READING_COUNT; reading++) {
        const string_list *segments = &path->segments[reading];
        for (size_t i = 0; i < segments->count; i++) {
            const char *segment = segments->items[i];
            if (i + 1 == segments->count && ends_with(segment, ".git"))
                segment = arena_strndup(arena, segment, strlen(segment) - strlen(".git"));
            if (*segment)
                VEC_PUSH(arena, &bare.segments[reading], segment);
        }
    }
    return bare;
}

bool repository_pattern_parse(struct repository_pattern *pattern, struct arena *arena,
                              const char *text, struct error *err)
{
    const char *path = text + strcspn(text, "/");
    struct host_pattern host;

    pattern->host = arena_strndup(arena, text, (size_t)(path - text));
    if (!*path || !path[1] || !host_pattern_parse(&host, arena, pattern->host, err) ||
        !request_rule_parse(&pattern->path, arena, arena_printf(arena, "* %s", path), err))
        return error_set(err,
                         "\"%.200s\" is not a host and a path; write \"github.com/our-org/*\", "
                         "with no scheme or user, and ** for any number of segments",
                         text);
    pattern->path.path = without_suffix(arena, &pattern->path.path);
    return true;
}

bool repository_pattern_matches(const struct repository_pattern *pattern, struct arena *arena,
                                const struct request_path *path)
{
    struct request_path bare = without_suffix(arena, path);

    return request_rule_matches(&pattern->path, "POST", &bare, READING_WHOLE, false) &&
           request_rule_matches(&pattern->path, "POST", &bare, READING_SPLIT, false);
}

static bool is_ref_or_pattern(const char *name)
{
    static const char *const forbidden[] = {"..", "//", "/.", ".lock/", "@{"};

    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        if (*at <= ' ' || strchr("\x7f~^:?[\\", *at))
            return false;
    for (size_t i = 0; i < COUNT_OF(forbidden); i++)
        if (strstr(name, forbidden[i]))
            return false;
    return !strncmp(name, "refs/", strlen("refs/")) && !ends_with(name, "/") &&
           !ends_with(name, ".") && !ends_with(name, ".lock");
}

bool ref_name_is_valid(const char *name)
{
    return is_ref_or_pattern(name) && !strchr(name, '*');
}

bool ref_pattern_check(const char *text, struct error *err)
{
    return is_ref_or_pattern(text) ||
           error_set(err,
                     "\"%.200s\" is not the full name of a ref; write \"refs/heads/agent/*\", or "
                     "\"refs/*\" for all",
                     text);
}

bool ref_pattern_matches(const char *pattern, const char *ref)
{
    return fnmatch(pattern, ref, 0) == 0;
}
