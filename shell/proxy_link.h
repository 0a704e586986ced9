/* Starts sbxproxy on the first connection to a socket that already listens, and hears it out. */
#pragma once

#include "lib/policy/policy.h"

#include <poll.h>
#include <stdint.h>
#include <sys/types.h>

struct proxy_listener {
    int fd;
    uint32_t kind;
};

struct proxy_link {
    const struct policy *policy;
    const char *program;
    VEC(struct proxy_listener) listeners;
    int control; /* -1 while no proxy runs */
    pid_t pid;
    int starts;
};

/* Fills in what to wait for, at most listeners.count + 1 entries, and returns how many. */
size_t proxy_link_prepare(const struct proxy_link *link, struct pollfd *events);
void proxy_link_serve(struct proxy_link *link, const struct pollfd *events, size_t count);

/* Prints the notices that are still on their way, and dismisses the proxy. */
void proxy_link_finish(struct proxy_link *link);
