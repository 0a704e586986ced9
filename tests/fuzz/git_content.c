/* The judging of what a command writes to git's own files. */
#include "tests/fuzz/fuzz.h"

#include "lib/names/git_content.h"

/* No text before a harmful setting or step lets that pass, and keeping a text is harmless. */
FUZZ(git_content)
{
    struct arena *arena = input->arena;
    const struct git_module module = {0};
    const char *text = input_text(input);
    const char *config = arena_printf(arena, "%s\n\n[core]\npager = mine\n", text);
    const char *step = "\nexec \x7fmine\n";

    REQUIRE(git_config_harm(arena, "", config, module));
    if (!git_config_harm(arena, "", text, module))
        REQUIRE(!git_config_harm(arena, text, text, module));
    REQUIRE(!strstr(git_todo_disarm(arena, "", arena_printf(arena, "%s%s", text, step)), step));
}
