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
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* From Linux 6.6: caller and guard take turns on one processor, and no other has to be woken. */
#define NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SYNC_WAKE_UP 1UL

enum {
    WORKER_LIMIT = 512,
    TICK_MS = 4,       /* between two looks at the threads, while calls come in */
    INTERRUPT_MS = 20, /* between two interruptions of a call that sleeps */
    STUCK_MS = 500,    /* after which a call counts as asleep, though it cannot be interrupted */
    SPARE_MS = 1000,   /* for which a thread beyond the crew waits to be needed again */
};

enum role {
    QUICK, /* answers a call */
    SLOW,  /* answers one that may sleep, or has taken long */
    RECEIVER,
    SPARE,
    ROLES
};

struct worker {
    LIST_ENTRY(worker) link;
    struct pool *pool;
    pthread_t thread;
    _Atomic enum role role;
    long interrupt_at;
    bool untidy; /* it may hold on to callers and a current folder; see trap_forget */
    struct trap trap;
};

struct received {
    STAILQ_ENTRY(received) link;
    struct seccomp_notif request;
};

struct pool {
    struct waiter waiter;
    struct trap_context *context;
    pool_handler *handler;
    void *data;
    int listener;
    int bell;    /* the epoll that spares wait in */
    int summons; /* an eventfd in it */
    int timer;
    size_t width; /* how many quick calls are answered at once */

    pthread_mutex_t lock; /* for all below, and for each worker's role and `untidy` */
    LIST_HEAD(, worker) workers;
    atomic_size_t count;
    size_t in_role[ROLES];
    STAILQ_HEAD(, received) backlog;
    long period; /* of the timer; 0 while it is off */
};

static void set_period(struct pool *pool, long milliseconds)
{
    const struct timespec period = {.tv_nsec = milliseconds * 1000 * 1000};

    if (pool->period != milliseconds)
        timerfd_settime(pool->timer, 0, &(struct itimerspec){period, period}, NULL);
    pool->period = milliseconds;
}

/* The functions from here to mark_slow need the lock. */

static bool is_busy(const struct worker *worker)
{
    return worker->role == QUICK || worker->role == SLOW;
}

/* While there is no receiver, the next call rings the bell. */
static void set_role(struct worker *worker, enum role role)
{
    struct pool *pool = worker->pool;
    bool lacked = !pool->in_role[RECEIVER];

    pool->in_role[worker->role]--;
    pool->in_role[role]++;
    worker->role = role;
    if (lacked != !pool->in_role[RECEIVER])
        epoll_ctl(pool->bell, EPOLL_CTL_MOD, pool->listener,
                  &(struct epoll_event){.events = EPOLLONESHOT | (lacked ? 0 : EPOLLIN)});
}

/* Whether the pool has room for this thread to begin a call. */
static bool has_room(const struct worker *worker)
{
    const struct pool *pool = worker->pool;
    size_t others_free = pool->in_role[RECEIVER] + pool->in_role[SPARE] - !is_busy(worker);

    return pool->in_role[QUICK] - (worker->role == QUICK) < pool->width &&
           (others_free || pool->count == 1);
}

/* Wakes a spare if the backlog has a call that it could begin. */
static void summon(const struct pool *pool)
{
    if (!STAILQ_EMPTY(&pool->backlog) && pool->in_role[QUICK] < pool->width)
        eventfd_write(pool->summons, 1);
}

static void begin(struct worker *worker, const struct seccomp_notif *request)
{
    trap_begin(&worker->trap, request);
    worker->interrupt_at = worker->trap.began + TICK_MS;
    worker->untidy = true;
    set_role(worker, QUICK);
    set_period(worker->pool, TICK_MS);
}

/* Gives a thread that has nothing to do a call from the backlog, or else a place to wait. */
static void move_on(struct worker *worker)
{
    struct pool *pool = worker->pool;
    struct received *oldest = STAILQ_FIRST(&pool->backlog);

    if (!oldest || !has_room(worker)) {
        set_role(worker, pool->in_role[RECEIVER] ? SPARE : RECEIVER);
        return;
    }
    STAILQ_REMOVE_HEAD(&pool->backlog, link);
    begin(worker, &oldest->request);
    free(oldest);
    summon(pool);
}

static void mark_slow(struct worker *worker)
{
    set_role(worker, SLOW);
    summon(worker->pool);
}

static void on_slow(void *data)
{
    struct worker *worker = data;

    pthread_mutex_lock(&worker->pool->lock);
    mark_slow(worker);
    pthread_mutex_unlock(&worker->pool->lock);
}

static void answer(struct worker *worker)
{
    struct pool *pool = worker->pool;
    long result = pool->handler(&worker->trap, pool->data);

    /*
     * The role changes first: the caller may make its next call before this thread is back in the
     * listener, and to wake a spare for that would cost more than the wait.
     */
    pthread_mutex_lock(&pool->lock);
    bool receives = STAILQ_EMPTY(&pool->backlog) && !pool->in_role[RECEIVER] &&
                    !trap_answers_slowly(&worker->trap);
    if (receives)
        set_role(worker, RECEIVER);
    pthread_mutex_unlock(&pool->lock);
    trap_answer(&worker->trap, result);
    if (receives)
        return;
    pthread_mutex_lock(&pool->lock);
    move_on(worker);
    pthread_mutex_unlock(&pool->lock);
}

static void tidy(struct worker *worker)
{
    trap_forget(&worker->trap);
    pthread_mutex_lock(&worker->pool->lock);
    worker->untidy = false;
    pthread_mutex_unlock(&worker->pool->lock);
}

static void receive(struct worker *worker)
{
    struct pool *pool = worker->pool;
    struct pollfd state = {pool->listener, 0, 0};
    struct seccomp_notif request = {0};

    if (ioctl(pool->listener, SECCOMP_IOCTL_NOTIF_RECV, &request) < 0) {
        /* With no process left, the kernel would return at once each time. */
        if (errno == EINTR || poll(&state, 1, 0) > 0)
            tidy(worker);
        if (state.revents & POLLHUP)
            pause();
        return;
    }
    pthread_mutex_lock(&pool->lock);
    bool waits = !STAILQ_EMPTY(&pool->backlog) || !has_room(worker);
    struct received *kept = waits ? malloc(sizeof(*kept)) : NULL;
    if (kept) {
        kept->request = request;
        STAILQ_INSERT_TAIL(&pool->backlog, kept, link);
        set_period(pool, TICK_MS);
    } else {
        begin(worker, &request);
    }
    pthread_mutex_unlock(&pool->lock);
}

/* Returns false if the thread has left the pool. */
static bool stand_by(struct worker *worker)
{
    struct pool *pool = worker->pool;
    int rung = epoll_wait(pool->bell, &(struct epoll_event){0}, 1,
                          pool->count > POOL_CREW ? SPARE_MS : -1);

    if (rung <= 0)
        tidy(worker);
    pthread_mutex_lock(&pool->lock);
    bool leaves =
        !rung && pool->count > POOL_CREW && pool->in_role[RECEIVER] && STAILQ_EMPTY(&pool->backlog);
    if (leaves) {
        LIST_REMOVE(worker, link);
        pool->in_role[SPARE]--;
        pool->count--;
    } else if (!pool->in_role[RECEIVER]) {
        set_role(worker, RECEIVER);
        summon(pool); /* in case that was what woke this one */
    } else {
        move_on(worker);
    }
    pthread_mutex_unlock(&pool->lock);
    return !leaves;
}

static void *work(void *data)
{
    struct worker *worker = data;

    /* A thread that shared its current folder would act on the wrong files. */
    if (unshare(CLONE_FS) < 0)
        _exit(1);
    umask(0);
    thread_hurry();
    /* Its starter holds the lock until it has given it a role. */
    pthread_mutex_lock(&worker->pool->lock);
    pthread_mutex_unlock(&worker->pool->lock);
    for (;;) {
        if (is_busy(worker))
            answer(worker);
        else if (worker->role == RECEIVER)
            receive(worker);
        else if (!stand_by(worker))
            break;
    }
    free(worker);
    return NULL;
}

/* The pool's lock is held, and so is `births` once calls are being answered. Fails with errno. */
static bool add_worker(struct pool *pool)
{
    errno = EAGAIN;
    struct worker *worker = pool->count < WORKER_LIMIT ? malloc(sizeof(*worker)) : NULL;
    if (!worker)
        return false;
    *worker = (struct worker){.pool = pool,
                              .role = SLOW,
                              .trap = {.context = pool->context,
                                       .listener = pool->listener,
                                       .on_slow = on_slow,
                                       .owner = worker}};
    if (!thread_start(&worker->thread, work, worker)) {
        free(worker);
        return false;
    }
    pthread_detach(worker->thread);
    LIST_INSERT_HEAD(&pool->workers, worker, link);
    pool->count++;
    pool->in_role[SLOW]++;
    move_on(worker);
    return true;
}

/* With no thread to be had, the calls that wait may well wait for those in the backlog. */
static void evict(struct pool *pool, size_t count)
{
    struct worker *worker;

    LIST_FOREACH(worker, &pool->workers, link)
    if (count && is_busy(worker) && worker->trap.waits) {
        worker->trap.evicted = true;
        count--;
    }
}

/* Finds threads for a backlog that lacks them. */
static void grow(struct pool *pool, size_t asleep)
{
    const size_t before = pool->count;
    const struct received *call;
    size_t waiting = 0;

    STAILQ_FOREACH(call, &pool->backlog, link)
    waiting++;
    size_t wanted = MIN(before + waiting, POOL_CREW + 2 * asleep);
    /* The holder of `births` may be in a page fault that a command draws out. */
    if (wanted <= before || pool->in_role[SPARE] || pool->in_role[QUICK] >= pool->width ||
        pthread_mutex_trylock(&pool->context->births) != 0)
        return;
    while (pool->count < wanted && add_worker(pool))
        continue;
    pthread_mutex_unlock(&pool->context->births);
    if (pool->count == before)
        evict(pool, waiting);
}

/* For a thread whose last call began a tick ago or more. Returns whether it sleeps in that call. */
static bool look_at(struct worker *worker, long now)
{
    const struct trap *trap = &worker->trap;

    if (worker->role == QUICK)
        mark_slow(worker);
    /* An idle thread is woken to tidy up, and may miss the signal. */
    if (now >= worker->interrupt_at && (trap->interruptible || !is_busy(worker))) {
        worker->interrupt_at = now + INTERRUPT_MS;
        pthread_kill(worker->thread, THREAD_INTERRUPT);
    }
    return is_busy(worker) && (trap->interruptible || trap->waits || now >= trap->began + STUCK_MS);
}

static void on_tick(struct waiter *waiter)
{
    struct pool *pool = (struct pool *)waiter;
    struct worker *worker;
    long now = clock_now();
    long period = 0;
    size_t asleep = 0;
    uint64_t count;

    if (read(pool->timer, &count, sizeof(count)) < 0)
        return;
    pthread_mutex_lock(&pool->lock);
    LIST_FOREACH(worker, &pool->workers, link)
    {
        if (!worker->untidy)
            continue;
        bool is_recent = now < worker->trap.began + TICK_MS;
        period = is_recent ? TICK_MS : period ?: INTERRUPT_MS;
        asleep += !is_recent && look_at(worker, now);
    }
    set_period(pool, period);
    grow(pool, asleep);
    pthread_mutex_unlock(&pool->lock);
}

/*
 * Each caller needs a processor too. With more threads than that leaves room for, calls hop from
 * one processor to another and take twice as long.
 */
static size_t choose_width(void)
{
    cpu_set_t set;

    return sched_getaffinity(0, sizeof(set), &set) < 0 ? POOL_CREW
                                                       : (size_t)MAX(CPU_COUNT(&set) / 2, 1);
}

bool pool_start(int listener, struct trap_context *context, int *events, pool_handler *handler,
                void *data)
{
    struct pool *pool = malloc(sizeof(*pool));

    if (!pool)
        return false;
    *pool = (struct pool){.waiter = {on_tick},
                          .context = context,
                          .handler = handler,
                          .data = data,
                          .listener = listener,
                          .bell = epoll_create1(EPOLL_CLOEXEC),
                          .summons = eventfd(0, EFD_CLOEXEC),
                          .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
                          .width = choose_width(),
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .backlog = STAILQ_HEAD_INITIALIZER(pool->backlog)};
    ioctl(listener, NOTIF_SET_FLAGS, SYNC_WAKE_UP);
    pthread_mutex_lock(&pool->lock);
    bool started = pool->timer >= 0 && pool->bell >= 0 && pool->summons >= 0 &&
                   epoll_ctl(pool->bell, EPOLL_CTL_ADD, listener,
                             &(struct epoll_event){.events = EPOLLONESHOT}) == 0 &&
                   epoll_ctl(pool->bell, EPOLL_CTL_ADD, pool->summons,
                             &(struct epoll_event){.events = EPOLLIN | EPOLLET}) == 0 &&
                   events_watch(events, pool->timer, EPOLLIN, &pool->waiter) && add_worker(pool);
    while (started && pool->count < POOL_CREW && add_worker(pool))
        continue;
    pthread_mutex_unlock(&pool->lock);
    if (!started) {
        io_close(&pool->bell);
        io_close(&pool->summons);
        io_close(&pool->timer);
        free(pool);
    }
    return started;
}
