/*
 * Tells the sandbox's Unix sockets from the host's where Landlock cannot. A command's connect calls
 * come to the keeper, which makes them itself, on its own copies of socket and address. None is
 * ever let continue, as another thread could change either after the check.
 */
#pragma once

#include "backends/events.h"
#include "backends/sockets_known.h"

struct sockets {
    struct waiter waiter;
    int *events;
    int door[2]; /* on which domains hand in their seccomp listeners; -1 if there is none */
    struct known_sockets known;
    int calls; /* that are under way */
};

/* In the keeper, once it is in the view. Where the host forbids this, there is no door. */
bool sockets_start(struct sockets *sockets, int *events, const struct plan *plan,
                   struct error *err);

/* In a domain's thread: installs the seccomp filter, which with no door refuses Unix sockets. */
bool sockets_filter_calls(const struct sockets *sockets, struct error *err);
