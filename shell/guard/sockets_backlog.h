/*
 * Holds the memory that the guard takes for commands' sends to limits.memory. The kernel charges a
 * message on a Unix socket to the cgroup of whoever sent it, and the guard is in none of ours.
 *
 * Nothing tells the guard when a message is read, so it goes by an upper bound: the number of the
 * sandbox's Unix sockets, times the longest queue that a send of the guard's has ever left.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* All are numbers of bytes. */
struct backlog {
    atomic_size_t limit;  /* 0 for none */
    atomic_size_t copied; /* the guard's copies for the sends in progress */
    pthread_mutex_t lock; /* for all below */
    size_t queued;        /* at most */
    size_t longest;
};

/* Whether there is room to copy and send `size` bytes. If so, call backlog_release afterwards. */
bool backlog_reserve(struct backlog *backlog, int proc, size_t size);
void backlog_release(struct backlog *backlog, size_t size);

/* After each send on a Unix socket. */
void backlog_note(struct backlog *backlog, int socket, bool passes_descriptors);
