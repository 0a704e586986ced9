/*
 * Tells the sandbox's Unix sockets from the host's where Landlock cannot. Each call that can carry
 * an address comes to the guard, which makes it on its own copies of socket and address. None is
 * ever let continue, as another thread could change either after the check.
 *
 * Where Landlock can (UNIX_FENCED), its rules still cannot grow with the policy. There the guard
 * makes a connect to an allowed socket of the host's, and leaves every other call to the kernel.
 */
#pragma once

#include "shell/guard/sockets_backlog.h"
#include "shell/guard/sockets_known.h"
#include "shell/guard/sockets_peer.h"
#include "shell/guard/trap.h"

struct sockets {
    bool fenced;
    struct known_sockets known;
    struct peers peers;
    struct backlog backlog;
};

/* In the sandbox's network. Fails with errno. */
bool sockets_start(struct sockets *sockets, bool fenced);

/* `allowed` are the host's sockets that may be called, and folders of them. */
void sockets_update(struct sockets *sockets, const string_list *allowed, size_t memory_limit);

/* Whether a call is one for sockets_answer. */
bool sockets_handles(const struct trap *trap);

long sockets_answer(struct sockets *sockets, struct trap *trap);

/* After a bind that the guard has made: the socket's file is one that commands may call. */
void sockets_note_bound(struct sockets *sockets, struct trap *trap);
