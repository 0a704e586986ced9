/* The reader of command strings, and the rules on it. */
#include "tests/fuzz/fuzz.h"

#include "lib/command/excluded.h"
#include "lib/command/plain_command.h"
#include "lib/command/rules.h"
#include "lib/policy/schema/field.h"

#define HOME "/home/agent"

static const char *find_program(void *arena, const char *name)
{
    return arena_printf(arena, "/trusted/%s", name);
}

/* What is to run outside is a plain chain of trusted programs, with nothing left to expand. */
static void check_exclusion(struct arena *arena, const char *text)
{
    struct policy_text rule = {.text = "docker *"};
    struct exclusion exclusion =
        excluded_match(arena, &(policy_list){&rule, 1, 1}, text, HOME, find_program, arena);
    struct script script;

    if (!exclusion.text)
        return;
    script_read(&script, arena, exclusion.text, NULL, &(string_list){0});
    REQUIRE(script.plain && script.commands.count);
    VEC_EACH (command, &script.commands) {
        if (command->inner)
            continue;
        REQUIRE(!command->assignments.count && command->words.count);
        VEC_EACH (word, &command->words)
            REQUIRE(word->value && !word->wild && !word->guessed);
        REQUIRE(script_is_one_of(command->words.items->value,
                                 "time /trusted/docker /trusted/time /trusted/timeout "
                                 "/trusted/nice /trusted/stdbuf"));
    }
}

static enum ruling_kind judge(struct arena *arena, const char *text)
{
    struct command_case given = {
        .text = text, .folder = HOME "/work", .home = HOME, .variables = &(string_list){0}};
    struct policy policy;

    fields_set_defaults(&policy, arena);
    VEC_PUSH(arena, &policy.denied_commands, (struct policy_text){"curl *", {.source = "test"}});
    return rules_judge(arena, &policy, &given).kind;
}

/* Any text is one word once it is quoted, and nothing after a denied command lifts the denial. */
FUZZ(commands)
{
    struct arena *arena = input->arena;
    const char *text = input_text(input);
    const char *quoted = arena_printf(arena, "echo %s", words_quote(arena, text));
    string_list words = {0};
    struct script script;

    REQUIRE(words_split(&words, arena, quoted, HOME) && words.count == 2);
    REQUIRE_SAME(words.items[1], text);
    script_read(&script, arena, quoted, NULL, &(string_list){0});
    REQUIRE(script.plain && script.commands.count == 1 && script.commands.items->words.count == 2);
    const char *value = script.commands.items->words.items[1].value;
    /* A word that may join lines is left to the shell. */
    REQUIRE(value ? !strcmp(value, text) : strstr(text, "\\\n") != NULL);

    REQUIRE(judge(arena, arena_printf(arena, "curl x\n%s", text)) == RULING_DENY);
    check_exclusion(arena, text);
}
