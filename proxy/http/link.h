/* One connection to an origin, from the dial through TLS to whichever HTTP it speaks. */
#pragma once

#include "proxy/h2/connection.h"
#include "proxy/http/h1.h"
#include "proxy/http/origins.h"

#include <sys/queue.h>

/* What the links of one client share. */
struct link_plan {
    struct proxy *proxy;
    struct http_site site;
    enum origins_kind kind;
    stream_wake *wake;
    void *owner;
};

enum link_phase {
    LINK_DIALLING,
    LINK_SHAKING_HANDS,
    LINK_HTTP_1,
    LINK_HTTP_2,
    LINK_FAILED,
};

struct link {
    TAILQ_ENTRY(link) siblings;
    enum link_phase phase;
    struct failure *failure; /* for LINK_FAILED */

    /* Private to link.c. */
    const struct link_plan *plan; /* NULL once it is freed while a dial is under way */
    struct stream *stream;
    struct h1_end h1;
    struct h2_connection *h2;
    bool is_new;
};

/* Dials, unless it is given a stream. */
struct link *link_new(const struct link_plan *plan, struct stream *stream)
    __attribute__((returns_nonnull));
void link_free(struct link *link);

void link_receive(struct link *link);

/* Returns NULL if it can take no request now. */
struct http_end *link_take(struct link *link, const struct http_site *site);

/* Returns true if its owner should look again. */
bool link_sync(struct link *link);

/* Whether it carries nothing, and never will again. */
bool link_is_spent(const struct link *link);
