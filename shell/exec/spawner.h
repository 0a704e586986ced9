/*
 * A confined thread of init, from which commands are forked. Landlock keeps sibling domains
 * from each other's Unix sockets and /proc entries, so a session's commands share one where they
 * can. As a part of pid 1, the thread can be neither killed nor stopped from inside.
 */
#pragma once

#include "backends/confine/granted.h"
#include "lib/base/error.h"

#include <pthread.h>
#include <semaphore.h>

struct spawner {
    struct granted granted;
    bool running;
    pthread_t thread;
    sem_t asked;
    sem_t answered;
    void (*task)(void *data); /* NULL to end the thread */
    void *data;
};

/* Starts any thread of init, on a small stack. Fails with errno. */
bool spawner_make_thread(pthread_t *thread, void *(*run)(void *data), void *data);

bool spawner_start(struct spawner *domain, struct error *err);

/* Has the thread do this, which must be awaited. What the task confines stays confined. */
void spawner_ask(struct spawner *domain, void (*task)(void *data), void *data);
void spawner_await(struct spawner *domain);

/* Its processes live on. Also takes a domain that never started. */
void spawner_stop(struct spawner *domain);
