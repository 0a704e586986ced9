/* Runs one command in a sandbox of its own, and stands in for it toward the caller. */
#pragma once

#include "shell/command.h"
#include "shell/proxy_link.h"

struct outcome {
    int status;   /* as from wait */
    bool typed;   /* the signal that ended the command came from the keyboard */
    bool started; /* the sandbox was built, so the command may have run */
};

/*
 * `command` needs its shell, argv, plan, descriptors and ids. If this fails before the sandbox is
 * built, the process is left as it was.
 */
bool session_run(struct command *command, struct proxy_link *proxy, struct arena *arena,
                 struct outcome *outcome, struct error *err);

/* Exits as the command did, or dies by the same signal. */
_Noreturn void session_exit_like(const struct outcome *outcome);
