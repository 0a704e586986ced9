/* Answers one listen or connect of a command. Private to sockets.c. */
#pragma once

#include "backends/sockets.h"

#include <linux/seccomp.h>

/* Never waits for a peer: a child of the keeper does. */
void sockets_call_serve(struct sockets *sockets, int listener, const struct seccomp_notif *request);
