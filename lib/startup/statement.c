#include "lib/startup/statement.h"

#include <string.h>

enum {
    NAME_MOST = 16
};

/* The commonest come first. */
static const struct {
    char name[NAME_MOST + 1];
    unsigned roles;
} known[] = {
    {"if", ROLE_KEYWORD},
    {"then", ROLE_KEYWORD},
    {"[", 0},
    {"[[", 0},
    {"fi", 0},
    {"}", 0},
    {"local", ROLE_DECLARES},
    {"return", 0},
    {"echo", 0},
    {"else", ROLE_KEYWORD},
    {"elif", ROLE_KEYWORD},
    {"do", ROLE_KEYWORD},
    {"while", ROLE_KEYWORD},
    {"until", ROLE_KEYWORD},
    {"{", ROLE_KEYWORD},
    {"!", ROLE_KEYWORD},
    {"and", ROLE_KEYWORD},
    {"or", ROLE_KEYWORD},
    {"not", ROLE_KEYWORD},
    {"begin", ROLE_KEYWORD},
    {"builtin", ROLE_KEYWORD},
    {"command", ROLE_KEYWORD},
    {"time", ROLE_KEYWORD},
    {"function", ROLE_FUNCTION},
    {"export", ROLE_DECLARES | ROLE_EXPORTS | ROLE_IS_FED},
    {"declare", ROLE_DECLARES},
    {"typeset", ROLE_DECLARES},
    {"readonly", ROLE_DECLARES},
    {"env", ROLE_LAUNCHES},
    {"sudo", ROLE_LAUNCHES},
    {"alias", ROLE_EVALUATES | ROLE_ALIASES},
    {"abbr", ROLE_EVALUATES | ROLE_ALIASES},
    {"eval", ROLE_EVALUATES | ROLE_IS_FED},
    {"trap", ROLE_EVALUATES},
    {"sh", ROLE_EVALUATES},
    {"bash", ROLE_EVALUATES},
    {"zsh", ROLE_EVALUATES},
    {"fish", ROLE_EVALUATES},
    {"source", ROLE_SOURCES | ROLE_IS_FED},
    {".", ROLE_SOURCES | ROLE_IS_FED},
    {"cat", ROLE_FILTERS},
    {"grep", ROLE_FILTERS},
    {"egrep", ROLE_FILTERS},
    {"sed", ROLE_FILTERS},
    {"awk", ROLE_FILTERS},
    {"cut", ROLE_FILTERS},
    {"xargs", ROLE_FILTERS},
    {"set", ROLE_SETS},
    {"setenv", ROLE_SETS},
    {"set-environment", ROLE_SETS},
    {"SETUVAR", ROLE_SETS},
    {"printf", ROLE_SETS},
    {"read", ROLE_SETS},
    {"for", ROLE_LOOPS},
    {"let", ROLE_COUNTS},
    {"cd", ROLE_MOVES},
    {"pushd", ROLE_MOVES},
};

static unsigned roles_of(const struct statement *statement, const struct shell_word *word)
{
    /* A backslash before a name only keeps an alias from applying. */
    size_t from = word->from + (statement_start(statement, word)[0] == '\\');
    char name[NAME_MOST] = {0};

    if (word->to - from > NAME_MOST || word->expands)
        return 0;
    memcpy(name, statement->passage->text + from, word->to - from);
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (!memcmp(known[i].name, name, NAME_MOST))
            return known[i].roles;
    return 0;
}

bool statement_has(const struct statement *statement, const struct shell_word *word,
                   const char *text)
{
    return word < statement->end && statement_start(statement, word)[0] == text[0] &&
           word->to - word->from == strlen(text) &&
           !memcmp(statement_start(statement, word), text, word->to - word->from);
}

const char *statement_written(const struct statement *statement, const struct shell_word *word)
{
    return arena_strndup(statement->arena, statement_start(statement, word), word->to - word->from);
}

const struct passage *statement_unquoted(const struct statement *statement,
                                         const struct shell_word *word)
{
    return lexer_unquote(&statement->cleaning->lexing, statement->passage, word->from, word->to);
}

size_t statement_assigned_length(const char *text)
{
    size_t length = expansion_name_length(text);

    if (text[length] == '/' && !strncasecmp(text, "npm_config_", strlen("npm_config_")))
        length = strcspn(text, "= \t\r\n");
    return text[length + (text[length] == '+')] == '=' ? length : 0;
}

static bool assigns(const struct statement *statement, const struct shell_word *word)
{
    return word->has_sign && statement_assigned_length(statement_start(statement, word));
}

/* "NAME()" or "NAME ()" */
static bool starts_function(const struct statement *statement, const struct shell_word *word)
{
    const char *end = statement->passage->text + word->to;

    return !word->has_sign && ((word->to - word->from > 2 && end[-2] == '(' && end[-1] == ')') ||
                               statement_has(statement, word + 1, "()"));
}

struct statement statement_of(struct cleaning *cleaning, const struct shell_command *command,
                              enum context context)
{
    struct statement statement = {cleaning, cleaning->cleaner->arena, command->passage, context,
                                  .end = command->words + command->count};
    const struct shell_word *word = command->words;

    /* Keywords, the head of a function, and the pattern of a case in brackets. */
    for (; word < statement.end && !word->has_sign; word++) {
        statement.roles = roles_of(&statement, word);
        if ((statement.roles & ROLE_FUNCTION) && word + 1 < statement.end)
            word++;
        else if ((statement.roles & ROLE_KEYWORD) ||
                 (statement_start(&statement, word)[0] == '(' && word + 1 < statement.end))
            continue;
        else if (!starts_function(&statement, word))
            break;
        const char *name = statement_written(&statement, word);
        statement.function = arena_strndup(statement.arena, name, strcspn(name, "("));
    }
    statement.first = word;
    while (word < statement.end && assigns(&statement, word))
        word++;
    statement.name = word;
    if (word == statement.end || word != statement.first || word->has_sign)
        statement.roles = word < statement.end ? roles_of(&statement, word) : 0;
    /* "((" may also open two subshells. */
    if (command->is_arithmetic && !(statement.roles & ROLE_DECLARES))
        statement.roles |= ROLE_COUNTS;
    return statement;
}
