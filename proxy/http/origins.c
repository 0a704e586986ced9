#include "proxy/http/origins.h"

#include "proxy/http/link.h"
#include "proxy/memory.h"

#include <stdlib.h>

enum {
    PENDING_LIMIT = 16 /* connections that are being made at one time */
};

struct origins {
    struct link_plan plan;
    TAILQ_HEAD(, link) links;
    bool speak_http_2;
    bool were_asked;
    size_t waiting; /* requests that found no connection since the last sync */
};

static void add_link(struct origins *origins, struct stream *stream)
{
    struct link *link = link_new(&origins->plan, stream);

    TAILQ_INSERT_TAIL(&origins->links, link, siblings);
}

static void drop_link(struct origins *origins, struct link *link)
{
    TAILQ_REMOVE(&origins->links, link, siblings);
    link_free(link);
}

struct origins *origins_new(struct proxy *proxy, const struct http_site *site,
                            enum origins_kind kind, struct stream *first)
{
    struct origins *origins = memory_new(sizeof(*origins));

    origins->plan = (struct link_plan){.proxy = proxy, .site = *site, .kind = kind};
    TAILQ_INIT(&origins->links);
    if (first)
        add_link(origins, first);
    return origins;
}

void origins_adopt(struct origins *origins, stream_wake *wake, void *owner)
{
    origins->plan.wake = wake;
    origins->plan.owner = owner;
}

void origins_wake(const struct origins *origins)
{
    origins->plan.wake(origins->plan.owner);
}

void origins_free(struct origins *origins)
{
    if (!origins)
        return;
    for (struct link *link = TAILQ_FIRST(&origins->links), *next; link; link = next) {
        next = TAILQ_NEXT(link, siblings);
        link_free(link);
    }
    free(origins);
}

const struct http_site *origins_site(const struct origins *origins)
{
    return &origins->plan.site;
}

static size_t count_pending(const struct origins *origins)
{
    const struct link *link;
    size_t count = 0;

    TAILQ_FOREACH (link, &origins->links, siblings)
        count += link->phase == LINK_DIALLING || link->phase == LINK_SHAKING_HANDS;
    return count;
}

bool origins_are_settled(const struct origins *origins)
{
    return count_pending(origins) == 0;
}

bool origins_speak_http_2(const struct origins *origins)
{
    return origins->speak_http_2;
}

void origins_receive(struct origins *origins)
{
    struct link *link;

    TAILQ_FOREACH (link, &origins->links, siblings) {
        link_receive(link);
        if (link->phase == LINK_HTTP_1 || link->phase == LINK_HTTP_2)
            origins->speak_http_2 = link->phase == LINK_HTTP_2;
    }
}

bool origins_take(struct origins *origins, const struct http_site *site, struct http_end **end,
                  struct failure *failure)
{
    struct link *failed = NULL;
    struct link *link;

    origins->were_asked = true;
    TAILQ_FOREACH (link, &origins->links, siblings) {
        *end = link_take(link, site);
        if (*end)
            return true;
        if (link->phase == LINK_FAILED)
            failed = link;
    }
    *end = NULL;
    if (!failed) {
        origins->waiting++;
        return true;
    }
    *failure = *failed->failure;
    /* It fails one request while others can still hope, and else all that wait. */
    if (!origins_are_settled(origins))
        drop_link(origins, failed);
    return false;
}

bool origins_sync(struct origins *origins)
{
    size_t limit = origins->speak_http_2 ? 1 : PENDING_LIMIT;
    size_t wanted = origins->waiting < limit ? origins->waiting : limit;
    bool again = false;

    for (struct link *link = TAILQ_FIRST(&origins->links), *next; link; link = next) {
        next = TAILQ_NEXT(link, siblings);
        again |= link_sync(link);
        /* The failure of a tunnel's first connection is kept for its first request. */
        if (link_is_spent(link) || (link->phase == LINK_FAILED && origins->were_asked))
            drop_link(origins, link);
    }
    for (size_t pending = wanted ? count_pending(origins) : 0; pending < wanted; pending++)
        add_link(origins, NULL);
    origins->waiting = 0;
    return again;
}
