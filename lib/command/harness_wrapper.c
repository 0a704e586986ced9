#include "lib/command/harness_wrapper.h"

#include "lib/command/plain_command.h"

#include <string.h>

#define SET_UP_BUILTINS                                                                        \
    ": [ break builtin cd echo eval exit export false pwd read setopt shopt source test true " \
    "typeset unalias unset"

static bool is_call(const struct simple_command *command, const char *program, const char *argument)
{
    return command->words.count == 2 && !strcmp(script_program(command), program) &&
           !strcmp(command->words.items[1].text, argument);
}

#define CODEX_MARK "__CODEX_"

/* The script lists the exec, then the shell that it runs, and then that shell's commands. */
static struct harness_wrapper find_codex(const struct script *script)
{
    size_t last = script->commands.count - 1;

    while (last && script->commands.items[last].inner)
        last--;
    const struct simple_command *command = &script->commands.items[last];
    if (command->words.count != 4 || strcmp(script_program(command), "exec") != 0 ||
        strcmp(command->words.items[2].text, "-c") != 0)
        return (struct harness_wrapper){0};
    return (struct harness_wrapper){command->words.items[3].text, last + 2, script->commands.count};
}

struct harness_wrapper harness_wrapper_find(struct arena *arena, const struct script *script)
{
    const struct simple_command *commands = script->commands.items;
    string_list words = {0};

    if (script->commands.count < 2)
        return (struct harness_wrapper){0};
    if (commands->assignments.count &&
        !strncmp(commands->assignments.items->text, CODEX_MARK, strlen(CODEX_MARK)))
        return find_codex(script);
    size_t last = script->commands.count - 1;
    size_t eval = last - 1;
    while (eval && commands[eval].inner)
        eval--;
    if (commands[last].inner || !is_call(&commands[last], "pwd", "-P") ||
        !commands[last].redirections.count || strcmp(script_program(&commands[eval]), "eval") != 0)
        return (struct harness_wrapper){0};
    for (size_t i = 1; i < commands[eval].words.count; i++)
        VEC_PUSH(arena, &words, commands[eval].words.items[i].text);
    return (struct harness_wrapper){words_join(arena, &words), eval + 1, last};
}

const char *harness_wrapper_strip(struct arena *arena, const char *text)
{
    struct script script;

    if (!strstr(text, "pwd -P") && !strstr(text, CODEX_MARK))
        return text;
    script_read(&script, arena, text, NULL, &(string_list){0});
    return harness_wrapper_find(arena, &script).model_text ?: text;
}

bool harness_wrapper_holds(const struct harness_wrapper *wrapper, size_t index)
{
    return index >= wrapper->first && index < wrapper->end;
}

/* Claude Code checks that its own stand-in for rm works, by calling it with nothing to remove. */
bool harness_wrapper_is_set_up(const struct simple_command *command)
{
    const char *program = script_program(command);

    return script_is_one_of(program, SET_UP_BUILTINS) || is_call(command, "rm", "-f");
}
