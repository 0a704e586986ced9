/*
 * Closing a connection drops the descriptors in its unread messages. A caller can put a socket with
 * SO_LINGER there, and so make close wait as long as it likes. Only a signal ends that wait.
 */
#pragma once

#include <signal.h>
#include <sys/time.h>

struct no_linger {
    struct sigaction action;
    sigset_t mask;
    struct itimerval timer;
};

/* Between these two, SIGALRM interrupts any wait at once. */
void no_linger_begin(struct no_linger *no_linger);
void no_linger_end(const struct no_linger *no_linger);

/* Like AUTO_CLOSE and io_close, for a socket that others can send to. */
#define AUTO_HANG_UP __attribute__((cleanup(no_linger_close)))
void no_linger_close(int *socket);
