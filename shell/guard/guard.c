#include "shell/guard/guard.h"

#include "backends/confine/privileges.h"
#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "shell/exec/spawner.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>
#include <unistd.h>

/* From Linux 6.6: caller and guard take turns on one processor, and no other has to be woken. */
#define NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SYNC_WAKE_UP 1UL

#define INTERRUPT SIGURG

enum {
    WORKER_LIMIT = 512,
    ALERT_MS = 2,      /* between two looks at the threads, while calls come in */
    INTERRUPT_MS = 20, /* between two interruptions of a call that is known to sleep */
    STUCK_MS = 50,     /* after which a call counts as asleep, though it cannot be interrupted */
    CROWDED_MS = 50,   /* after a call that slept, each new one leaves a receiver behind it */
    SPARE_SECONDS = 1, /* for which a thread that was replaced waits to be needed again */
};

/* A listener and its threads. The last of them frees it. */
struct post {
    struct guard *guard;
    int listener;
    size_t count;
    struct worker *receiver;
    struct worker *spare;
    pthread_cond_t needed; /* wakes the spare */
};

struct worker {
    struct worker *next;
    struct post *post;
    pthread_t thread;
    bool busy;
    long interrupt_at;
    struct trap trap;
};

static bool listener_shows(const struct post *post, short event)
{
    struct pollfd state = {post->listener, POLLIN, 0};

    return poll(&state, 1, 0) > 0 && (state.revents & event);
}

static void set_timer(const struct guard *guard, long milliseconds)
{
    timerfd_settime(guard->timer, 0,
                    &(struct itimerspec){.it_value.tv_nsec = milliseconds * 1000 * 1000}, NULL);
}

static void *work(void *data);

/* Has a new thread receive. Both locks are held. Fails with errno. */
static bool start_receiver(struct post *post)
{
    struct guard *guard = post->guard;

    errno = EAGAIN;
    struct worker *worker = guard->count < WORKER_LIMIT ? malloc(sizeof(*worker)) : NULL;
    if (!worker)
        return false;
    *worker = (struct worker){.next = guard->workers,
                              .post = post,
                              .trap = {.listener = post->listener,
                                       .descriptor_limit = guard->descriptor_limit,
                                       .births = &guard->births}};
    if (!spawner_make_thread(&worker->thread, work, worker)) {
        free(worker);
        return false;
    }
    pthread_detach(worker->thread);
    guard->workers = post->receiver = worker;
    guard->count++;
    post->count++;
    return true;
}

/* Has another thread receive, if it can be done now. Returns false if there is none to be had. */
static bool replace_receiver(struct post *post)
{
    bool possible = true;

    if (post->spare) {
        post->receiver = post->spare;
        post->spare = NULL;
        pthread_cond_broadcast(&post->needed);
    } else if (pthread_mutex_trylock(&post->guard->births) == 0) {
        /* Its holder may be in a page fault that a command draws out. Init must not wait. */
        possible = start_receiver(post);
        pthread_mutex_unlock(&post->guard->births);
    }
    return possible;
}

static void note_crowding(struct guard *guard, const struct trap *trap)
{
    if (trap->waits)
        guard->crowded_until = MAX(guard->crowded_until, trap->began + CROWDED_MS);
}

static void begin(struct worker *worker)
{
    struct guard *guard = worker->post->guard;
    long now = clock_now();

    pthread_mutex_lock(&guard->lock);
    worker->trap.began = now;
    worker->interrupt_at = now + ALERT_MS;
    worker->busy = guard->called = true;
    if (!guard->alert)
        set_timer(guard, ALERT_MS);
    guard->alert = true;
    if (now < guard->crowded_until)
        replace_receiver(worker->post);
    pthread_mutex_unlock(&guard->lock);
}

/* Returns whether this thread is to receive again, which it may first wait for as the spare. */
static bool finish(struct worker *worker)
{
    struct post *post = worker->post;
    struct guard *guard = post->guard;
    struct timespec end;

    pthread_mutex_lock(&guard->lock);
    worker->busy = false;
    note_crowding(guard, &worker->trap);
    if (post->receiver != worker && !post->spare) {
        post->spare = worker;
        clock_gettime(CLOCK_MONOTONIC, &end);
        end.tv_sec += SPARE_SECONDS;
        while (post->spare == worker &&
               pthread_cond_clockwait(&post->needed, &guard->lock, CLOCK_MONOTONIC, &end) == 0)
            continue;
        if (post->spare == worker)
            post->spare = NULL;
    }
    bool receives = post->receiver == worker;
    pthread_mutex_unlock(&guard->lock);
    return receives;
}

static void leave(struct worker *worker)
{
    struct post *post = worker->post;
    struct guard *guard = post->guard;
    struct worker **link = &guard->workers;

    trap_forget(&worker->trap);
    pthread_mutex_lock(&guard->lock);
    while (*link != worker)
        link = &(*link)->next;
    *link = worker->next;
    guard->count--;
    if (post->receiver == worker)
        post->receiver = NULL;
    if (--post->count == 0) {
        close(post->listener);
        free(post);
    }
    pthread_mutex_unlock(&guard->lock);
    free(worker);
}

static bool prepare_thread(void)
{
    return unshare(CLONE_FS) == 0 && chdir("/proc/self/fd") == 0 && privileges_for_guard(false);
}

/*
 * Before Linux 6.18, a caller that a signal has woken, but that has not run since, drops the answer
 * and makes its call again. A request to add a descriptor returns only when the caller has run, and
 * from then on no signal wakes it. This one names a number too high to be had, and so adds none.
 */
static void hold_still(const struct trap *trap)
{
    struct seccomp_notif_addfd request = {.id = trap->request.id,
                                          .flags = SECCOMP_ADDFD_FLAG_SETFD,
                                          .srcfd = (uint32_t)trap->listener,
                                          .newfd = INT_MAX};

    TEMP_FAILURE_RETRY(ioctl(trap->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request));
}

static void *work(void *data)
{
    struct worker *worker = data;
    struct guard *guard = worker->post->guard;
    struct trap *trap = &worker->trap;
    bool prepared = false;
    sigset_t interrupt;

    sigemptyset(&interrupt);
    sigaddset(&interrupt, INTERRUPT);
    pthread_sigmask(SIG_UNBLOCK, &interrupt, NULL);
    for (bool receives = true; receives;) {
        if (!trap_receive(trap)) {
            trap_forget(trap);
            receives = !listener_shows(worker->post, POLLHUP);
            continue;
        }
        begin(worker);
        prepared = prepared || prepare_thread();
        long result = prepared ? guard->handler(trap, guard->data) : -errno;
        if (trap->unrepeatable && guard->loses_answers)
            hold_still(trap);
        trap_answer(trap, result);
        receives = finish(worker);
    }
    leave(worker);
    return NULL;
}

/* For a thread that is in a call. The lock is held. */
static void look_at(struct worker *worker, long now)
{
    struct post *post = worker->post;
    struct trap *trap = &worker->trap;

    note_crowding(post->guard, trap);
    /* With no thread to be had, the call that waits may well wait for one behind it. */
    if (post->receiver == worker && (trap->waits || now >= trap->began + STUCK_MS) &&
        !replace_receiver(post))
        trap->evicted = listener_shows(post, POLLIN);
    post->guard->alert |= post->receiver == worker;
    if (now < worker->interrupt_at)
        return;
    worker->interrupt_at = now + (trap->waits ? INTERRUPT_MS : ALERT_MS);
    pthread_kill(worker->thread, INTERRUPT);
}

/* Has each thread that waits for a call tidy up; see work. The lock is held. */
static void rouse_receivers(const struct guard *guard)
{
    for (const struct worker *worker = guard->workers; worker; worker = worker->next)
        if (!worker->busy)
            pthread_kill(worker->thread, INTERRUPT);
}

static void on_timer(struct waiter *waiter)
{
    struct guard *guard = (struct guard *)waiter;
    long now = clock_now();
    bool any_busy = false;

    pthread_mutex_lock(&guard->lock);
    guard->alert = guard->called;
    guard->called = false;
    for (struct worker *worker = guard->workers; worker; worker = worker->next) {
        any_busy |= worker->busy;
        if (worker->busy)
            look_at(worker, now);
    }
    if (!guard->alert && !any_busy)
        rouse_receivers(guard);
    /* Setting the timer also makes it unreadable again. */
    set_timer(guard, guard->alert ? ALERT_MS : any_busy * INTERRUPT_MS);
    pthread_mutex_unlock(&guard->lock);
}

/* A container's own filter may refuse the call, and Yama at its strictest does for others. */
bool guard_is_possible(void)
{
    AUTO_CLOSE int self = pidfd_open(getpid(), 0);
    AUTO_CLOSE int copy = pidfd_getfd(self, self, 0);
    AUTO_CLOSE int yama = open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC);
    char scope = '0';

    return copy >= 0 && (yama < 0 || read(yama, &scope, 1) == 1) && scope != '3';
}

bool guard_loses_answers(const char *release, const char *version)
{
    /* The first release with the fix, in each series that Debian has. */
    static const char *const mended[][2] = {{"6.1.", "6.1.156"}, {"6.12.", "6.12.53"}};
    const char *debian = strstr(version, " Debian ");

    /* Debian 12 calls all of its kernels 6.1.0, and has the true number in the version. */
    if (debian && !strncmp(release, "6.1.0-", strlen("6.1.0-")))
        release = debian + strlen(" Debian ");
    for (size_t i = 0; i < COUNT_OF(mended); i++)
        if (!strncmp(release, mended[i][0], strlen(mended[i][0])))
            return strverscmp(release, mended[i][1]) < 0;
    return strverscmp(release, "6.18") < 0;
}

static void on_interrupt(int number)
{
    (void)number;
}

bool guard_start(struct guard *guard, int *events, guard_handler *handler, void *data)
{
    struct rlimit files;
    struct utsname kernel;

    if (getrlimit(RLIMIT_NOFILE, &files) < 0 || uname(&kernel) < 0)
        return false;
    *guard = (struct guard){.waiter = {on_timer},
                            .handler = handler,
                            .data = data,
                            .descriptor_limit = (int)(MIN(files.rlim_cur, INT_MAX) / 4 * 3),
                            .loses_answers = guard_loses_answers(kernel.release, kernel.version),
                            .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
                            .births = PTHREAD_MUTEX_INITIALIZER,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    return guard->timer >= 0 && events_watch(events, guard->timer, EPOLLIN, &guard->waiter) &&
           sigaction(INTERRUPT, &(struct sigaction){.sa_handler = on_interrupt}, NULL) == 0;
}

bool guard_take(struct guard *guard, int listener)
{
    struct post *post = malloc(sizeof(*post));

    if (!post) {
        io_close(&listener);
        return false;
    }
    *post = (struct post){.guard = guard, .listener = listener, .needed = PTHREAD_COND_INITIALIZER};
    ioctl(listener, NOTIF_SET_FLAGS, SYNC_WAKE_UP);
    pthread_mutex_lock(&guard->births);
    pthread_mutex_lock(&guard->lock);
    /* Before Linux 6.11, a receiver sleeps on when the last of its callers has gone. */
    rouse_receivers(guard);
    bool started = start_receiver(post);
    pthread_mutex_unlock(&guard->lock);
    pthread_mutex_unlock(&guard->births);
    if (!started) {
        io_close(&listener);
        free(post);
    }
    return started;
}
