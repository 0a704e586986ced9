/* Commands that run other commands. */
#include "lib/command/plain_command.h"
#include "lib/command/scanner.h"

#include <string.h>

#define SHELLS "sh bash dash zsh ksh ash sbxsh sbxctl su runuser flock script"

static const struct wrapper {
    const char *names;
    const char *valued;   /* the options whose value is the next word */
    const char *attached; /* the letters whose value, if any, is the rest of their word */
    unsigned operands;    /* before the command */
    bool surely;          /* it runs the command here, once, with just these arguments */
} wrappers[] = {
    {"builtin command noglob nohup setsid busybox", "", "", 0, true},
    {"exec", "-a", "", 0, true},
    {"time", "-f -o --format --output", "", 0, true},
    {"timeout", "-k -s --kill-after --signal", "", 1, true},
    {"nice ionice", "-n -c --adjustment --class --classdata", "", 0, true},
    {"stdbuf", "-i -o -e --input --output --error", "", 0, true},
    {"taskset chrt flock", "-w -E --timeout", "", 1, true},
    {"env", "-u -C --unset --chdir", "", 0, true},
    {"sudo doas", "-u -g -h -p -C -D -R -T -U --user --group", "", 0, false},
    {"xargs", "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs", "eil", 0,
     false},
    {"watch", "-n --interval", "", 0, false},
};

static void add_words(struct scanner *scanner, const struct simple_command *outer, size_t from,
                      size_t to, bool surely)
{
    struct simple_command inner = {.ending = outer->ending,
                                   .folder = outer->folder,
                                   .reached = outer->reached && surely,
                                   .inner = true};

    if (from >= to || !scanner_descend(scanner))
        return;
    inner.words = (word_list){outer->words.items + from, to - from, to - from};
    effects_add(scanner, &inner);
    scanner->scan->depth--;
}

/* Returns the folder in which the code ends. */
static const char *add_code(struct scanner *scanner, const char *code, bool reached)
{
    struct scanner inside = scanner_for(scanner, code);

    inside.inner = true;
    inside.reached = reached;
    grammar_read_list(&inside, NULL);
    return inside.folder;
}

static const char *code_of(const struct word *word)
{
    return word->value && !word->guessed ? word->value : word->text;
}

/* In a cluster such as -Eu, the first letter that takes a value has the rest, or the next word. */
static bool takes_next(const char *option, const struct wrapper *wrapper)
{
    if (option[1] == '-')
        return script_is_one_of(option, wrapper->valued);
    for (const char *letter = option + 1; *letter && !strchr(wrapper->attached, *letter); letter++)
        if (script_is_one_of((char[]){'-', *letter, '\0'}, wrapper->valued))
            return !letter[1];
    return false;
}

static void add_wrapped(struct scanner *scanner, const struct simple_command *command,
                        const struct wrapper *wrapper)
{
    const word_list *words = &command->words;
    bool surely = wrapper->surely;
    size_t i = 1;

    for (unsigned operands = wrapper->operands; i < words->count; i++) {
        const char *word = words->items[i].text;
        if (script_is_one_of(word, "-v -V") && !strcmp(script_program(command), "command"))
            return;
        surely &= !script_is_one_of(word, "-C --chdir") && strncmp(word, "--chdir=", 8) != 0;
        if (word[0] == '-')
            i += takes_next(word, wrapper);
        else if (operands)
            operands--;
        else if (!strchr(word, '=') && !script_is_one_of(word, "! { if while until"))
            break;
    }
    add_words(scanner, command, i, words->count, surely);
}

static void add_found(struct scanner *scanner, const struct simple_command *command)
{
    size_t start = 0;

    for (size_t i = 1; i < command->words.count; i++) {
        const char *word = command->words.items[i].text;
        if (!start && script_is_one_of(word, "-exec -execdir -ok -okdir")) {
            start = i + 1;
        } else if (start && script_is_one_of(word, "; +")) {
            add_words(scanner, command, start, i, false);
            start = 0;
        }
    }
}

static void add_shell_code(struct scanner *scanner, const struct simple_command *command)
{
    bool due = false;
    size_t i = 1;

    for (size_t words;
         i < command->words.count && (words = words_long_option(command->words.items[i].text));)
        i += words;
    for (; i < command->words.count; i++) {
        const char *word = command->words.items[i].text;
        if (word[0] == '-' || word[0] == '+') {
            due |= word[1] == '-' ? !strcmp(word, "--command") : strchr(word, 'c') != NULL;
            i += word[1] != '-' && strpbrk(word, "oO");
        } else if (due) {
            add_code(scanner, code_of(&command->words.items[i]), command->reached);
            return;
        }
    }
}

static size_t first_operand(const word_list *words)
{
    return words->count > 1 && !strcmp(words->items[1].text, "--") ? 2 : 1;
}

/* bash drops a word that expands to nothing, as $SUDO may, also after a harness's `source`. */
static void add_without_empty(struct scanner *scanner, const struct simple_command *command)
{
    struct simple_command rest = *command;

    rest.words = (word_list){0};
    VEC_EACH (word, &command->words)
        if (!word->value || word->value[0] || strpbrk(word->source, "'\""))
            VEC_PUSH(scanner->scan->arena, &rest.words, *word);
    if (rest.words.count < command->words.count)
        add_words(scanner, &rest, 0, rest.words.count, true);
}

static const char *join_arguments(struct arena *arena, const word_list *words)
{
    string_list codes = {0};

    for (size_t i = first_operand(words); i < words->count; i++)
        VEC_PUSH(arena, &codes, code_of(&words->items[i]));
    return words_join(arena, &codes);
}

void wrappers_add_inner(struct scanner *scanner, const struct simple_command *command)
{
    const char *program = script_program(command);
    const word_list *words = &command->words;

    if (!scanner_spend(scanner, words->count))
        return;
    add_without_empty(scanner, command);
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        if (script_is_one_of(program, wrappers[i].names))
            add_wrapped(scanner, command, &wrappers[i]);
    if (script_is_one_of(program, SHELLS))
        add_shell_code(scanner, command);
    else if (!strcmp(program, "find"))
        add_found(scanner, command);
    else if (!strcmp(program, "trap") && words->count > first_operand(words) + 1)
        add_code(scanner, code_of(&words->items[first_operand(words)]), false);
    else if (!strcmp(program, "eval"))
        scanner->folder =
            add_code(scanner, join_arguments(scanner->scan->arena, words), command->reached);
}
