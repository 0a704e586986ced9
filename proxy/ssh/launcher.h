/*
 * The launcher is a child of the proxy that runs OpenSSH's ssh-agent and ssh-add for it, since the
 * proxy can run no program and reach no Unix socket. It is forked before the proxy confines itself,
 * and only if policy has credentials.sshKeys. It reads nothing that a command wrote: the proxy
 * gives it a key and a destination, and gets a connection to an agent that holds just that key.
 * It ends with the proxy, and the agents with it.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/policy/policy.h"

#include <stddef.h>

enum {
    SSH_AGENT_LIMIT = 64
};

/* One key for one purpose. */
struct ssh_grant {
    const char *name;        /* of the key, for messages and the audit */
    const char *destination; /* as ssh-add -h takes it; NULL if it is for git's signatures */
    const char *key;         /* the private key's text; NULL if there is none */
    size_t key_length;
};

/* Sets `socket` to -1 if none is needed. Between calls it is readable only if the launcher is lost.
 */
bool ssh_launcher_start(int *socket, const struct policy *policy, struct error *err);

/*
 * Returns a blocking connection to agent number `index`, which is started anew if it held another
 * grant; or -1.
 */
int ssh_launcher_connect(int launcher, unsigned index, const struct ssh_grant *grant,
                         struct error *err);
