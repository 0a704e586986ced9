/* Which files lead to a Unix socket that a command may call. For any thread of the guard. */
#pragma once

#include "lib/base/arena.h"
#include "shell/guard/trap.h"

enum {
    /* Past it, or a third of the guard's descriptors, the longest unused is forgotten. */
    KNOWN_SOCKET_LIMIT = 4096,
};

struct known_sockets {
    uint64_t network; /* the kernel's cookie for the sandbox's network namespace */

    atomic_bool allows_any;

    /* The main thread takes this one, so nothing that can sleep is done under it. */
    pthread_mutex_t allowed_lock;
    struct arena arena;
    string_list allowed; /* the host's sockets, and folders of them */

    pthread_mutex_t lock; /* for all below */
    size_t count;
    struct known_socket {
        int file; /* held open, so that no socket of the host's can get its number */
        dev_t device;
        ino_t number;
    } * items; /* the latest in use last */
};

/* An option of the level SOL_SOCKET whose value is an int; -1 with errno if there is none. */
int socket_option(int socket, int name);

/* In the sandbox's network. Fails with errno. */
bool known_sockets_start(struct known_sockets *known);

/* Replaces the list of the host's sockets and folders. */
void known_sockets_allow(struct known_sockets *known, const string_list *allowed);

/* Notes the file that a socket of the sandbox's network is bound to. Ignores any other socket. */
void known_sockets_add(struct known_sockets *known, struct trap *trap, int socket);

/* Returns 0 if an O_PATH descriptor leads to such a file, or else to an allowed one. */
int known_sockets_judge(struct known_sockets *known, const struct trap *trap, int file,
                        bool *is_inside);

/* Returns 0 if `socket` may call abstract names. One from the host would find the host's. */
int known_sockets_judge_abstract(const struct known_sockets *known, int socket);
