/* The ways in which a shell's command sets a variable, and the cut that undoes each. */
#include "lib/base/path.h"
#include "lib/credentials/environment.h"
#include "lib/credentials/names.h"
#include "lib/startup/statement.h"

#include <string.h>

enum {
    SHORT_VALUE = 512
};

static bool is_option(const struct statement *statement, const struct shell_word *word)
{
    return word < statement->end && statement_start(statement, word)[0] == '-';
}

/* Whether one of the options that follow the command's name has that letter. */
static bool has_option(const struct statement *statement, char letter)
{
    for (const struct shell_word *word = statement->name + 1; is_option(statement, word); word++)
        if (memchr(statement_start(statement, word), letter, word->to - word->from))
            return true;
    return false;
}

static bool exports(const struct statement *statement)
{
    return (statement->roles & ROLE_EXPORTS) ||
           statement_has(statement, statement->name, "setenv") ||
           statement_has(statement, statement->name, "set-environment") ||
           ((statement->roles & (ROLE_DECLARES | ROLE_SETS)) && has_option(statement, 'x'));
}

static void define(const struct statement *statement, const char *name, struct shell_word value,
                   bool is_loop)
{
    struct cleaning *cleaning = statement->cleaning;

    if (statement->context == CONTEXT_CODE)
        cleaner_define(cleaning, (struct definition){name, statement->passage, value,
                                                     &cleaning->lexing, .is_loop = is_loop});
}

static void note(const struct statement *statement, struct assignment assignment)
{
    size_t from = statement->first->from;

    assignment.starts_line = !from || statement->passage->text[from - 1] == '\n';
    assignment.exported |= exports(statement) || (statement->cleaning->cleaner->exports_all &&
                                                  statement->context == CONTEXT_CODE);
    cleaner_note(statement->cleaning, assignment);
}

/* Most values are short, and need no lasting copy. */
static bool cares(const struct statement *statement, const char *name, const char *value,
                  size_t length)
{
    char copy[SHORT_VALUE];

    if (length >= sizeof(copy))
        return cleaner_cares(statement->cleaning, name,
                             arena_strndup(statement->arena, value, length));
    *(char *)mempcpy(copy, value, length) = '\0';
    return cleaner_cares(statement->cleaning, name, copy);
}

/* In fish and zsh, `export NAME` sets a variable that was unset. */
static bool keeps_name(const struct statement *statement)
{
    const char *file = path_name(statement->cleaning->source.path);
    bool is_zsh = !strncmp(file, ".z", 2) || file[0] == 'z' || strstr(file, ".zsh");

    if (!is_zsh && !statement->cleaning->lexing.fish)
        return true;
    /* A second read-only filler would be an error. */
    return statement_has(statement, statement->name, "readonly") || has_option(statement, 'r');
}

/* Takes a word that may be NAME=VALUE. Where a declaration has it, its name can stay. */
static void take_assignment(const struct statement *statement, const struct shell_word *word)
{
    bool leads = word < statement->name;
    bool declared = !leads && (statement->roles & ROLE_DECLARES);
    bool launched = leads ? statement->name < statement->end : (statement->roles & ROLE_LAUNCHES);
    struct cut cut = {statement->passage, word->from, word->to, FILLER_ASSIGNMENT};
    size_t length = statement_assigned_length(statement_start(statement, word));

    if (!length && word->quoted && (declared || launched)) {
        cut.passage = statement_unquoted(statement, word);
        cut.from = 0;
        cut.to = cut.passage->length;
        length = statement_assigned_length(cut.passage->text);
    }
    if (!length)
        return;
    const char *text = cut.passage->text + cut.from;
    const char *name = arena_strndup(statement->arena, text, length);
    size_t value_from = length + (text[length] == '+') + 1;
    bool lasting = declared || (leads && !launched);
    struct shell_word value = {word->from + value_from, word->to, word->quoted,
                               .expands = word->expands};
    if (lasting && cut.passage == statement->passage)
        define(statement, name, value, false);
    if (!cares(statement, name, text + value_from, cut.to - cut.from - value_from))
        return;
    if (declared && keeps_name(statement))
        cut = (struct cut){cut.passage, cut.from + length, cut.to, FILLER_NONE};
    const struct passage *unquoted = statement_unquoted(statement, word);
    bool is_code = leads || declared || launched;
    note(statement, (struct assignment){
                        .name = name,
                        .value = unquoted,
                        .value_from = value_from < unquoted->length ? value_from : unquoted->length,
                        .cut = cut,
                        .context = is_code ? statement->context : CONTEXT_TEXT,
                        .literal = !word->expands,
                        .exported = launched && statement->context < CONTEXT_COMMENT,
                        .lasting = lasting && text[length] == '=' &&
                                   !statement_has(statement, statement->name, "local")});
}

/* Takes a command that does nothing but give the variable `name` the words from `value` on. */
static void take_setter(const struct statement *statement, const char *name,
                        const struct shell_word *value, bool is_exact)
{
    const struct shell_word *last = statement->end - 1;

    if (value > last || !*name || name[expansion_name_length(name)])
        return;
    for (const struct shell_word *each = value; is_exact && each <= last; each++)
        define(statement, name, *each, false);
    if (!cleaner_cares(statement->cleaning, name, statement_written(statement, value)))
        return;
    note(statement, (struct assignment){.name = name,
                                        .value = statement_unquoted(statement, value),
                                        .cut = {statement->passage, statement->name->from, last->to,
                                                FILLER_COMMAND},
                                        .context = statement->context,
                                        .literal = !value->expands,
                                        .lasting = is_exact && value == last});
}

/* A line of fish_variables: "SETUVAR --export NAME:VALUE", with escapes of its own in the value. */
static void take_universal(const struct statement *statement)
{
    const struct shell_word *word = statement->end - 1;
    const char *text = statement_written(statement, word);
    size_t length = expansion_name_length(text);
    const char *name = arena_strndup(statement->arena, text, length);

    if (text[length] == ':' && cleaner_cares(statement->cleaning, name, text + length + 1))
        note(statement, (struct assignment){.name = name,
                                            .value = statement_unquoted(statement, word),
                                            .value_from = length + 1,
                                            .cut = {statement->passage, statement->name->from,
                                                    word->to, FILLER_NONE},
                                            .context = CONTEXT_QUOTED_CODE,
                                            .literal = true,
                                            .exported = true});
}

/* "set [OPTION...] NAME VALUE..." of fish, and "setenv NAME VALUE" of csh, tmux and others. */
static void take_set(const struct statement *statement, const struct shell_word *target)
{
    for (; is_option(statement, target); target++)
        if (credential_word_is(statement_start(statement, target), target->to - target->from,
                               "-Q -E --QUERY --ERASE"))
            return;
    if (target < statement->end)
        take_setter(statement, statement_written(statement, target), target + 1, true);
}

/* "read NAME <<<VALUE", or "read NAME <FILE", which counts as NAME=$(<FILE). */
static void take_read(const struct statement *statement)
{
    const struct shell_word *last = statement->end - 1;
    const char *gap = statement->passage->text + last[-1].to;
    const char *name = statement_written(statement, last - 1);

    if (memmem(gap, last->from - last[-1].to, "<<<", 3)) {
        take_setter(statement, name, last, false);
        return;
    }
    const struct passage *file = statement_unquoted(statement, last);
    if (!memchr(gap, '<', last->from - last[-1].to) || !expansion_is_in_home(file->text) ||
        !cleaner_cares(statement->cleaning, name, "x"))
        return;
    struct passage *value = passage_start(file, strlen("(<") + file->length);
    passage_add(value, '(', file, 0, 1);
    passage_add(value, '<', file, 0, 1);
    passage_copy(value, file, 0, file->length);
    note(statement, (struct assignment){.name = name,
                                        .value = value,
                                        .cut = {statement->passage, statement->name->from, last->to,
                                                FILLER_COMMAND},
                                        .context = statement->context});
}

static void take_setters(const struct statement *statement)
{
    struct cleaning *cleaning = statement->cleaning;
    const struct shell_word *name = statement->name;
    const struct shell_word *last = statement->end - 1;

    if (statement_has(statement, name, "SETUVAR"))
        take_universal(statement);
    else if (statement_has(statement, name, "setenv") ||
             statement_has(statement, name, "set-environment") ||
             (statement_has(statement, name, "set") && cleaning->lexing.fish))
        take_set(statement, name + 1);
    else if (statement_has(statement, name, "set") && statement->context == CONTEXT_CODE &&
             (statement_has(statement, last, "-a") || statement_has(statement, last, "+a") ||
              statement_has(statement, last, "allexport")))
        cleaning->cleaner->exports_all = is_option(statement, name + 1);
    else if (statement_has(statement, name, "printf") && statement_has(statement, name + 1, "-v") &&
             name + 2 < last)
        take_setter(statement, statement_written(statement, name + 2), last, false);
    else if (statement_has(statement, name, "read") && name + 1 < last)
        take_read(statement);
}

static void take_loop(const struct statement *statement)
{
    const struct shell_word *variable = statement->name + 1;
    const struct shell_word *first = variable + 1 + statement_has(statement, variable + 1, "in");

    for (const struct shell_word *word = first; word < statement->end; word++)
        define(statement, statement_written(statement, variable), *word, word == first);
}

void assignments_take(const struct statement *statement)
{
    struct cleaner *cleaner = statement->cleaning->cleaner;
    const struct shell_word *target = statement->name + ((statement->roles & ROLE_EXPORTS) != 0);
    bool names_exports = (statement->roles & ROLE_DECLARES) && statement->context == CONTEXT_CODE &&
                         exports(statement);

    for (const struct shell_word *word = statement->first; word < statement->end; word++) {
        if (word->has_sign && !(statement->roles & (ROLE_ALIASES | ROLE_COUNTS)))
            take_assignment(statement, word);
        else if (names_exports && word > statement->name)
            VEC_PUSH(cleaner->arena, &cleaner->exported, statement_written(statement, word));
    }
    if (statement->roles & ROLE_SETS)
        take_setters(statement);
    else if (statement->roles & ROLE_LOOPS)
        take_loop(statement);
    else if ((statement->roles & ROLE_MOVES) && statement->name + 1 < statement->end)
        define(statement, STATEMENT_FOLDER, statement->name[1], true);
    else if (statement->name < statement->end &&
             statement_has(statement, statement->name + 1, "setenv"))
        take_set(statement, statement->name + 2);
    /* No shell takes "NAME = VALUE", but people write it. */
    else if (statement->context != CONTEXT_TEXT && !(statement->roles & ROLE_COUNTS) &&
             statement->end - target == 3 && statement_has(statement, target + 1, "="))
        take_setter(statement, statement_written(statement, target), target + 2, false);
}

/* "${NAME:-VALUE}" may hold the secret too. Both become "${NAME:-}". */
void assignments_take_parameter(struct cleaning *cleaning, const struct passage *passage,
                                size_t from, size_t to, enum context context)
{
    size_t length = expansion_name_length(passage->text + from);
    size_t sign = from + length + (passage->text[from + length] == ':');
    bool assigns = passage->text[sign] == '=';

    if (!length || sign + 1 >= to || (!assigns && passage->text[sign] != '-'))
        return;
    const char *name = arena_strndup(cleaning->cleaner->arena, passage->text + from, length);
    const char *text =
        arena_strndup(cleaning->cleaner->arena, passage->text + sign + 1, to - sign - 1);
    bool literal = !strpbrk(text, "$`");
    if (assigns && context == CONTEXT_CODE && !strpbrk(text, " \t\n"))
        cleaner_define(cleaning, (struct definition){name, passage,
                                                     .value = {sign + 1, to, .expands = !literal}});
    /* A plain word is a message, as in "token: ${TOKEN:-unset}". */
    if ((!assigns && (!literal || credentials_value_is_common(text) || strchr(text, ' '))) ||
        !cleaner_cares(cleaning, name, text))
        return;
    struct passage *value = passage_start(passage, to - sign);
    for (size_t at = sign + 1; at < to; at++)
        if (passage->text[at] != '"' && passage->text[at] != '\'')
            passage_copy(value, passage, at, at + 1);
    cleaner_note(cleaning, (struct assignment){.name = name,
                                               .value = value,
                                               .cut = {passage, sign, to, FILLER_DASH},
                                               .context = context,
                                               .literal = literal});
}
