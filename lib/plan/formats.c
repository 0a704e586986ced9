#include "lib/plan/formats.h"

#include "lib/base/text.h"
#include "lib/credentials/names.h"
#include "lib/plan/logins.h"
#include "lib/plan/masker.h"

#include <ctype.h>
#include <string.h>

#define BLANKS " \t\f\r"

enum {
    XML_DEPTH_LIMIT = 64,
    SWITCH_NAME_LIMIT = 24,
};

/* Users choose these names, as in "ossrhPassword" and "gpr.key", so any that may be a secret's is.
 */
static const char *const secret_parts[] = {"password", "passwd",     "passphrase", "token",
                                           "secret",   "credential", "authident",  "authorization"};
static const char *const secret_endings[] = {"key",     "auth", "pass", "pwd", "login", "dsn",
                                             "webhook", "pw",   "pat",  "otp", "keyid", "license"};

static bool names_secret(const char *name, const char *value)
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
    return credential_name_is_secret(name, value);
}

static char *trim(char *text)
{
    size_t length = strlen(text += strspn(text, BLANKS "\n\"'"));

    while (length && strchr(BLANKS "\n\"'", text[length - 1]))
        text[--length] = '\0';
    return text;
}

/* A switch, a placeholder, or a reference such as ${NPM_TOKEN}, ${TOKEN:-} and ${env.PASSWORD}. */
static bool is_harmless(const char *value)
{
    size_t name = strncmp(value, "${", 2) ? 0 : strcspn(value, ":-} ");

    return !strcmp(value, "true") || !strcmp(value, "false") ||
           (name && !strcmp(value + name + strspn(value + name, ":-"), "}")) ||
           !strncmp(value, MASK_PLACEHOLDER_START, strlen(MASK_PLACEHOLDER_START));
}

static bool is_secret(struct arena *arena, const char *name, const char *value)
{
    const char *bare = trim(arena_strdup(arena, value));

    return (names_secret(trim(arena_strdup(arena, name)), bare) && !is_harmless(bare)) ||
           strstr(value, "PRIVATE KEY");
}

/* The value without the logins in its URLs and options. It never grows. */
static const char *clean_value(struct arena *arena, const char *name, const char *value)
{
    if (is_harmless(trim(arena_strdup(arena, value))))
        return value;
    const char *start = strcasestr(name, "proxy") ? "proxy=" : "=";
    const char *cleaned = logins_remove(arena, arena_printf(arena, "%s%s", start, value), false);

    return cleaned + strnlen(cleaned, strlen(start));
}

/* Takes each -Dname=value with a secret out of a JVM's options. */
static void cut_java_options(struct arena *arena, char *line)
{
    for (char *at = line; (at = strstr(at, "-D"));) {
        size_t name = strcspn(at, "=" BLANKS "\n");
        char *value = at + name + 1;
        if (at[name] != '=' || (at > line && isalnum((unsigned char)at[-1]))) {
            at += name;
            continue;
        }
        char *end = value + strspn(value, "\\\r\n");
        end += end > value ? strspn(end, BLANKS) : 0;
        const char *quote = *end == '"' || *end == '\'' ? strchr(end + 1, *end) : NULL;
        end = quote ? (char *)quote + 1 : end + strcspn(end, BLANKS "\n");
        if (is_secret(arena, arena_strndup(arena, at + 2, name - 2),
                      arena_strndup(arena, value, (size_t)(end - value))))
            memmove(at, end, strlen(end) + 1);
        else
            at = end;
    }
}

struct syntax {
    const char *comments;   /* the letters that start one */
    const char *separators; /* between a name and its value */
    bool continues;         /* after a backslash at the end of a line */
    bool ends_in_comment;   /* one may follow a value that has no quotes around its letter */
};

/* `save-exact` stands for `save-exact=true`. Any other lone word may be a piece of a secret. */
static bool is_lone_switch(const char *word, bool follows_secret)
{
    size_t length = strspn(word, "abcdefghijklmnopqrstuvwxyz-.");

    return !follows_secret && length <= SWITCH_NAME_LIMIT &&
           !word[length + strspn(word + length, BLANKS)];
}

static void cut_comment(char *line, const char *letters)
{
    char quote = '\0';

    for (; *line && (quote || !strchr(letters, *line)); line++)
        if (*line == '\\' && line[1])
            line++;
        else if (quote ? *line == quote : *line == '"' || *line == '\'')
            quote = (char)(quote ? '\0' : *line);
    *line = '\0';
}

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
    bool was_secret = false;

    while (rest && *rest) {
        bool is_comment = strchr(syntax->comments, rest[strspn(rest, " \t\f")]);
        char *line = next_line(&rest, syntax->continues && !is_comment);
        if (is_comment)
            continue;
        /* Logins first, as a password in a URL may have a comment's letter in it. */
        if (syntax->ends_in_comment)
            cut_comment(logins_cut_user_info(line), syntax->comments);
        cut_java_options(arena, line);
        const char *start = line + strspn(line, BLANKS);
        size_t length = strcspn(start, syntax->separators);
        if (start[0] && start[0] != '[' && !start[length] && !is_lone_switch(start, was_secret))
            return NULL;
        const char *value = start + length + strspn(start + length, syntax->separators);
        const char *name = arena_strndup(arena, start, length);
        was_secret = start[0] ? is_secret(arena, name, value) : was_secret;
        if (was_secret && start[0])
            continue;
        end = mempcpy(end, line, (size_t)(value - line));
        end = stpcpy(stpcpy(end, clean_value(arena, name, value)), "\n");
    }
    return kept;
}

const char *formats_clean_npmrc(struct arena *arena, const char *text)
{
    return clean_lines(arena, text, &(struct syntax){"#;", "=", false, true});
}

const char *formats_clean_properties(struct arena *arena, const char *text)
{
    return clean_lines(arena, text, &(struct syntax){"#!", "=: \t\f", true, false});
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
    bool of_packages = false;

    while (rest && *rest) {
        char *line = next_line(&rest, false);
        size_t indent = strspn(line, " ");
        if (strchr("#", line[indent]) || indent > secret_indent)
            continue;
        *(strstr(line, " #") ?: strchr(line, '\0')) = '\0';
        const char *colon = find_yaml_colon(line);
        const char *name = colon ? arena_strndup(arena, line, (size_t)(colon - line)) : "";
        const char *value = colon ? colon + 1 : line;
        const char *start = value + strspn(value, " \t-");
        if ((!colon && line[indent] != '-') || start[0] == '&' || strpbrk(name, "{[") ||
            (strchr("{[", start[0]) && (strcasestr(value, "npmAuth") || strchr(value, '&'))))
            return NULL;
        if (!indent)
            of_packages = !strncmp(line, "packageExtensions", strlen("packageExtensions"));
        /* Scopes, hosts and packages have any name, as "design-tokens" and "jsonwebtoken". */
        bool is_free = (!start[0] || of_packages) && !strcasestr(name, "npmAuth");
        secret_indent = !is_free && is_secret(arena, name, value) ? indent : SIZE_MAX;
        if (secret_indent != SIZE_MAX)
            continue;
        end = stpcpy(end, logins_cut_user_info(arena_strndup(arena, line, (size_t)(value - line))));
        end = stpcpy(stpcpy(end, clean_value(arena, name, value)), "\n");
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

/* Each text is cleaned by itself, so that no tag is cut off with a secret. */
static void xml_take_text(struct xml *xml, const char *until)
{
    char *text = arena_strndup(xml->arena, xml->at, (size_t)(until - xml->at));

    if (!xml_in_secret(xml, text)) {
        cut_java_options(xml->arena, text);
        xml->end = stpcpy(
            xml->end, clean_value(xml->arena, xml->depth ? xml->open[xml->depth - 1] : "", text));
    }
    xml->at = until;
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
    const char *tag = arena_strndup(xml->arena, xml->at, (size_t)(close + 1 - xml->at));
    xml->end = stpcpy(xml->end, clean_value(xml->arena, "", tag));
    xml->at = close + 1;
    return true;
}

static bool xml_take_next(struct xml *xml)
{
    const char *until;

    if (!strncmp(xml->at, "<!--", 4)) {
        if ((until = strstr(xml->at + 4, "-->")))
            xml_take(xml, until + 3, false);
    } else if (!strncmp(xml->at, "<![CDATA[", 9)) {
        if (!(until = xml->depth > 1 ? strstr(xml->at, "]]>") : NULL))
            return false;
        xml_take(xml, xml->at + 9, true);
        xml_take_text(xml, until);
        xml_take(xml, until + 3, true);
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

struct toml {
    struct arena *arena;
    const char *at;
    char *end;             /* of what is kept */
    const char *table;     /* the last heading */
    const char *first_key; /* of this statement; NULL before its "=" */
    const char *key;       /* the last one, which may be an inline table's */
    const char *word;      /* where the next key starts, in what is kept */
    int depth;
};

/* In [env], a table such as API_KEY = { value = "x" } is as secret as its name. */
static bool toml_in_secret(const struct toml *toml, const char *value)
{
    const char *outer = arena_printf(toml->arena, "%s.%s", toml->table, toml->first_key);
    const char *last = strrchr(toml->key, '.') ?: toml->key;

    if (strstr(last, "provider") || strstr(toml->table, "alias"))
        return false;
    return is_secret(toml->arena, last, value) ||
           (!strncmp(outer + (outer[0] == '.'), "env.", strlen("env.")) &&
            (is_secret(toml->arena, toml->table, value) ||
             is_secret(toml->arena, toml->first_key, value)));
}

static bool toml_take_string(struct toml *toml)
{
    char quote = toml->at[0];
    size_t marks = toml->at[1] == quote && toml->at[2] == quote ? 3 : 1;
    const char *start = toml->at + marks;
    const char *close = start;

    for (; strncmp(close, toml->at, marks) != 0 || (marks == 3 && close[3] == quote); close++) {
        close += quote == '"' && close[0] == '\\';
        if (!*close || (marks == 1 && *close == '\n'))
            return false;
    }
    const char *text = arena_strndup(toml->arena, start, (size_t)(close - start));
    if (toml->first_key && close[marks + strspn(close + marks, " \t")] != '=')
        text = toml_in_secret(toml, text) ? "" : clean_value(toml->arena, toml->key, text);
    else
        text = clean_value(toml->arena, "", text);
    toml->end = mempcpy(stpcpy(mempcpy(toml->end, close, marks), text), close, marks);
    toml->at = close + marks;
    return true;
}

/* At the end of a line that ends a statement. It must have been a heading or a setting. */
static bool toml_end_statement(struct toml *toml)
{
    char *text = trim(arena_strndup(toml->arena, toml->word, (size_t)(toml->end - toml->word)));
    bool is_setting = toml->first_key;

    if (!is_setting && text[0] == '[')
        toml->table = trim(arena_strndup(toml->arena, text + 1, strcspn(text + 1, "]")));
    toml->first_key = NULL;
    toml->word = toml->end;
    return is_setting || !text[0] || text[0] == '[';
}

static bool toml_take_sign(struct toml *toml)
{
    char sign = *toml->at++;

    if (sign == '=') {
        toml->key = trim(arena_strndup(toml->arena, toml->word, (size_t)(toml->end - toml->word)));
        toml->first_key = toml->first_key ?: toml->key;
        /* A value without quotes is no string, but may be meant for one. */
        const char *value = toml->at + strspn(toml->at, " \t");
        const char *bare = arena_strndup(toml->arena, value, strcspn(value, BLANKS "\n,}#"));
        if (!strchr("\"'[{", value[0]) && toml_in_secret(toml, bare))
            return false;
    }
    toml->depth += (sign == '[' || sign == '{') - (sign == ']' || sign == '}');
    *toml->end++ = sign;
    if (sign == '{' || sign == ',')
        toml->word = toml->end;
    return sign != '\n' || toml->depth || toml_end_statement(toml);
}

/* A secret's string is emptied, so the file keeps its shape. */
const char *formats_clean_toml(struct arena *arena, const char *text)
{
    char *kept = arena_alloc(arena, strlen(text) + 1);
    struct toml toml = {
        .arena = arena, .at = text_skip_mark(text), .end = kept, .table = "", .word = kept};

    while (*toml.at)
        if (*toml.at == '#')
            toml.at += strcspn(toml.at, "\r\n");
        else if (!(strchr("\"'", *toml.at) ? toml_take_string(&toml) : toml_take_sign(&toml)))
            return NULL;
    return !toml.depth && toml_end_statement(&toml) ? kept : NULL;
}
