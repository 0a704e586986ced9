/* Which files lead to a Unix socket that a command may call. For any thread of the guard. */
#pragma once

#include "lib/plan/plan.h"
#include "shell/guard/trap.h"

enum {
    /* Past it, or a third of the guard's descriptors, the longest unused is forgotten. */
    KNOWN_SOCKET_LIMIT = 4096,
    EXPECTED_SOCKET_LIMIT = 128,
};

struct known_sockets {
    uint64_t network; /* the kernel's cookie for the sandbox's network namespace */

    /* Init's main thread takes this one, so nothing that can sleep is done under it. */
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
    size_t expected_count;
    struct expected_socket {
        int socket;
        long until; /* by clock_now; if it has no name by then, its bind has failed */
    } expected[EXPECTED_SOCKET_LIMIT];
};

/* An option of the level SOL_SOCKET whose value is an int; -1 with errno if there is none. */
int socket_option(int socket, int name);

/* In the sandbox's network. Fails with errno. */
bool known_sockets_start(struct known_sockets *known, const struct plan *plan);

/* For each further command's plan, which has found the allowed paths that exist by then. */
void known_sockets_allow(struct known_sockets *known, const struct plan *plan);

/* Notes the file that a socket of the sandbox's network is bound to. Ignores any other socket. */
void known_sockets_add(struct known_sockets *known, const struct trap *trap, int socket);

/* The same for a socket that is about to be bound. One for datagrams will never call listen. */
void known_sockets_expect(struct known_sockets *known, const struct trap *trap, int socket);

/* Returns 0 if an O_PATH descriptor leads to such a file, or else to an allowed one. */
int known_sockets_judge(struct known_sockets *known, const struct trap *trap, int file,
                        bool *is_inside);

/* Returns 0 if `socket` may call abstract names. One that came from the host would find the host's.
 */
int known_sockets_judge_abstract(struct known_sockets *known, const struct trap *trap, int socket);
