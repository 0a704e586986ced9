/* Runs one ssh-agent with one key. For the launcher. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

#include <sys/types.h>

enum {
    OPENSSH_PATIENCE_SECONDS = 5
};

/* Not running when zeroed. */
struct openssh_agent {
    pid_t pid;
    int socket_file; /* O_PATH: the file has no name left, so nobody else can connect */
    char digest[65]; /* of all that went into its key and constraint */
};

/* The files that say which host key a destination has. An enrolled account has no say. */
string_list openssh_known_hosts(struct arena *arena, bool enrolled);

/*
 * Returns a connection to the agent, or -1. Starts it anew unless it has this key for this
 * destination, by the host keys of now. With "" for a destination the key is not constrained.
 */
int openssh_connect(struct openssh_agent *agent, const char *key, const char *destination,
                    const string_list *known_hosts, struct error *err);

void openssh_stop(struct openssh_agent *agent);
