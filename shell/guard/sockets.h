/*
 * Tells the sandbox's Unix sockets from the host's where Landlock cannot. Each call that can carry
 * an address comes to the guard, which makes it on its own copies of socket and address. None is
 * ever let continue, as another thread could change either after the check.
 */
#pragma once

#include "shell/guard/sockets_backlog.h"
#include "shell/guard/sockets_known.h"
#include "shell/guard/sockets_peer.h"
#include "shell/guard/trap.h"

struct sockets {
    struct known_sockets known;
    struct peers peers;
    struct backlog backlog;
};

/* In init, once it is in the sandbox's network. Fails with errno. */
bool sockets_start(struct sockets *sockets, const struct plan *plan);

/* A guard_handler, whose data is the struct sockets. */
long sockets_answer(struct trap *trap, void *data);
