#include "proxy/net/resolver.h"

#include "lib/base/io.h"
#include "proxy/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <nss.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

enum {
    THREAD_LIMIT = 256,  /* so many names may wait on dead servers before another has to queue */
    LOOKUP_LIMIT = 1024, /* running and queued; a lookup outlasts a client that gives up */
    STACK_BYTES = 256 * 1024,
    SWITCH_FILE_LIMIT = 64 * 1024,
};

struct waiter {
    resolver_done *done;
    void *data;
};

struct lookup {
    TAILQ_ENTRY(lookup) link;
    struct resolver *resolver;
    struct arena arena;
    const char *name;
    uint64_t files_stamp;
    VEC(struct waiter) waiters;
    pthread_t thread;
    int finished; /* an eventfd that the thread signals; -1 until it has one */

    /* The thread's, until it is joined. */
    int result;
    int code; /* errno, for EAI_SYSTEM */
    struct addrinfo *answer;
};

static const char switch_file[] = "/etc/nsswitch.conf";

/* A number that changes when the file does, as on joining a VPN. */
static uint64_t stamp_of(const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return 0;
    return status.st_ino + (uint64_t)status.st_size + (uint64_t)status.st_ctim.tv_sec * 1000000000 +
           (uint64_t)status.st_ctim.tv_nsec;
}

/*
 * The confined proxy can load no NSS module, so glibc passes over all but its own "files" and
 * "dns". Where systemd's "resolve" is the only way to DNS, its stub in resolv.conf stands in.
 */
static void replace_resolve_module(void)
{
    struct arena arena = {0};
    char *rest = io_read_file(&arena, AT_FDCWD, switch_file, SWITCH_FILE_LIMIT, NULL);

    for (char *line; rest && (line = strtok_r(rest, "\n", &rest));) {
        bool resolve = false;
        bool dns = false;
        line[strcspn(line, "#")] = '\0';
        if (strcmp(strtok_r(line, " \t:", &line) ?: "", "hosts") != 0)
            continue;
        for (const char *source; (source = strtok_r(line, " \t\r:[]", &line));) {
            resolve |= !strcmp(source, "resolve");
            dns |= !strcmp(source, "dns");
        }
        if (resolve && !dns)
            __nss_configure_lookup("hosts", "files dns");
    }
    arena_free(&arena);
}

static void *resolve(void *data)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct lookup *lookup = data;

    lookup->result = getaddrinfo(lookup->name, NULL, &hints, &lookup->answer);
    lookup->code = errno;
    eventfd_write(lookup->finished, 1);
    return NULL;
}

static const char *cause_of(const struct lookup *lookup)
{
    /* glibc gives EBUSY, or no errno at all, when the last source is a module that did not load. */
    bool lacks_module = lookup->result == EAI_SYSTEM && (lookup->code == EBUSY || !lookup->code);

    if (lookup->result == EAI_NONAME || lacks_module)
        return "no such host";
    return lookup->result == EAI_SYSTEM ? strerror(lookup->code)
                                        : "the name servers gave no address";
}

static void conclude(struct lookup *lookup)
{
    struct arena arena = lookup->arena;

    TAILQ_REMOVE(&lookup->resolver->lookups, lookup, link);
    io_close(&lookup->finished);
    VEC_EACH (waiter, &lookup->waiters)
        waiter->done(lookup->answer, lookup->answer ? NULL : cause_of(lookup), waiter->data);
    if (lookup->answer)
        freeaddrinfo(lookup->answer);
    arena_free(&arena);
}

static void start_waiting(struct resolver *resolver);

static void on_finished(evutil_socket_t fd, short what, void *data)
{
    struct lookup *lookup = data;
    struct resolver *resolver = lookup->resolver;

    (void)fd;
    (void)what;
    pthread_join(lookup->thread, NULL);
    resolver->threads--;
    conclude(lookup);
    start_waiting(resolver);
}

/* Returns 0, or an errno. */
static int start(struct lookup *lookup)
{
    pthread_attr_t attributes;

    lookup->finished = eventfd(0, EFD_CLOEXEC);
    if (lookup->finished < 0)
        return errno;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int code = pthread_create(&lookup->thread, &attributes, resolve, lookup);
    pthread_attr_destroy(&attributes);
    if (code)
        io_close(&lookup->finished);
    else if (event_base_once(lookup->resolver->events, lookup->finished, EV_READ, on_finished,
                             lookup, NULL) != 0)
        memory_exhausted();
    return code;
}

static struct lookup *first_waiting(const struct resolver *resolver)
{
    struct lookup *lookup;

    TAILQ_FOREACH (lookup, &resolver->lookups, link)
        if (lookup->finished < 0)
            break;
    return lookup;
}

/* Where threads or descriptors run out, a lookup waits for those of one that is running. */
static void start_waiting(struct resolver *resolver)
{
    for (struct lookup *lookup;
         resolver->threads < THREAD_LIMIT && (lookup = first_waiting(resolver));) {
        int code = start(lookup);
        if (!code) {
            resolver->threads++;
        } else if (resolver->threads) {
            return;
        } else {
            lookup->result = EAI_SYSTEM;
            lookup->code = code;
            conclude(lookup);
        }
    }
}

/* A query for each of a burst of connections would overrun the name server. */
void resolver_look_up(struct resolver *resolver, struct event_base *events, const char *name,
                      resolver_done *done, void *data)
{
    uint64_t stamp = stamp_of("/etc/resolv.conf") + stamp_of("/etc/hosts") + stamp_of(switch_file);
    struct arena arena = {0};
    struct lookup *lookup;
    size_t others = 0;

    if (!resolver->events) {
        resolver->events = events;
        TAILQ_INIT(&resolver->lookups);
    }
    if (stamp != resolver->files_stamp)
        replace_resolve_module();
    resolver->files_stamp = stamp;
    TAILQ_FOREACH (lookup, &resolver->lookups, link) {
        if (lookup->files_stamp == stamp && !strcmp(lookup->name, name))
            break;
        others++;
    }
    if (others == LOOKUP_LIMIT) {
        done(NULL, "too many other names are being looked up", data);
        return;
    }
    if (!lookup) {
        lookup = arena_alloc(&arena, sizeof(*lookup));
        *lookup = (struct lookup){
            .resolver = resolver, .arena = arena, .files_stamp = stamp, .finished = -1};
        lookup->name = arena_strdup(&lookup->arena, name);
        TAILQ_INSERT_TAIL(&resolver->lookups, lookup, link);
    }
    VEC_PUSH(&lookup->arena, &lookup->waiters, (struct waiter){done, data});
    start_waiting(resolver);
}
