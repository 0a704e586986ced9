/* Descriptors that init serves between its other duties, behind one that it can poll. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The first member of whatever waits. Its call must not block. */
struct waiter {
    void (*ready)(struct waiter *waiter);
};

/*
 * `*events` is -1 until first needed. `wanted` is as for epoll, and replaces an earlier wish for
 * that descriptor. Fails with errno.
 */
bool events_watch(int *events, int fd, uint32_t wanted, struct waiter *waiter);

/* Stops watching a descriptor, which a child may still share, and closes it. */
void events_close(int events, int *fd);

/* Does a bounded share of what is ready. */
void events_serve(int events);
