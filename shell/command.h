/* The command's own process, from its fork inside the sandbox to its exec. */
#pragma once

#include "backends/sandbox.h"
#include "shell/descriptors.h"

#include <signal.h>
#include <sys/resource.h>

/* What to run, and the state that the caller would have passed to bash. */
struct command {
    const char *shell;
    char **argv;
    const struct plan *plan;
    struct descriptors descriptors;
    struct identity identity; /* with the pid of sbxsh, so that $$ is what the caller expects */
    sigset_t mask;
    struct sigaction on_child;
    mode_t umask;
    struct rlimit files;
    bool foreground; /* it starts with its terminal's foreground */
};

/* Confines this process and runs the shell. Returns only on failure. */
void command_confine_and_run(const struct command *command, const struct sandbox *sandbox,
                             int terminal, struct error *err);

/* Runs the shell in this process as it is. Returns only on failure. */
void command_exec(const char *shell, char **argv, string_list environment, struct arena *arena,
                  struct error *err);
