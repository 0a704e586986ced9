/*
 * Lets a server inside learn its client's process id. The kernel notes whoever called connect,
 * which is the guard. The one thing of the client's that a server's socket keeps, even once the
 * client has closed its own, is its name. So the guard gives a client an abstract name that holds
 * the id, and answers SO_PEERCRED from that.
 */
#pragma once

#include "shell/guard/sockets_address.h"

#include <sys/socket.h>
#include <sys/un.h>

enum {
    NAMED_PEER_LIMIT = 1024 /* past it, the oldest is forgotten */
};

struct peer {
    struct sockaddr_un name;
    socklen_t size;
    pid_t process;
};

struct peers {
    int stream_probe; /* see peers_mark */
    int packet_probe;
    atomic_uint serial;
    pthread_mutex_t lock; /* for all below */
    struct peer *named;   /* a ring of the clients that had chosen a name of their own */
    size_t count;         /* that were ever put there */
};

/* In the sandbox's network. Fails with errno. */
bool peers_start(struct peers *peers);

/* Before a connect to a Unix socket inside. Returns 0, or the -errno that it would fail with. */
int peers_mark(struct peers *peers, int socket, const struct address *address, pid_t process);

/* Answers a getsockopt for SO_PEERCRED. */
long peers_answer(struct peers *peers, struct trap *trap, int socket);
