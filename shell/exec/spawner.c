#include "shell/exec/spawner.h"

#include <errno.h>
#include <malloc.h>

enum {
    STACK_BYTES = 256 * 1024 /* the default follows `ulimit -s`, which may be vast */
};

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) < 0)
        continue;
}

static void *serve(void *data)
{
    struct spawner *domain = data;

    for (await(&domain->asked); domain->task; await(&domain->asked)) {
        domain->task(domain->data);
        sem_post(&domain->answered);
    }
    return NULL;
}

bool spawner_make_thread(pthread_t *thread, void *(*run)(void *data), void *data)
{
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int cause = pthread_create(thread, &attributes, run, data);
    pthread_attr_destroy(&attributes);
    errno = cause;
    return cause == 0;
}

bool spawner_start(struct spawner *domain, struct error *err)
{
    sem_init(&domain->asked, 0, 0);
    sem_init(&domain->answered, 0, 0);
    mallopt(M_ARENA_MAX, 1);
    domain->running = spawner_make_thread(&domain->thread, serve, domain);
    return domain->running ||
           error_set(err, "cannot start a thread: %m; check the limit on processes");
}

void spawner_ask(struct spawner *domain, void (*task)(void *data), void *data)
{
    domain->task = task;
    domain->data = data;
    sem_post(&domain->asked);
}

void spawner_await(struct spawner *domain)
{
    await(&domain->answered);
}

void spawner_stop(struct spawner *domain)
{
    if (domain->running) {
        domain->task = NULL;
        sem_post(&domain->asked);
        pthread_join(domain->thread, NULL);
    }
    domain->running = false;
    granted_free(&domain->granted);
}
