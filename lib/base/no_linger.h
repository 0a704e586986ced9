/*
 * Closing a connection drops the descriptors in its unread messages. A caller can put a socket with
 * SO_LINGER there, and so make close wait as long as it likes. Only a signal ends that wait.
 */
#pragma once

#include <signal.h>
#include <sys/time.h>

struct haste {
    struct sigaction action;
    sigset_t mask;
    struct itimerval timer;
};

/* Between these two, SIGALRM interrupts any wait at once. */
void haste_begin(struct haste *haste);
void haste_end(const struct haste *haste);

/* Like AUTO_CLOSE and io_close, for a socket that others can send to. */
#define AUTO_HANG_UP __attribute__((cleanup(haste_close)))
void haste_close(int *socket);
