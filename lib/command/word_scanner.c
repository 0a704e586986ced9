/* Words: quoting, variables and substitutions. */
#include "lib/base/variables.h"
#include "lib/command/scanner.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef VEC(char) letters;

struct spelling {
    struct scanner *scanner;
    letters text, value;
    bool unknown, wild, guessed, braced;
};

static void read_piece(struct spelling *word, bool quoted);

static void append(struct spelling *word, letters *to, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        VEC_PUSH(word->scanner->scan->arena, to, bytes[i]);
}

static void put(struct spelling *word, const char *bytes, size_t length)
{
    append(word, &word->text, bytes, length);
    append(word, &word->value, bytes, length);
}

/* For what was read since `start`. */
static void put_expansion(struct spelling *word, const char *start, const char *value, bool quoted)
{
    struct scanner *scanner = word->scanner;

    if (!scanner_spend(scanner, 1))
        return;
    append(word, &word->text, start, (size_t)(scanner->at - start));
    if (!value || (!quoted && strpbrk(value, " \t\n*?[")) ||
        word->value.count + strlen(value) > PATH_MAX)
        word->unknown = true;
    else
        append(word, &word->value, value, strlen(value));
}

static void expect(struct scanner *scanner, char closer)
{
    if (*scanner->at == closer)
        scanner->at++;
    else
        scanner_doubt(scanner);
}

static void read_up_to(struct spelling *word, char closer, bool quoted)
{
    struct scanner *scanner = word->scanner;

    if (!scanner_descend(scanner))
        return;
    while (*scanner->at && *scanner->at != closer)
        read_piece(word, quoted);
    scanner->scan->depth--;
    if (closer)
        expect(scanner, closer);
}

static char read_escape(const char **at)
{
    static const char names[] = "abeEfnrtv", codes[] = "\a\b\033\033\f\n\r\t\v";
    const char *name = strchr(names, **at);
    bool hex = **at == 'x' && isxdigit((unsigned char)(*at)[1]);
    char digits[4] = "";
    char *end;

    if (!hex && (**at < '0' || **at > '7'))
        return (char)(name ? (++*at, codes[name - names]) : *(*at)++);
    *at += hex;
    memcpy(digits, *at, strnlen(*at, hex ? 2 : 3));
    long code = strtol(digits, &end, hex ? 16 : 8);
    *at += end - digits;
    return (char)code;
}

/* $'...' has more escapes than we know, so its text may be matched but is not relied on. */
static void read_escaped(struct spelling *word)
{
    struct scanner *scanner = word->scanner;

    while (*scanner->at && *scanner->at != '\'') {
        char c = *scanner->at++;
        if (c == '\\' && *scanner->at)
            c = read_escape(&scanner->at);
        put(word, &c, c != '\0');
    }
    word->unknown = true;
    expect(scanner, '\'');
}

static void read_backquoted(struct spelling *word, bool quoted)
{
    struct scanner *scanner = word->scanner;
    const char *start = scanner->at++;
    letters code = {0};

    for (; *scanner->at && *scanner->at != '`'; scanner->at++) {
        if (scanner->at[0] == '\\' && scanner->at[1] &&
            strchr(quoted ? "$`\\\"" : "$`\\", scanner->at[1]))
            scanner->at++;
        append(word, &code, scanner->at, 1);
    }
    append(word, &code, "", 1);
    expect(scanner, '`');
    scanner_doubt(scanner);
    struct scanner inside = scanner_for(scanner, code.items);
    grammar_read_list(&inside, NULL);
    put_expansion(word, start, NULL, quoted);
}

/* After the "$". Returns the value, if it is known. */
static const char *read_variable(struct spelling *word)
{
    struct scanner *scanner = word->scanner;
    bool braced = *scanner->at == '{';
    const char *name = scanner->at + braced;
    size_t length = isdigit((unsigned char)*name) ? 0 : strspn(name, NAME_CHARACTERS);

    if (length && (!braced || name[length] == '}')) {
        scanner->at = name + length + braced;
        return values_lookup(scanner, arena_strndup(scanner->scan->arena, name, length),
                             &word->guessed);
    }
    scanner->at++;
    if (braced) {
        bool reached = scanner->reached;
        scanner->reached = false;
        read_up_to(&(struct spelling){.scanner = scanner}, '}', false);
        scanner->reached = reached;
    }
    return NULL;
}

static void read_dollar(struct spelling *word, bool quoted)
{
    struct scanner *scanner = word->scanner;
    const char *start = scanner->at++;
    const char *value = NULL;
    char next = *scanner->at;

    if (!quoted && next == '\'') {
        scanner->at++;
        read_escaped(word);
        return;
    }
    if (!quoted && next == '"') {
        word->unknown = true;
        return;
    }
    if (next == '(') {
        if (!word_read_arithmetic(scanner) && *scanner->at) {
            scanner->at++;
            grammar_read_subshell(scanner);
        }
    } else if (next && strchr(NAME_CHARACTERS "{[@*#?$!-", next)) {
        value = read_variable(word);
    } else {
        value = "$";
    }
    put_expansion(word, start, value, quoted);
}

static void read_piece(struct spelling *word, bool quoted)
{
    struct scanner *scanner = word->scanner;

    if (!scanner_spend(scanner, 1))
        return;
    const char *at = scanner->at;
    if (*at == '$') {
        read_dollar(word, quoted);
    } else if (*at == '`') {
        read_backquoted(word, quoted);
    } else if (*at == '"') {
        scanner->at++;
        read_up_to(word, '"', true);
    } else if (*at == '\'' && !quoted) {
        size_t length = strcspn(++at, "'");
        put(word, at, length);
        scanner->at = at + length;
        expect(scanner, '\'');
        scanner_spend(scanner, length);
    } else if (*at == '\\' && at[1] && (!quoted || strchr("$`\"\\\n", at[1]))) {
        put(word, at + 1, at[1] != '\n');
        scanner->at += 2;
    } else {
        word->wild |= !quoted && strchr("*?[", *at);
        word->unknown |=
            !quoted && (*at == '\\' || (word->braced && (*at == ',' || !strncmp(at, "..", 2))));
        word->braced |= !quoted && *at == '{';
        put(word, scanner->at++, 1);
    }
}

void word_read_expansions(const struct scanner *outer, const char *text)
{
    struct scanner scanner = scanner_for(outer, text);

    read_up_to(&(struct spelling){.scanner = &scanner}, '\0', true);
}

bool word_read_arithmetic(struct scanner *scanner)
{
    if (strncmp(scanner->at, "((", 2) != 0)
        return false;
    const char *start = scanner->at + 2;
    const char *end = start;
    for (size_t open = 0; *end && (*end != ')' || open--); end++)
        open += *end == '(';
    if (!scanner_spend(scanner, (size_t)(end - start)) || strncmp(end, "))", 2) != 0)
        return false;
    scanner_doubt(scanner);
    scanner->at = end + 2;
    word_read_expansions(scanner,
                         arena_strndup(scanner->scan->arena, start, (size_t)(end - start)));
    return true;
}

/* bash also expands a "~" after the "=" or a ":" of a word that looks like an assignment. */
static void read_tilde(struct spelling *word, const char *start)
{
    struct scanner *scanner = word->scanner;
    const char *at = scanner->at++;
    size_t name = isdigit((unsigned char)*start) ? 0 : strspn(start, NAME_CHARACTERS);
    bool leads = at == start || (name && start[name] == '=' && at == start + name + 1);
    const char *value = strchr("=:\n", at == start ? '=' : at[-1]) ? NULL : "~";

    if (leads && strchr("/" WORD_ENDS, at[1])) {
        const char *home = variables_get(scanner->scan->variables, SCRIPT_TILDE);
        bool unset = false;
        value = values_lookup(scanner, "HOME", &unset);
        value = unset && home ? home : value;
        word->unknown |= unset && !home;
    }
    put_expansion(word, at, value, true);
    scanner_spend(scanner, name);
}

static const char *finish(struct spelling *word, letters *all)
{
    append(word, all, "", 1);
    return all->items;
}

static void read_array(struct scanner *scanner)
{
    if (!scanner_descend(scanner))
        return;
    struct spelling values = {.scanner = scanner};
    for (bool between = true; *scanner->at && *scanner->at != ')';) {
        if (between && *scanner->at == '#') {
            scanner->at += strcspn(scanner->at, "\n");
            continue;
        }
        if (strncmp(scanner->at, "\\\n", 2) != 0)
            between = strchr(" \t\n", *scanner->at);
        read_piece(&values, false);
    }
    scanner->scan->depth--;
    expect(scanner, ')');
}

bool word_read(struct scanner *scanner, struct word *word)
{
    struct spelling spelling = {.scanner = scanner};
    const char *start = scanner->at;

    for (const char *at; *(at = scanner->at);) {
        if (strchr("<>", at[0]) && at[1] == '(') {
            scanner->at += 2;
            grammar_read_subshell(scanner);
            put_expansion(&spelling, at, NULL, false);
        } else if (at[0] == '(' && at > start && strchr("=?*+@!", at[-1])) {
            /* The values of an array, or an extended pattern. */
            scanner->at++;
            scanner_doubt(scanner);
            if (at[-1] == '=')
                read_array(scanner);
            else
                read_up_to(&(struct spelling){.scanner = scanner}, ')', false);
            put_expansion(&spelling, at, NULL, false);
        } else if (strchr(WORD_ENDS, at[0])) {
            break;
        } else if (at[0] == '~') {
            read_tilde(&spelling, start);
        } else {
            read_piece(&spelling, false);
        }
    }
    if (!scanner_spend(scanner, 0) || scanner->at == start)
        return false;
    const char *source = arena_strndup(scanner->scan->arena, start, (size_t)(scanner->at - start));
    /* bash joins lines before it reads a name. */
    spelling.unknown |= strstr(source, "\\\n") && strpbrk(source, "$~");
    *word = (struct word){.source = source,
                          .text = finish(&spelling, &spelling.text),
                          .value = spelling.unknown ? NULL : finish(&spelling, &spelling.value),
                          .wild = spelling.wild,
                          .guessed = spelling.guessed};
    return true;
}
