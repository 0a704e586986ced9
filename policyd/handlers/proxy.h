/* A session's proxy: started under PROXY_USER with the managed rules, which no shell can change. */
#pragma once

#include "policyd/worker.h"

struct managed_proxy {
    int authority; /* -1 while none runs */
    pid_t pid;
};

/* `handed` holds its login's "NAME=VALUE" entries. `session` is the socket for the shell. */
bool managed_proxy_start(struct managed_proxy *proxy, int *session, struct worker *worker,
                         const string_list *handed, struct error *err);

/* Gives it the host rules in force now. One that does not take them is stopped. */
void managed_proxy_update(struct managed_proxy *proxy, struct worker *worker);

/* Logs a batch of the events that it has reported, and notices if it has ended. */
void managed_proxy_hear(struct managed_proxy *proxy, struct worker *worker);

void managed_proxy_stop(struct managed_proxy *proxy, struct worker *worker);
