/* What to run, and the last steps of its process inside the sandbox. */
#pragma once

#include "shell/exec/descriptors.h"
#include "shell/exec/process_attributes.h"
#include "shell/exec/rlimits.h"

struct command {
    const char *shell;
    string_list argv;
    const char *folder;
    string_list environment;
    struct descriptors descriptors;
    struct attributes attributes;
    struct rlimits rlimits;
    bool holds;      /* hold_network runs instead of the shell */
    bool foreground; /* it starts with its terminal's foreground */
};

/* In a confined process that has the descriptors in place. Returns only on failure. */
void command_run(const struct command *command, int socket, int terminal, struct error *err);

/* Runs the shell in this process as it is. Returns only on failure. */
void command_exec(const char *shell, string_list argv, string_list environment, struct arena *arena,
                  struct error *err);
