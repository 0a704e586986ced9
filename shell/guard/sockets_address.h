/* The address of a command's connect or send: copied, judged, and made proof against change. */
#pragma once

#include "shell/guard/sockets_known.h"

#include <sys/socket.h>
#include <sys/un.h>

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_un local;
        char bytes[sizeof(struct sockaddr_storage) + 1]; /* so that a path always ends */
    };
    socklen_t size;
    int file;       /* what a path led to, which the address now names; or -1 */
    bool is_inside; /* it is that of a Unix socket of the sandbox's own */
};

/* Returns 0 if `socket` may call it. Close `file` after the call, whatever the result. */
int address_take(struct address *address, struct trap *trap, struct known_sockets *known,
                 int socket, uint64_t pointer, socklen_t size);

/* trap_check_wait, with the socket's timeout for connecting and sending. */
int address_check_wait(struct trap *trap, int socket);
