#include "lib/host/request_rule.h"

#include "lib/host/percent.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

static void split(string_list *parts, struct arena *arena, const char *text, const char *separators)
{
    char *rest = arena_strdup(arena, text);

    for (const char *part; (part = strtok_r(rest, separators, &rest));)
        VEC_PUSH(arena, parts, part);
}

static const char *ambiguity_of(const char *decoded, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)decoded[i];
        if (byte < ' ' || byte == 0x7f)
            return "a control character";
        if (byte == '\\')
            return "a backslash";
        if (byte == ';')
            return "a semicolon";
        if (byte == '?' || byte == '#')
            return "an encoded \"?\" or \"#\"";
        /* These begin only the overlong forms of ASCII. */
        if (byte == 0xc0 || byte == 0xc1)
            return "invalid UTF-8";
        if (byte == '%' && isxdigit((unsigned char)decoded[i + 1]) &&
            isxdigit((unsigned char)decoded[i + 2]))
            return "an escape that is encoded twice";
    }
    return NULL;
}

const char *request_path_parse(struct request_path *path, struct arena *arena, const char *text)
{
    const char *raw = arena_strndup(arena, text, strcspn(text, "?"));
    string_list encoded = {0};

    *path = (struct request_path){0};
    if (*raw && *raw != '/')
        return "no leading slash";
    if (strchr(raw, '#'))
        return "a fragment";
    if (strstr(raw, "//"))
        return "an empty segment";
    split(&encoded, arena, raw, "/");
    VEC_EACH (segment, &encoded) {
        size_t length = strlen(*segment);
        if (!percent_is_valid(*segment))
            return "an invalid escape";
        const char *decoded = percent_decode(arena, *segment, &length);
        const char *ambiguity = ambiguity_of(decoded, length);
        if (ambiguity)
            return ambiguity;
        VEC_PUSH(arena, &path->segments[READING_WHOLE], decoded);
        split(&path->segments[READING_SPLIT], arena, decoded, "/");
    }
    VEC_EACH (segment, &path->segments[READING_SPLIT])
        if (!(*segment)[strspn(*segment, ". ")] && strcmp(*segment, "...") != 0)
            return "a dot segment";
    return NULL;
}

static bool parse_methods(struct request_rule *rule, struct arena *arena, const char *text)
{
    if (!strcmp(text, "*"))
        return true;
    split(&rule->methods, arena, text, ", \t");
    return rule->methods.count &&
           !text[strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_., \t")];
}

bool request_rule_parse(struct request_rule *rule, struct arena *arena, const char *text,
                        struct error *err)
{
    size_t length = strcspn(text, "/");
    const char *pattern = text + length;

    *rule = (struct request_rule){0};
    while (length && isblank((unsigned char)text[length - 1]))
        length--;
    if (!*pattern || text + length == pattern ||
        !parse_methods(rule, arena, arena_strndup(arena, text, length)))
        return error_set(
            err, "\"%s\" is not methods and a path; write \"GET,POST /v1/**\" or \"* /v1\"", text);
    if (strpbrk(pattern, "?[ \t"))
        return error_set(err,
                         "\"%s\" holds \"?\", \"[\" or a blank; a rule names one path, with "
                         "no query, and its only wildcards are * and **",
                         text);
    const char *ambiguity = request_path_parse(&rule->path, arena, pattern);
    if (ambiguity)
        return error_set(err, "\"%s\" can match no request, since its path has %s", text,
                         ambiguity);
    VEC_EACH (segment, &rule->path.segments[READING_SPLIT])
        if (strstr(*segment, "**") && strcmp(*segment, "**") != 0)
            return error_set(err, "in \"%s\", ** must be a whole segment, as in /a/**/b", text);
    return true;
}

static bool matches_method(const struct request_rule *rule, const char *method, bool any_case)
{
    int (*compare)(const char *, const char *) = any_case ? strcasecmp : strcmp;

    VEC_EACH (listed, &rule->methods)
        if (!compare(*listed, method) || (!strcmp(*listed, "GET") && !compare("HEAD", method)))
            return true;
    return rule->methods.count == 0;
}

/* Only the last "**" is ever retried, which keeps a hostile path from costing much. */
static bool matches_path(const string_list *pattern, const string_list *path, int flags)
{
    size_t wanted = 0;
    size_t found = 0;
    size_t after_stars = 0;
    size_t retry = 0;

    while (found < path->count || wanted < pattern->count) {
        const char *part = wanted < pattern->count ? pattern->items[wanted] : NULL;
        if (part && !strcmp(part, "**")) {
            after_stars = ++wanted;
            retry = found;
        } else if (part && found < path->count && fnmatch(part, path->items[found], flags) == 0) {
            wanted++;
            found++;
        } else if (after_stars && retry < path->count) {
            wanted = after_stars;
            found = ++retry;
        } else {
            return false;
        }
    }
    return true;
}

bool request_rule_matches(const struct request_rule *rule, const char *method,
                          const struct request_path *path, enum path_reading reading, bool any_case)
{
    return matches_method(rule, method, any_case) &&
           matches_path(&rule->path.segments[reading], &path->segments[reading],
                        any_case ? FNM_CASEFOLD : 0);
}
