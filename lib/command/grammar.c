/* Lists, compound commands and redirections. */
#include "lib/command/scanner.h"

#include <string.h>

#define DIGITS "0123456789"

/* In each of these tables, a sign comes before those that it begins with. */
static const struct {
    const char *sign;
    enum redirection_kind kind;
} signs[] = {
    {"<<<", REDIRECT_TEXT},  {"<<-", REDIRECT_TEXT},      {"<<", REDIRECT_TEXT},
    {"&>>", REDIRECT_WRITE}, {"&>", REDIRECT_WRITE},      {">>", REDIRECT_WRITE},
    {">|", REDIRECT_WRITE},  {">&", REDIRECT_DESCRIPTOR}, {"<&", REDIRECT_DESCRIPTOR},
    {"<>", REDIRECT_WRITE},  {">", REDIRECT_WRITE},       {"<", REDIRECT_READ},
};

static const char *const endings[] = {"&&", "||", "|&", "|", "&", ";;&", ";;", ";&", ";"};

static const struct {
    const char *opener, *closer;
    bool has_heading; /* words that are no command */
} blocks[] = {
    {"if", "fi", false},   {"while", "done", false}, {"until", "done", false},
    {"for", "done", true}, {"select", "done", true}, {"case", "esac", true},
};

static bool take(struct scanner *scanner, const char *text)
{
    bool found = !strncmp(scanner->at, text, strlen(text));

    scanner->at += found ? strlen(text) : 0;
    return found;
}

static void skip_blanks(struct scanner *scanner)
{
    do
        scanner->at += strspn(scanner->at, " \t");
    while (take(scanner, "\\\n"));
    if (*scanner->at == '#')
        scanner->at += strcspn(scanner->at, "\n");
}

static bool take_keyword(struct scanner *scanner, const char *keyword)
{
    size_t length = strlen(keyword);

    if (strncmp(scanner->at, keyword, length) != 0 || !strchr(WORD_ENDS, scanner->at[length]))
        return false;
    scanner->at += length;
    scanner_doubt(scanner);
    return true;
}

static void read_document(struct scanner *scanner, const struct document *document)
{
    const char *start = scanner->at;
    const char *end = start;

    for (bool ended = false; !ended && *(end = scanner->at);) {
        const char *line = end + (document->indented ? strspn(end, "\t") : 0);
        size_t length = strcspn(line, "\n");
        ended = !strncmp(line, document->delimiter, length) && !document->delimiter[length];
        scanner->at = line + length + (line[length] == '\n');
    }
    if (document->expands)
        word_read_expansions(scanner,
                             arena_strndup(scanner->scan->arena, start, (size_t)(end - start)));
}

static void skip_lines(struct scanner *scanner)
{
    for (skip_blanks(scanner); take(scanner, "\n"); skip_blanks(scanner)) {
        VEC_EACH (document, &scanner->documents)
            read_document(scanner, document);
        scanner->documents.count = 0;
    }
}

static bool read_redirection(struct scanner *scanner, struct simple_command *command)
{
    struct arena *arena = scanner->scan->arena;
    const char *start = scanner->at;
    size_t name = *start == '{' ? strspn(start + 1, NAME_CHARACTERS) : 0;
    bool is_named = name && start[name + 1] == '}'; /* {fd}>file */
    const char *at = start + (is_named ? name + 2 : strspn(start, DIGITS));
    size_t i = 0;

    while (i < COUNT_OF(signs) && strncmp(at, signs[i].sign, strlen(signs[i].sign)) != 0)
        i++;
    if (i == COUNT_OF(signs) || at[1] == '(' || (at > start && at[0] == '&'))
        return false;
    if (is_named)
        scanner_doubt(scanner);
    scanner->at = at + strlen(signs[i].sign);
    struct redirection one = {.kind = signs[i].kind,
                              .sign = arena_strndup(arena, start, (size_t)(scanner->at - start))};
    skip_blanks(scanner);
    if (!word_read(scanner, &one.target)) {
        scanner_doubt(scanner);
        return true;
    }
    if (one.kind == REDIRECT_DESCRIPTOR && one.target.text[strspn(one.target.text, DIGITS "-")])
        one.kind = REDIRECT_WRITE;
    if (one.kind == REDIRECT_TEXT && strcmp(signs[i].sign, "<<<") != 0)
        VEC_PUSH(arena, &scanner->documents,
                 (struct document){one.target.text, !strpbrk(one.target.source, "'\"\\"),
                                   signs[i].sign[2] == '-'});
    VEC_PUSH(arena, &command->redirections, one);
    return true;
}

static bool is_assignment(const char *source)
{
    const char *end = source + (strchr(DIGITS, *source) ? 0 : strspn(source, NAME_CHARACTERS));

    return end > source && (*end == '=' || !strncmp(end, "+=", 2) ||
                            (*end == '[' && (strstr(end, "]=") || strstr(end, "]+="))));
}

static void read_simple(struct scanner *scanner, struct simple_command *command)
{
    struct word word;

    for (skip_blanks(scanner);; skip_blanks(scanner)) {
        if (read_redirection(scanner, command))
            continue;
        if (!word_read(scanner, &word))
            return;
        word_list *list = !command->words.count && is_assignment(word.source)
                              ? &command->assignments
                              : &command->words;
        VEC_PUSH(scanner->scan->arena, list, word);
    }
}

/* Reads words for their substitutions alone, up to the keyword `last` or one of `stops`. */
static void skip_words(struct scanner *scanner, const char *last, const char *stops)
{
    struct word word;

    for (skip_blanks(scanner); !strchr(stops, *scanner->at); skip_blanks(scanner)) {
        if (last && take_keyword(scanner, last))
            return;
        if (!word_read_arithmetic(scanner) && !word_read(scanner, &word) && *scanner->at)
            scanner->at++;
    }
}

/* Returns false at the end of the case. */
static bool read_pattern(struct scanner *scanner)
{
    skip_lines(scanner);
    if (take_keyword(scanner, "esac"))
        return false;
    skip_words(scanner, NULL, ")\n");
    take(scanner, ")");
    return true;
}

static bool read_block(struct scanner *scanner)
{
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        if (!take_keyword(scanner, blocks[i].opener))
            continue;
        bool is_case = !strcmp(blocks[i].opener, "case");
        if (blocks[i].has_heading)
            skip_words(scanner, is_case ? "in" : "do", is_case ? ";" : ";\n");
        scanner->reached &= !blocks[i].has_heading;
        if (!is_case || read_pattern(scanner))
            grammar_read_list(scanner, blocks[i].closer);
        return true;
    }
    return false;
}

static bool read_compound(struct scanner *scanner)
{
    bool reached = scanner->reached;

    if (take_keyword(scanner, "{"))
        grammar_read_list(scanner, "}");
    else if (take_keyword(scanner, "[["))
        skip_words(scanner, "]]", ";");
    else if (word_read_arithmetic(scanner))
        return true;
    else if (take(scanner, "("))
        grammar_read_subshell(scanner);
    else if (!read_block(scanner))
        return false;
    scanner->reached = reached;
    return true;
}

/* "NAME ()", "function NAME" or both. */
static bool take_function_heading(struct scanner *scanner)
{
    bool declared = take_keyword(scanner, "function");
    const char *at = scanner->at + strspn(scanner->at, " \t");
    const char *end = at + strspn(at, NAME_CHARACTERS "-.:");
    const char *open = end + strspn(end, " \t");
    const char *close = *open == '(' ? open + 1 + strspn(open + 1, " \t") : "";

    if (!declared && (end == at || *close != ')'))
        return false;
    scanner->at = *close == ')' ? close + 1 : end;
    scanner_doubt(scanner);
    skip_lines(scanner);
    return true;
}

/* With its name, which it has only before a group. */
static bool take_coproc(struct scanner *scanner)
{
    if (!take_keyword(scanner, "coproc"))
        return false;
    skip_blanks(scanner);
    const char *next = scanner->at + strspn(scanner->at, NAME_CHARACTERS);
    next += strspn(next, " \t");
    if (next[0] == '{' && strchr(" \t\n", next[1]))
        scanner->at = next;
    return true;
}

static const char *read_ending(struct scanner *scanner)
{
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (take(scanner, endings[i]))
            return endings[i];
    return ";";
}

/* Returns whether it can be counted on to succeed. */
static bool read_command(struct scanner *scanner, const char **ending)
{
    struct simple_command command = {.inner = scanner->inner};
    bool ordinary = true;

    for (; take_keyword(scanner, "!") || take_coproc(scanner); skip_blanks(scanner))
        ordinary = false;
    if (take_function_heading(scanner))
        scanner->reached = false;
    ordinary &= !read_compound(scanner);
    read_simple(scanner, &command);
    /* As in `time (make)`. */
    if (*scanner->at == '(')
        scanner_doubt(scanner);
    *ending = read_ending(scanner);
    command.ending = **ending == ';' ? ";" : *ending;
    command.folder = scanner->folder;
    command.reached = scanner->reached && !scanner->scan->adrift;
    if (command.words.count || command.assignments.count || command.redirections.count)
        return effects_add(scanner, &command) && ordinary;
    scanner_doubt(scanner);
    return false;
}

static bool take_branch(struct scanner *scanner)
{
    return take_keyword(scanner, "then") || take_keyword(scanner, "elif") ||
           take_keyword(scanner, "else") || take_keyword(scanner, "do");
}

static bool take_closer(struct scanner *scanner, const char *closer)
{
    return closer && (*closer == ')' ? take(scanner, closer) : take_keyword(scanner, closer));
}

void grammar_read_list(struct scanner *scanner, const char *closer)
{
    bool reached = scanner->reached;
    bool succeeded = true; /* for certain: the commands so far that are joined by && and || */
    const char *joint = ";";

    if (!scanner_descend(scanner))
        return;
    for (skip_lines(scanner); scanner_spend(scanner, 1) && *scanner->at; skip_lines(scanner)) {
        if (take_closer(scanner, closer))
            break;
        if (take_branch(scanner)) {
            reached = false;
            continue;
        }
        if (take(scanner, ")")) {
            scanner_doubt(scanner);
            continue;
        }
        bool both = !strcmp(joint, "&&") || (*joint == ';' && scanner->scan->stops_on_error);
        bool either = !strcmp(joint, "||");
        bool piped = *joint == '|' && !either;
        scanner->reached = reached && !either && (piped ? scanner->reached : succeeded || !both);
        bool succeeds = read_command(scanner, &joint);
        succeeded = either ? succeeded || succeeds : succeeds && scanner->reached;
        if (*joint != ';' || !joint[1])
            continue;
        scanner_doubt(scanner);
        if (closer && !strcmp(closer, "esac") && !read_pattern(scanner))
            break;
    }
    if (*joint == '|' || !strcmp(joint, "&&"))
        scanner_doubt(scanner);
    scanner->scan->depth--;
}

void grammar_read_subshell(struct scanner *scanner)
{
    struct scanner inside = scanner_for(scanner, scanner->at);

    scanner_doubt(scanner);
    grammar_read_list(&inside, ")");
    scanner->at = inside.at;
    VEC_EACH (document, &inside.documents)
        VEC_PUSH(scanner->scan->arena, &scanner->documents, *document);
}
