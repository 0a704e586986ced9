/*
 * The shell's end of lib/wire/proxy.h. The proxy starts when the plan needs masks, or else on the
 * first connection to a socket that already listens.
 */
#pragma once

#include "lib/managed/link.h"
#include "lib/plan/masker.h"
#include "lib/plan/plan.h"

#include <poll.h>
#include <stdint.h>
#include <sys/types.h>

struct proxy_listener {
    int fd;
    uint32_t kind;
};

struct proxy_link {
    struct arena *arena;
    const struct policy *policy;
    const struct managed_link *managed;
    const char *program;
    VEC(struct proxy_listener) listeners;
    int control; /* -1 while no proxy runs */
    pid_t pid;   /* 0 if the daemon started it */
    int starts;
    bool serving;  /* it has the listeners */
    bool shielded; /* it made this process undumpable */

    /* With these a later proxy makes the same placeholders, and has the same authority. */
    struct masker masker;
    const mask_values *real;
    const char *seed;
    int kept_authority;
};

/* Before plan_build: sets caller->masker. `managed` may be NULL. */
void proxy_link_init(struct proxy_link *link, struct arena *arena, const struct policy *policy,
                     struct caller *caller, const struct managed_link *managed);

/*
 * For a fork of the shell: closes the link's descriptors and wipes the real values. It leaves the
 * process dumpable, as it must be to write its id maps.
 */
void proxy_link_forget(struct proxy_link *link);

/* Fills in what to wait for, at most listeners.count + 1 entries, and returns how many. */
size_t proxy_link_prepare(const struct proxy_link *link, struct pollfd *events);
void proxy_link_serve(struct proxy_link *link, const struct pollfd *events, size_t count);

/* Prints the notices that are still on their way, and dismisses the proxy. */
void proxy_link_finish(struct proxy_link *link);
