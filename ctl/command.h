/* sbxctl's commands register themselves: each file ends with its CTL_COMMAND. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

enum {
    EXIT_USAGE = 2
};

struct ctl_command {
    const char *name;
    const char *arguments; /* for the usage line */
    const char *summary;
    /* Takes the words after the name, up to a NULL. Returns the exit status, or EXIT_USAGE alone.
     */
    int (*run)(struct arena *arena, char **arguments);
};

#define CTL_COMMAND(word, arguments, summary, function)                                     \
    static const struct ctl_command command_##word = {#word, arguments, summary, function}; \
    static const struct ctl_command *const entry_##word                                     \
        __attribute__((used, section("ctl_commands"))) = &command_##word
