#include "lib/policy/parse/syntax.h"

#include "lib/base/path.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct scanner {
    struct parse *parse;
    const char *at;
    VEC(char) out;
    char last;       /* the last character outside comments and spaces */
    size_t comma_at; /* in `out`, of a comma that follows a value; else 0 */
    unsigned depth;
    unsigned includes_open;
    size_t bytes; /* of all files so far */
    unsigned members[DOCUMENT_MAX_DEPTH + 1];
};

static void emit(struct scanner *scan, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        VEC_PUSH(scan->parse->arena, &scan->out, bytes[i]);
}

static void skip_to(struct scanner *scan, const char *end)
{
    emit(scan, " ", 1);
    for (; scan->at < end; scan->at++) {
        if (*scan->at == '\n') {
            emit(scan, "\n", 1);
            scan->parse->line++;
        }
    }
}

/* libconfig takes an open comment for the end of the file, and json-c misses a doubled star. */
static bool skip_block_comment(struct scanner *scan)
{
    const char *end = strstr(scan->at + 2, "*/");

    if (!end)
        return error_set(scan->parse->err, "this comment has no closing */");
    skip_to(scan, end + 2);
    return true;
}

static bool copy_string(struct scanner *scan)
{
    struct parse *parse = scan->parse;
    const char *nul = parse->syntax == SYNTAX_JSON ? "\\u0000" : "\\x00";
    const char *end = scan->at + 1;
    char tag[48];

    /* libconfig would join the two, making one useless rule of two. */
    if (scan->last == '"')
        return error_set(parse->err, "two strings follow each other; put a comma between them");
    for (; *end != '"'; end++) {
        if (!strncasecmp(end, nul, strlen(nul)))
            return error_set(parse->err, "a string may not hold a NUL (%s)", nul);
        /* Some releases of libconfig make control characters of these, and others keep them. */
        if (*end == '\\' && parse->syntax == SYNTAX_CONF && end[1] && strchr("abv", end[1]))
            return error_set(parse->err, "\\%c is ambiguous in a string; double the backslash",
                             end[1]);
        if (*end == '\\')
            end++;
        if (!*end || *end == '\n')
            return error_set(parse->err, "this string has no closing quote on its line");
    }
    emit(scan, tag, (size_t)snprintf(tag, sizeof(tag), "\"%u.%zu ", parse->line, scan->out.count));
    emit(scan, scan->at + 1, (size_t)(end - scan->at));
    scan->at = end + 1;
    scan->last = '"';
    scan->comma_at = 0;
    return true;
}

static bool starts_conf_number(const struct scanner *scan)
{
    return scan->parse->syntax == SYNTAX_CONF && isdigit((unsigned char)*scan->at) &&
           strchr("=:[(,+-", scan->last);
}

/* libconfig keeps only the low 32 bits of a number that has no L. */
static bool starts_long_number(const struct scanner *scan)
{
    char *end;

    if (!starts_conf_number(scan))
        return false;
    return strtoull(scan->at, &end, strncasecmp(scan->at, "0x", 2) ? 10 : 16) > INT_MAX &&
           *end != 'L';
}

static bool copy_symbol(struct scanner *scan)
{
    struct error *err = scan->parse->err;
    char symbol = *scan->at;

    if (symbol == '\'' || (unsigned char)symbol >= 0x80)
        return error_set(err, "unexpected character; write strings in plain double quotes (\"), "
                              "with plain spaces between them");
    if (starts_long_number(scan))
        return error_set(err, "a number above %d needs an L after it", INT_MAX);
    /* libconfig 1.5 reads it as decimal, and 1.7 as octal. */
    if (starts_conf_number(scan) && symbol == '0' && isdigit((unsigned char)scan->at[1]))
        return error_set(err, "a number with a leading 0 is ambiguous; leave the 0 out");
    if (strchr("{[(", symbol)) {
        if (++scan->depth > DOCUMENT_MAX_DEPTH)
            return error_set(err, "nested more than %d deep", DOCUMENT_MAX_DEPTH);
        scan->members[scan->depth] = 0;
    } else if (strchr("}])", symbol)) {
        if (scan->depth)
            scan->depth--;
        if (scan->comma_at)
            scan->out.items[scan->comma_at] = ' ';
    } else if (strchr("=:", symbol) && scan->parse->syntax == SYNTAX_CONF) {
        if (++scan->members[scan->depth] > DOCUMENT_MAX_MEMBERS)
            return error_set(err, "more than %d keys in one group", DOCUMENT_MAX_MEMBERS);
    }
    scan->comma_at = symbol == ',' && !strchr("{[(,", scan->last) ? scan->out.count : 0;
    scan->last = symbol;
    emit(scan, scan->at++, 1);
    return true;
}

static bool scan_text(struct scanner *scan, const char *text);

static void start_stretch(struct scanner *scan, const char *name, unsigned line)
{
    struct parse *parse = scan->parse;

    emit(scan, "\n", 1);
    VEC_PUSH(parse->arena, &parse->document->includer->stretches,
             (struct stretch){++parse->line, name, line});
}

/* libconfig would open the file itself, unchecked. A relative path starts beside the includer. */
static bool include(struct scanner *scan)
{
    struct parse *parse = scan->parse;
    struct includer *includer = parse->document->includer;
    const char *start = scan->at + strcspn(scan->at, " \t\"\n");

    if (!includer)
        return error_set(parse->err, "@include works only in sbxsh's managed files; give the other "
                                     "file a --settings of its own");
    bool spelt =
        !strcmp(arena_strndup(parse->arena, scan->at, (size_t)(start - scan->at)), "@include");
    start += strspn(start, " \t");
    size_t length = *start == '"' ? strcspn(start + 1, "\"\\\n") : 0;
    if (!spelt || !length || start[length + 1] != '"')
        return error_set(parse->err, "write @include \"FILE\"");
    if (scan->includes_open == INCLUDE_MAX_DEPTH ||
        includer->stretches.count >= 2UL * INCLUDE_MAX_FILES)
        return error_set(parse->err,
                         "@include goes more than %d deep, or past %d files; is there a loop?",
                         INCLUDE_MAX_DEPTH, INCLUDE_MAX_FILES);

    struct stretch here = document_locate(parse->document, parse->line);
    const char *path = path_join(parse->arena, path_parent(parse->arena, here.name),
                                 arena_strndup(parse->arena, start + 1, length));
    const char *text = includer->fetch(includer->context, path, parse->err);
    if (!text)
        return false;
    scan->includes_open++;
    start_stretch(scan, path, 1);
    if (!scan_text(scan, text))
        return false;
    start_stretch(scan, here.name, here.line);
    scan->includes_open--;
    scan->at = start + length + 2;
    return true;
}

static bool scan_next(struct scanner *scan)
{
    const char *at = scan->at;
    size_t spaces = strspn(at, " \t\r\n\f");

    if (spaces)
        skip_to(scan, at + spaces);
    else if (!strncmp(at, "//", 2) || (*at == '#' && scan->parse->syntax == SYNTAX_CONF))
        skip_to(scan, at + strcspn(at, "\r\n"));
    else if (!strncmp(at, "/*", 2))
        return skip_block_comment(scan);
    else if (*at == '@')
        return include(scan);
    else
        return *at == '"' ? copy_string(scan) : copy_symbol(scan);
    return true;
}

static bool scan_text(struct scanner *scan, const char *text)
{
    scan->bytes += strlen(text);
    if (scan->bytes > DOCUMENT_MAX_BYTES)
        return error_set(scan->parse->err, "with what it includes, larger than %d bytes",
                         DOCUMENT_MAX_BYTES);
    for (scan->at = text + (strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3); *scan->at;) {
        if (!scan_next(scan))
            return false;
    }
    return true;
}

const char *syntax_prepare(struct parse *parse, const char *text)
{
    struct scanner scan = {.parse = parse};

    if (!scan_text(&scan, text))
        return NULL;
    emit(&scan, "", 1);
    return scan.out.items;
}

const char *syntax_untag(struct parse *parse, const char *tagged, unsigned *line)
{
    const char *space = strchr(tagged, ' ');

    *line = (unsigned)strtoul(tagged, NULL, 10);
    return arena_strdup(parse->arena, space ? space + 1 : tagged);
}
