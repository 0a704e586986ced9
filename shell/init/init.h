/* A session's pid 1. It builds the sandbox, keeps the covers in place and starts the commands. */
#pragma once

#include "shell/exec/command.h"

struct creation {
    struct command *command; /* the first */
    uid_t uid;
    gid_t gid;
    bool isolated; /* the session ends with that command */
    int socket;    /* that command's */
    int supervisor;
    int mounts; /* from namespaces_watch_mounts */
};

/* In the child of namespaces_fork, with every signal blocked. */
_Noreturn void init_run(const struct creation *creation);
