#include "shell/guard/pool.h"

#include "lib/base/clock.h"
#include "lib/base/events.h"
#include "lib/base/io.h"
#include "shell/guard/thread.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* From Linux 6.6: caller and guard take turns on one processor, and no other has to be woken. */
#define NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SYNC_WAKE_UP 1UL

enum {
    WORKER_LIMIT = 512,
    ALERT_MS = 2,      /* between two looks at the threads, while calls come in */
    INTERRUPT_MS = 20, /* between two interruptions of a call that is known to sleep */
    STUCK_MS = 500,    /* after which a call counts as asleep, though it cannot be interrupted */
    CROWDED_MS = 50,   /* for which calls are expected to sleep or queue up, once one has */
    SPARE_SECONDS = 1, /* for which a thread that is not needed waits to be needed again */
};

struct pool {
    struct waiter waiter;
    struct trap_context *context;
    pool_handler *handler;
    void *data;
    int listener;
    int timer;
    size_t processors;

    pthread_mutex_t lock; /* for all below */
    struct worker *workers;
    size_t count;
    size_t receivers; /* that wait for a call, or have been told to */
    size_t busy;
    size_t spares;
    size_t summons;        /* for spares that have yet to wake up */
    pthread_cond_t needed; /* wakes them */
    uint32_t last_caller;
    bool shares;         /* see share_processor */
    bool alert;          /* the timer is set to go off soon */
    bool called;         /* since it last went off */
    long sleeping_until; /* see CROWDED_MS */
    long queueing_until;
};

struct worker {
    struct worker *next;
    struct pool *pool;
    pthread_t thread;
    bool starts_as_spare;
    bool busy;
    bool untidy; /* it may hold on to callers and a current folder; see trap_forget */
    long interrupt_at;
    struct trap trap;
};

static bool listener_shows(const struct pool *pool, short event)
{
    struct pollfd state = {pool->listener, POLLIN, 0};

    return poll(&state, 1, 0) > 0 && (state.revents & event);
}

static void set_timer(const struct pool *pool, long milliseconds)
{
    timerfd_settime(pool->timer, 0,
                    &(struct itimerspec){.it_value.tv_nsec = milliseconds * 1000 * 1000}, NULL);
}

static void *work(void *data);

/* Both the pool's lock and `births` are held. Fails with errno. */
static bool start_worker(struct pool *pool, bool as_spare)
{
    errno = EAGAIN;
    struct worker *worker = pool->count < WORKER_LIMIT ? malloc(sizeof(*worker)) : NULL;
    if (!worker)
        return false;
    *worker = (struct worker){.next = pool->workers,
                              .pool = pool,
                              .starts_as_spare = as_spare,
                              .trap = {.context = pool->context, .listener = pool->listener}};
    if (!thread_start(&worker->thread, work, worker)) {
        free(worker);
        return false;
    }
    pthread_detach(worker->thread);
    pool->workers = worker;
    pool->count++;
    pool->receivers += !as_spare;
    return true;
}

/*
 * Adds one if that can be done without waiting. Only if calls sleep may it be more than the crew.
 * Returns false if there is none to be had.
 */
static bool add_receiver(struct pool *pool, bool calls_sleep)
{
    bool possible = true;

    if (pool->spares > pool->summons) {
        pool->summons++;
        pool->receivers++;
        pthread_cond_signal(&pool->needed);
    } else if ((calls_sleep || pool->count < POOL_CREW) &&
               pthread_mutex_trylock(&pool->context->births) == 0) {
        /* Its holder may be in a page fault that a command draws out. */
        possible = start_worker(pool, false);
        pthread_mutex_unlock(&pool->context->births);
    }
    return possible;
}

static void note_sleep(struct pool *pool, const struct trap *trap)
{
    if (trap->waits)
        pool->sleeping_until = MAX(pool->sleeping_until, trap->began + CROWDED_MS);
}

static bool needs_receiver(struct pool *pool, const struct trap *trap)
{
    if (pool->receivers)
        return false;
    if (trap->began < pool->sleeping_until)
        return true;
    /* One caller alone cannot have a second call waiting. */
    if (pool->busy >= pool->processors || trap->request.pid == pool->last_caller ||
        !listener_shows(pool, POLLIN))
        return false;
    pool->queueing_until = trap->began + CROWDED_MS;
    return true;
}

/* Taking turns on one processor suits a lone caller, and would crowd several onto it. */
static void share_processor(struct pool *pool, bool shares)
{
    if (pool->shares != shares)
        ioctl(pool->listener, NOTIF_SET_FLAGS, shares ? SYNC_WAKE_UP : 0);
    pool->shares = shares;
}

static void begin(struct worker *worker)
{
    struct pool *pool = worker->pool;
    long now = clock_now();

    pthread_mutex_lock(&pool->lock);
    worker->trap.began = now;
    worker->interrupt_at = now + ALERT_MS;
    worker->busy = worker->untidy = pool->called = true;
    pool->busy++;
    pool->receivers--;
    if (!pool->alert)
        set_timer(pool, ALERT_MS);
    pool->alert = true;
    if (needs_receiver(pool, &worker->trap))
        add_receiver(pool, now < pool->sleeping_until);
    share_processor(pool, now >= pool->queueing_until);
    pool->last_caller = worker->trap.request.pid;
    pthread_mutex_unlock(&pool->lock);
}

/* Returns whether this thread was needed in time. The lock is held. */
static bool wait_as_spare(struct pool *pool)
{
    struct timespec end;

    clock_gettime(CLOCK_MONOTONIC, &end);
    end.tv_sec += SPARE_SECONDS;
    pool->spares++;
    while (!pool->summons &&
           pthread_cond_clockwait(&pool->needed, &pool->lock, CLOCK_MONOTONIC, &end) == 0)
        continue;
    pool->spares--;
    bool summoned = pool->summons > 0;
    pool->summons -= summoned;
    return summoned;
}

/* Returns whether this thread is to receive again. */
static bool finish(struct worker *worker)
{
    struct pool *pool = worker->pool;

    pthread_mutex_lock(&pool->lock);
    worker->busy = false;
    pool->busy--;
    note_sleep(pool, &worker->trap);
    bool receives = !pool->receivers || (worker->trap.began < pool->queueing_until &&
                                         pool->receivers < pool->processors);
    pool->receivers += receives;
    receives = receives || (pool->spares < pool->processors + POOL_CREW && wait_as_spare(pool));
    pthread_mutex_unlock(&pool->lock);
    return receives;
}

/*
 * For a receiver that woke up with no call. Returns whether it is to go on: the last one does,
 * for as long as there are callers.
 */
static bool stays(struct worker *worker)
{
    struct pool *pool = worker->pool;

    trap_forget(&worker->trap);
    pthread_mutex_lock(&pool->lock);
    worker->untidy = false;
    bool needed = pool->receivers == 1 && !listener_shows(pool, POLLHUP);
    pool->receivers -= !needed;
    pthread_mutex_unlock(&pool->lock);
    return needed;
}

/* The crew waits for as long as it takes to be needed again. Any other thread leaves the pool. */
static bool rests(struct worker *worker)
{
    struct pool *pool = worker->pool;
    struct worker **link = &pool->workers;

    trap_forget(&worker->trap);
    pthread_mutex_lock(&pool->lock);
    worker->untidy = false;
    bool is_crew = pool->count <= POOL_CREW;
    if (is_crew) {
        for (pool->spares++; !pool->summons;)
            pthread_cond_wait(&pool->needed, &pool->lock);
        pool->spares--;
        pool->summons--;
    } else {
        while (*link != worker)
            link = &(*link)->next;
        *link = worker->next;
        pool->count--;
    }
    pthread_mutex_unlock(&pool->lock);
    return is_crew;
}

static void *work(void *data)
{
    struct worker *worker = data;
    struct pool *pool = worker->pool;
    struct trap *trap = &worker->trap;

    /* A thread that shared its current folder would act on the wrong files. */
    if (unshare(CLONE_FS) < 0)
        _exit(1);
    umask(0);
    for (bool receives = !worker->starts_as_spare; receives || rests(worker);) {
        if (!trap_receive(trap)) {
            receives = stays(worker);
            continue;
        }
        begin(worker);
        trap_answer(trap, pool->handler(trap, pool->data));
        receives = finish(worker);
    }
    free(worker);
    return NULL;
}

/* For a thread that is in a call. The lock is held. */
static void look_at(struct worker *worker, long now)
{
    struct pool *pool = worker->pool;
    struct trap *trap = &worker->trap;

    note_sleep(pool, trap);
    /* A thread beyond the crew counts against limits.processes. */
    bool holds_up =
        !pool->receivers &&
        (trap->waits || (now >= trap->began + STUCK_MS && listener_shows(pool, POLLIN)));
    /* With no thread to be had, the call that waits may well wait for one behind it. */
    if (holds_up && !add_receiver(pool, true))
        trap->evicted = listener_shows(pool, POLLIN);
    /* Until a call has been received, a signal can fail it. So none stays behind a slow one. */
    if (!pool->receivers && now >= trap->began + ALERT_MS && listener_shows(pool, POLLIN))
        add_receiver(pool, false);
    if (!trap->interruptible || now < worker->interrupt_at)
        return;
    worker->interrupt_at = now + (trap->waits ? INTERRUPT_MS : ALERT_MS);
    pthread_kill(worker->thread, THREAD_INTERRUPT);
}

static void on_timer(struct waiter *waiter)
{
    struct pool *pool = (struct pool *)waiter;
    long now = clock_now();

    pthread_mutex_lock(&pool->lock);
    for (struct worker *worker = pool->workers; worker; worker = worker->next)
        if (worker->busy)
            look_at(worker, now);
    pool->alert = pool->called || (pool->busy && !pool->receivers);
    pool->called = false;
    /* When all is quiet, receivers are woken to tidy up; see stays. One may miss the signal. */
    bool again = false;
    for (struct worker *worker = pool->workers; worker; worker = worker->next) {
        again |= worker->untidy;
        if (worker->untidy && !worker->busy && !pool->alert)
            pthread_kill(worker->thread, THREAD_INTERRUPT);
    }
    /* Setting the timer also makes it unreadable again. */
    set_timer(pool, pool->alert ? ALERT_MS : again * INTERRUPT_MS);
    pthread_mutex_unlock(&pool->lock);
}

static size_t count_processors(void)
{
    cpu_set_t set;

    return sched_getaffinity(0, sizeof(set), &set) == 0 ? (size_t)CPU_COUNT(&set) : CPU_SETSIZE;
}

bool pool_start(int listener, struct trap_context *context, int *events, pool_handler *handler,
                void *data)
{
    struct pool *pool = malloc(sizeof(*pool));

    if (!pool)
        return false;
    *pool = (struct pool){.waiter = {on_timer},
                          .context = context,
                          .handler = handler,
                          .data = data,
                          .listener = listener,
                          .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
                          .processors = count_processors(),
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .needed = PTHREAD_COND_INITIALIZER};
    share_processor(pool, true);
    pthread_mutex_lock(&context->births);
    pthread_mutex_lock(&pool->lock);
    bool started = pool->timer >= 0 && events_watch(events, pool->timer, EPOLLIN, &pool->waiter) &&
                   start_worker(pool, false);
    while (started && pool->count < POOL_CREW && start_worker(pool, true))
        continue;
    pthread_mutex_unlock(&pool->lock);
    pthread_mutex_unlock(&context->births);
    if (!started) {
        io_close(&pool->timer);
        free(pool);
    }
    return started;
}
