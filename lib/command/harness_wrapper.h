/*
 * Tells the model's text from what Claude Code puts round it. Claude Code hands its shell
 *
 *     SET-UP && eval 'THE MODEL'S TEXT' < /dev/null && pwd -P >| FILE
 *
 * and a rule that matched the set-up would refuse every command. Codex has
 *
 *     __CODEX_SET_UP=...; exec SHELL -c 'THE MODEL'S TEXT'
 */
#pragma once

#include "lib/command/script.h"

struct harness_wrapper {
    const char *model_text; /* NULL if the string has no wrapper */
    size_t first, end;      /* the model's commands, as a range of the script's */
};

struct harness_wrapper harness_wrapper_find(struct arena *arena, const struct script *script);

/* The model's text, or all of a string that has no wrapper. */
const char *harness_wrapper_strip(struct arena *arena, const char *text);

/* Whether the script's command at `index` comes from the model's text. */
bool harness_wrapper_holds(const struct harness_wrapper *wrapper, size_t index);

/*
 * Whether a command is of the kind that the set-up is made of. None of those starts a program
 * that does anything, so a string that only imitates the wrapper gains nothing by them.
 */
bool harness_wrapper_is_set_up(const struct simple_command *command);
