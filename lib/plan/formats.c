#include "lib/plan/formats.h"

#include "lib/base/text.h"
#include "lib/plan/masker.h"

#include <ctype.h>
#include <string.h>

#define BLANKS " \t\f\r"

enum {
    XML_DEPTH_LIMIT = 64
};

/* Users choose these names, as in "ossrhPassword" and "gpr.key", so any that may be a secret's is.
 */
static const char *const secret_parts[] = {"password", "passwd",     "passphrase", "token",
                                           "secret",   "credential", "authident",  "authorization"};
static const char *const secret_endings[] = {"key", "_auth", ".auth", "pass",  "pwd",
                                             "pw",  "pat",   "otp",   "keyid", "license"};

static bool names_secret(const char *name)
{
    /* In an .npmrc, a registry's address comes before the name. */
    name = strchr(name, ':') ? strrchr(name, ':') + 1 : name;
    size_t length = strlen(name);

    for (size_t i = 0; i < COUNT_OF(secret_parts); i++)
        if (strcasestr(name, secret_parts[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(secret_endings); i++)
        if (length >= strlen(secret_endings[i]) &&
            !strcasecmp(name + length - strlen(secret_endings[i]), secret_endings[i]))
            return true;
    return false;
}

static char *trim(char *text)
{
    size_t length = strlen(text += strspn(text, BLANKS "\n\"'"));

    while (length && strchr(BLANKS "\n\"'", text[length - 1]))
        text[--length] = '\0';
    return text;
}

/* A switch, a placeholder, or a reference such as ${NPM_TOKEN} and ${env.PASSWORD}. */
static bool is_harmless(const char *value)
{
    size_t name = strncmp(value, "${", 2) ? 0 : strcspn(value, ":-} ");

    return !strcmp(value, "true") || !strcmp(value, "false") ||
           (name && !strcmp(value + name, "}")) ||
           !strncmp(value, MASK_PLACEHOLDER_START, strlen(MASK_PLACEHOLDER_START));
}

static bool is_secret(struct arena *arena, const char *name, const char *value)
{
    return (names_secret(trim(arena_strdup(arena, name))) &&
            !is_harmless(trim(arena_strdup(arena, value)))) ||
           strstr(value, "PRIVATE KEY");
}

struct syntax {
    const char *comments;   /* the letters that start one */
    const char *separators; /* between a name and its value */
    bool continues;         /* after a backslash at the end of a line */
};

/* Cuts the next line off `rest`. */
static char *next_line(char **rest, bool continues)
{
    char *line = *rest;
    char *end = line;

    for (; *end && *end != '\n' && *end != '\r'; end++)
        if (continues && end[0] == '\\' && end[1])
            end += end[1] == '\r' && end[2] == '\n' ? 2 : 1;
    *rest = *end ? end + 1 + (end[0] == '\r' && end[1] == '\n') : NULL;
    *end = '\0';
    return line;
}

static const char *clean_lines(struct arena *arena, const char *text, const struct syntax *syntax)
{
    char *rest = arena_strdup(arena, text_skip_mark(text));
    char *kept = arena_alloc(arena, strlen(text) + 2);
    char *end = kept;

    while (rest && *rest) {
        bool is_comment = strchr(syntax->comments, rest[strspn(rest, " \t\f")]);
        const char *line = next_line(&rest, syntax->continues && !is_comment);
        const char *start = line + strspn(line, BLANKS);
        size_t length = strcspn(start, syntax->separators);
        if (is_comment)
            continue;
        if (start[0] && start[0] != '[' && !start[length])
            return NULL;
        const char *value = start + length + strspn(start + length, syntax->separators);
        if (!is_secret(arena, arena_strndup(arena, start, length), value))
            end = stpcpy(stpcpy(end, line), "\n");
    }
    return kept;
}

const char *formats_clean_npmrc(struct arena *arena, const char *text)
{
    return clean_lines(arena, text, &(struct syntax){"#;", "=", false});
}

const char *formats_clean_properties(struct arena *arena, const char *text)
{
    return clean_lines(arena, text, &(struct syntax){"#!", "=: \t\f", true});
}

/* The colon that ends a line's key, or NULL. */
static const char *find_yaml_colon(const char *line)
{
    const char *colon = strchr(line, ':');

    while (colon && !strchr(" \t", colon[1]))
        colon = strchr(colon + 1, ':');
    return colon;
}

/* A secret's line goes, and with it all that is indented further. */
const char *formats_clean_yaml(struct arena *arena, const char *text)
{
    char *rest = arena_strdup(arena, text_skip_mark(text));
    char *kept = arena_alloc(arena, strlen(text) + 2);
    char *end = kept;
    size_t secret_indent = SIZE_MAX;

    while (rest && *rest) {
        char *line = next_line(&rest, false);
        size_t indent = strspn(line, " ");
        if (strchr("#", line[indent]) || indent > secret_indent)
            continue;
        *(strstr(line, " #") ?: strchr(line, '\0')) = '\0';
        const char *colon = find_yaml_colon(line);
        const char *name = colon ? arena_strndup(arena, line, (size_t)(colon - line)) : "";
        const char *value = colon ? colon + 1 : line;
        if ((!colon && line[indent] != '-') ||
            (strpbrk(value, "{&") && (strcasestr(value, "auth") || strchr(value, '&'))))
            return NULL;
        secret_indent = is_secret(arena, name, value) ? indent : SIZE_MAX;
        if (secret_indent == SIZE_MAX)
            end = stpcpy(stpcpy(end, line), "\n");
    }
    return kept;
}

struct xml {
    struct arena *arena;
    const char *at;
    char *end; /* of what is kept */
    const char *open[XML_DEPTH_LIMIT];
    size_t depth;
};

/* A server's headers have a name and a value, which is most often a token. */
static bool xml_in_secret(const struct xml *xml, const char *text)
{
    for (size_t i = 0; i < xml->depth; i++) {
        bool is_header =
            !strcmp(xml->open[i], "value") && i > 1 && !strcmp(xml->open[1], "servers");
        if (is_secret(xml->arena, is_header ? "secret" : xml->open[i], text))
            return true;
    }
    return false;
}

static void xml_take(struct xml *xml, const char *until, bool keeps)
{
    if (keeps)
        xml->end = mempcpy(xml->end, xml->at, (size_t)(until - xml->at));
    xml->at = until;
}

static void xml_take_text(struct xml *xml, const char *until)
{
    xml_take(xml, until,
             !xml_in_secret(xml, arena_strndup(xml->arena, xml->at, (size_t)(until - xml->at))));
}

static bool xml_take_tag(struct xml *xml)
{
    const char *close = strchr(xml->at, '>');
    bool ends = xml->at[1] == '/';
    const char *start = xml->at + 1 + ends;
    const char *name = arena_strndup(xml->arena, start, strcspn(start, BLANKS "\n/>"));

    if (!close || (!isalpha((unsigned char)name[0]) && name[0] != '?' && name[0] != '_'))
        return false;
    if (ends && (!xml->depth || strcmp(xml->open[--xml->depth], name) != 0))
        return false;
    if (!ends && close[-1] != '/' && name[0] != '?') {
        if (xml->depth == XML_DEPTH_LIMIT)
            return false;
        xml->open[xml->depth++] = name;
    }
    xml_take(xml, close + 1, true);
    return true;
}

static bool xml_take_next(struct xml *xml)
{
    const char *until;

    if (!strncmp(xml->at, "<!--", 4)) {
        if ((until = strstr(xml->at, "-->")))
            xml_take(xml, until + 3, false);
    } else if (!strncmp(xml->at, "<![CDATA[", 9)) {
        if ((until = xml->depth > 1 ? strstr(xml->at, "]]>") : NULL))
            xml_take_text(xml, until + 3);
    } else if (xml->at[0] == '<') {
        return xml_take_tag(xml);
    } else {
        until = strchrnul(xml->at, '<');
        if (xml->depth < 2 && xml->at + strspn(xml->at, BLANKS "\n") < until)
            return false;
        xml_take_text(xml, until);
    }
    return until != NULL;
}

const char *formats_clean_xml(struct arena *arena, const char *text)
{
    char *kept = arena_alloc(arena, strlen(text) + 1);
    struct xml xml = {.arena = arena, .at = text_skip_mark(text), .end = kept};

    while (*xml.at)
        if (!xml_take_next(&xml))
            return NULL;
    return xml.depth ? NULL : kept;
}
