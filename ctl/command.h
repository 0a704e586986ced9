/* Each of sbxctl's commands registers itself by CTL_COMMAND. help.c explains their options. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

enum {
    EXIT_USAGE = 2
};

struct ctl_command {
    const char *name;
    const char *arguments; /* a line for each form */
    const char *summary;
    /* Takes the words after the name, up to a NULL. With EXIT_USAGE, the forms are printed. */
    int (*run)(struct arena *arena, char **arguments);
};

/* Both return NULL if there is none. The second is for a name that is misspelt. */
const struct ctl_command *ctl_command_find(const char *name);
const struct ctl_command *ctl_command_nearest(const char *name);

#define CTL_COMMAND(word, arguments, summary, function)                                     \
    static const struct ctl_command command_##word = {#word, arguments, summary, function}; \
    static const struct ctl_command *const entry_##word                                     \
        __attribute__((used, section("ctl_commands"))) = &command_##word
