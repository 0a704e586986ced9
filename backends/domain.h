/*
 * A confined thread of the keeper, from which commands are forked. Landlock keeps sibling domains
 * from each other's Unix sockets and /proc entries, so a session's commands share one where they
 * can. As a part of pid 1, the thread can be neither killed nor stopped from inside.
 */
#pragma once

#include "backends/granted.h"
#include "lib/base/error.h"

#include <semaphore.h>

struct domain {
    struct granted granted;
    bool running;
    pthread_t thread;
    sem_t asked;
    sem_t answered;
    void (*task)(void *data); /* NULL to end the thread */
    void *data;
};

/* Starts a thread with a stack of modest size. */
bool domain_thread(pthread_t *thread, void *(*run)(void *data), void *data, struct error *err);

bool domain_start(struct domain *domain, struct error *err);

/* Has the thread do this, and waits for it. What the task confines stays confined. */
void domain_do(struct domain *domain, void (*task)(void *data), void *data);

/* Its processes live on. Also takes a domain that never started. */
void domain_stop(struct domain *domain);
