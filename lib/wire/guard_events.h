/*
 * How the guard's events reach the supervisor, in order.
 *
 * A message for each changed file would cost more than most changes do. So those go through a ring
 * in memory that the two share, and a message only says that the ring has news. What is in the ring
 * outlasts a guard that is killed. While the ring is full, or not yet mapped, they go as messages.
 */
#pragma once

#include "lib/wire/guard.h"

#include <pthread.h>
#include <stdatomic.h>

/* Zero it, and set the socket. Any thread may send. */
struct event_sender {
    int socket;
    atomic_uint sent; /* events that went as messages */
    pthread_mutex_t lock;
    bool offered;
    struct event_ring *ring;
};

/* Both wait while the supervisor is behind, and fail with errno. The second tries the ring. */
bool event_send(struct event_sender *sender, enum guard_list type, const string_list *texts);
bool event_post(struct event_sender *sender, enum guard_list type, const string_list *texts);

/* As event_post, for what can wait until the supervisor next looks. */
bool event_leave(struct event_sender *sender, enum guard_list type, const string_list *texts);

/* Ready for use when zeroed. */
struct event_receiver {
    unsigned received;
    struct event_ring *ring;
};

/* An event that could not be read has no texts. */
typedef void event_taker(void *owner, const struct received_list *event);

/* Takes all that was sent so far. Returns false if the guard has gone. */
bool event_drain(struct event_receiver *receiver, int socket, event_taker *take, void *owner);
