#include "shell/exec/command.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "shell/exec/hold.h"
#include "shell/exec/sign_in.h"

#include <fcntl.h>
#include <unistd.h>

static bool take_process_group(const struct command *command, int terminal, struct error *err)
{
    /* SIGTTOU is still blocked, so tcsetpgrp works from the background. */
    if (setpgid(0, 0) < 0 || (command->foreground && tcsetpgrp(terminal, getpid()) < 0))
        return error_set(err, "cannot give the command a process group: %m");
    return true;
}

static bool enter_folder(const char *folder, struct error *err)
{
    /* A parallel command may have swapped in a link, which could lead through our descriptors. */
    AUTO_CLOSE int fd = path_open(AT_FDCWD, folder, O_PATH | O_DIRECTORY);

    return (fd >= 0 && fchdir(fd) == 0) ||
           error_set(err, "cannot enter %s in the sandbox: %m; start in another folder", folder);
}

void command_run(const struct command *command, int socket, int terminal, struct error *err)
{
    struct arena arena = {0};

    if (command->holds) {
        hold_network(err);
        return;
    }
    sign_in_harnesses(&arena, &command->environment);
    if (take_process_group(command, terminal, err) && enter_folder(command->folder, err) &&
        rlimits_impose(&command->rlimits, socket, err) &&
        attributes_restore(&command->attributes, err))
        command_exec(command->shell, command->argv, command->environment, &arena, err);
    arena_free(&arena);
}

void command_exec(const char *shell, string_list argv, string_list environment, struct arena *arena,
                  struct error *err)
{
    VEC_PUSH(arena, &argv, NULL);
    VEC_PUSH(arena, &environment, NULL);
    execve(shell, (char *const *)argv.items, (char *const *)environment.items);
    error_format(err, ERROR_FAULT,
                 "cannot run the shell %s: %m; check the policy's \"shell\", and that it and its "
                 "libraries are not hidden",
                 shell);
}
