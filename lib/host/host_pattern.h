/* The entries of allowedDomains and deniedDomains. */
#pragma once

#include "lib/base/arena.h"
#include "lib/base/error.h"

#include <netinet/in.h>
#include <stdint.h>

enum host_pattern_kind {
    PATTERN_ANY,        /* "*" */
    PATTERN_NAME,       /* "example.com" */
    PATTERN_SUBDOMAINS, /* "*.example.com" */
    PATTERN_ADDRESSES,  /* "192.0.2.1", "[2001:db8::1]", "192.0.2.0/24" */
};

struct host_pattern {
    enum host_pattern_kind kind;
    const char *name;        /* lower case, without "*." or a final dot */
    struct in6_addr address; /* IPv4 in its mapped form */
    unsigned prefix_bits;    /* of those 128 */
    uint16_t port;           /* 0 for any */
};

/* The error says what is wrong with the text and how to write it, but not where it stands. */
bool host_pattern_parse(struct host_pattern *pattern, struct arena *arena, const char *text,
                        struct error *err);

/* The port, if the pattern names one port of localhost, 127.0.0.1 or ::1; else 0. */
uint16_t host_pattern_local_port(const struct host_pattern *pattern);

/* Whether `wide` matches every host and port that `narrow` does. */
bool host_pattern_covers(const struct host_pattern *wide, const struct host_pattern *narrow);

/* The same for two texts. An invalid one covers nothing and is not covered. */
bool host_text_covers(struct arena *arena, const char *wide, const char *narrow);

/* Whether some host and port matches both texts. */
bool host_text_overlaps(struct arena *arena, const char *one, const char *other);
