/* Which files lead to a Unix socket that a command may call. */
#pragma once

#include "lib/plan/plan.h"

enum {
    KNOWN_SOCKET_LIMIT = 256 /* past it, the one that has gone unused the longest is forgotten */
};

/* Empty when zeroed but for the plan. */
struct known_sockets {
    const struct plan *plan;
    size_t count;
    struct known_socket {
        int file; /* held open, so that no socket of the host's can get its number */
        dev_t device;
        ino_t number;
    } * items;
};

/* Notes the file that a socket of the sandbox's network is bound to. Ignores any other socket. */
void known_sockets_add(struct known_sockets *known, int socket);

/* Returns 0 if an O_PATH descriptor leads to such a file or an allowed one, else an errno. */
int known_sockets_judge(struct known_sockets *known, int file);
