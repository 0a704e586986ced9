/* What a command means for those after it: where they run, and whether. */
#include "lib/command/scanner.h"

#include <limits.h>
#include <string.h>

enum {
    COMMAND_COST = 8
};

/* These fail only by accident, or on a path, which whoever has the files at hand can check. */
#define DEPENDABLE ": true echo printf pwd export unset set shopt umask cd pushd mkdir touch"

static void change_folder(struct scanner *scanner, const struct simple_command *command)
{
    const struct word *last = &command->words.items[command->words.count - 1];
    bool guessed = last->guessed || last->wild || last->text[0] == '-';
    const char *name =
        command->words.count == 1 ? values_lookup(scanner, "HOME", &guessed) : last->value;

    scanner->scan->adrift |= !command->reached;
    scanner->folder = guessed ? NULL : script_path(scanner->scan->arena, scanner->folder, name);
    if (scanner->folder && strlen(scanner->folder) >= PATH_MAX)
        scanner->folder = NULL;
}

static bool sets_errexit(const struct simple_command *command)
{
    VEC_EACH (word, &command->words)
        if ((word->text[0] == '-' && strchr(word->text, 'e')) || !strcmp(word->text, "errexit"))
            return true;
    return false;
}

bool effects_add(struct scanner *scanner, const struct simple_command *command)
{
    struct scan *scan = scanner->scan;
    const char *program = script_program(command);

    if (!scanner_spend(scanner, COMMAND_COST))
        return false;
    VEC_PUSH(scan->arena, &scan->script->commands, *command);
    size_t count = scan->script->commands.count;
    wrappers_add_inner(scanner, command);
    scan->script->commands.items[count - 1].wraps = scan->script->commands.count > count;
    if (script_is_one_of(program, "cd pushd") && !script_is_one_of(command->ending, "| |& &"))
        change_folder(scanner, command);
    if (!strcmp(program, "popd"))
        scanner->folder = NULL;
    scan->stops_on_error |= !strcmp(program, "set") && sets_errexit(command);
    scan->script->sources |= script_is_one_of(program, "source .");
    scan->adrift |= script_is_one_of(program, "exit return logout") ||
                    (!strcmp(program, "exec") && command->words.count > 1);
    if (command->words.count)
        return script_is_one_of(program, DEPENDABLE);
    VEC_EACH (assignment, &command->assignments)
        if (!assignment->value)
            return false;
    return true;
}
