#include "shell/command.h"

#include "backends/privileges.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

#include <fcntl.h>
#include <unistd.h>

static bool take_process_group(const struct command *command, int terminal, struct error *err)
{
    /* SIGTTOU is still blocked, so tcsetpgrp works from the background. */
    if (setpgid(0, 0) < 0 || (command->foreground && tcsetpgrp(terminal, getpid()) < 0))
        return error_set(err, "cannot give the command a process group: %m");
    return true;
}

static bool grant_descriptors(const struct command *command, const struct landlock *landlock,
                              struct error *err)
{
    VEC_EACH (one, &command->descriptors.list)
        if (!landlock_grant_descriptor(landlock, one->fd, err))
            return false;
    return true;
}

static bool restore_callers_state(const struct command *command, struct error *err)
{
    const char *folder = command->plan->folder;
    /* A parallel command may have swapped in a link, which could lead through our descriptors. */
    AUTO_CLOSE int fd = path_open(AT_FDCWD, folder, O_PATH | O_DIRECTORY);

    if (fd < 0 || fchdir(fd) < 0)
        return error_set(err, "cannot enter %s in the sandbox: %m; start in another folder",
                         folder);
    umask(command->umask);
    if (setrlimit(RLIMIT_NOFILE, &command->files) < 0 ||
        sigaction(SIGCHLD, &command->on_child, NULL) < 0 ||
        sigprocmask(SIG_SETMASK, &command->mask, NULL) < 0)
        return error_set(err, "cannot pass on the caller's limits and signals: %m");
    return true;
}

void command_confine_and_run(const struct command *command, const struct sandbox *sandbox,
                             int terminal, struct error *err)
{
    const struct plan *plan = command->plan;
    struct arena arena = {0};

    if (take_process_group(command, terminal, err) &&
        descriptors_seal_hidden(&command->descriptors, plan, sandbox->view.host, err) &&
        privileges_drop(err) && descriptors_hand_over(&command->descriptors, plan, terminal, err) &&
        grant_descriptors(command, &sandbox->landlock, err) && sandbox_confine(sandbox, err) &&
        restore_callers_state(command, err))
        command_exec(command->shell, command->argv, plan->environment, &arena, err);
    arena_free(&arena);
}

void command_exec(const char *shell, char **argv, string_list environment, struct arena *arena,
                  struct error *err)
{
    VEC_PUSH(arena, &environment, NULL);
    execve(shell, argv, (char *const *)environment.items);
    error_format(err, ERROR_FAULT,
                 "cannot run the shell %s: %m; check the policy's \"shell\", and that it and its "
                 "libraries are not hidden",
                 shell);
}
