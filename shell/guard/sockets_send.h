/* Makes a command's sendto, sendmsg or sendmmsg, on a socket of any kind. */
#pragma once

#include "shell/guard/sockets_backlog.h"
#include "shell/guard/sockets_known.h"

/* `socket` is the copy of the call's own. Returns the answer. */
long sockets_send(struct known_sockets *known, struct backlog *backlog, struct trap *trap,
                  int socket);
