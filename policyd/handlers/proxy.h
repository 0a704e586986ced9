/* A session's proxy: started under PROXY_USER with the managed rules, which no shell can change. */
#pragma once

#include "policyd/worker.h"

struct managed_proxy {
    int authority; /* -1 while none runs */
    pid_t pid;
    string_list handed;        /* "NAME=VALUE" entries of the latest login */
    struct arena arena;        /* holds the next two */
    struct parser_reply terms; /* of the policy that it was last sent */
    const char *sent;          /* a digest of all else that it was last sent */
};

/* `handed` must be set. `session` is the socket for the shell. */
bool managed_proxy_start(struct managed_proxy *proxy, int *session, struct worker *worker,
                         struct error *err);

/*
 * Sends it the policy and the values in force, if the policy is new or any of these differs: root's
 * secrets, `handed`, the approved hosts. One that does not take them is stopped.
 */
void managed_proxy_update(struct managed_proxy *proxy, struct worker *worker, bool is_new_policy);

/* Logs a batch of the events that it has reported, and notices if it has ended. */
void managed_proxy_hear(struct managed_proxy *proxy, struct worker *worker);

void managed_proxy_stop(struct managed_proxy *proxy, struct worker *worker);
