/* The daemon's own program, started anew under another name to work without root's rights. */
#pragma once

#include "lib/wire/message.h"

#include <sys/types.h>

struct helper {
    pid_t pid;
    int socket; /* to its stdin */
};

/* Both fail with errno. The second waits for at most DAEMON_PATIENCE_SECONDS. */
bool helper_start(struct helper *helper, const char *name);
bool helper_receive(const struct helper *helper, struct message *message);

/* Keeps errno. */
void helper_stop(struct helper *helper);
