/* DNS on the wire, as far as the stub needs it. libevent's server crashes on a short packet. */
#pragma once

#include "lib/host/host_target.h"

enum {
    QUERY_SIZE = 512, /* holds any question with its answer */
    QUERY_TYPE_A = 1,
    QUERY_TYPE_AAAA = 28,
};

enum query_code {
    QUERY_GOOD = 0,
    QUERY_MALFORMED = 1,
    QUERY_FAILED = 2,
    QUERY_NO_SUCH_NAME = 3,
    QUERY_UNSUPPORTED = 4,
    QUERY_IGNORED, /* it is no query, and gets no reply */
};

/* The reply is written over the packet. */
struct query {
    uint8_t packet[QUERY_SIZE];
    size_t length;
    struct host_target host; /* a name, with port 0 */
    unsigned type;
};

/* Sets `host` and `type` for QUERY_GOOD. Cuts off all that follows the question. */
enum query_code query_read(struct query *query);

/* Adds an answer to a good query, if that asks for this type. */
void query_give(struct query *query, unsigned type, const void *address);

void query_finish(struct query *query, enum query_code code);
