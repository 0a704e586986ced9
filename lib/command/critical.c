#include "lib/command/critical.h"

#include "lib/base/path.h"

#include <string.h>

/* Emptying the working folder is everyday work, and the sandbox's /tmp is its own. */
static bool may_be_emptied(const char *path, const string_list *places)
{
    bool everyday = !strcmp(path, "/tmp") || string_list_has(places, path);

    return everyday && !path_within(places->items[0], path);
}

static bool is_critical(const char *path, bool only_content, const string_list *places)
{
    if (only_content && may_be_emptied(path, places))
        return false;
    VEC_EACH (place, places)
        if (path_within(*place, path))
            return true;
    return !strchr(path + 1, '/');
}

static const char *critical_operand(struct arena *arena, const struct script *script,
                                    const struct simple_command *command, const string_list *places)
{
    bool options = true;

    for (size_t i = 1; i < command->words.count; i++) {
        const struct word *word = &command->words.items[i];
        if (options && word->text[0] == '-') {
            options = strcmp(word->text, "--") != 0;
            continue;
        }
        const char *path = script_path(arena, command->folder, word->value);
        if (!path || (word->guessed && script->sources))
            continue;
        bool content = word->wild && !strcmp(path_name(path), "*");
        if (is_critical(content ? path_parent(arena, path) : path, content, places))
            return path;
    }
    return NULL;
}

const char *critical_removal(struct arena *arena, const struct script *script,
                             const string_list *places)
{
    VEC_EACH (command, &script->commands) {
        const char *path = script_is_one_of(script_program(command), "rm rmdir")
                               ? critical_operand(arena, script, command, places)
                               : NULL;
        if (path)
            return path;
    }
    return NULL;
}
