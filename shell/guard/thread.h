/* The guard's threads. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* Does nothing but make a thread's system call fail with EINTR. */
#define THREAD_INTERRUPT SIGURG

/* In the main thread, before any other starts: blocks every other signal. Fails with errno. */
bool thread_prepare(void);

/* Asks that this thread run as soon as it wakes. It gets no more time than others. */
void thread_hurry(void);

/* Fails with errno. */
bool thread_start(pthread_t *thread, void *(*run)(void *data), void *data);

/* Returns once the threads that hold the lock now have let go of it. */
void thread_await_holders(pthread_rwlock_t *lock);
