/* Events for the daemon's audit log. None ever waits: what finds no room is counted instead. */
#pragma once

#include "lib/host/host_rules.h"

struct event_base;

/* Reports nothing when zeroed. */
struct audit {
    struct event *writable; /* on the daemon's socket */
    uint32_t dropped;       /* since the last PROXY_DROPPED */
};

void audit_start(struct audit *audit, struct event_base *events, int socket);

/* The final verdict on one connection, by the host rules. */
void audit_verdict(struct audit *audit, const struct host_rules *rules,
                   const struct host_target *target, const struct host_verdict *verdict);

/* Any other verdict. `host` is as the client gave it, and `rule` says what decided. */
void audit_connection(struct audit *audit, const char *host, uint16_t port, bool allowed,
                      const char *rule);

/* Once for each request that carries, or is signed with, the secret of that name. */
void audit_secret_use(struct audit *audit, const char *name, const struct host_target *target);

/* Frees what audit_start made. Nothing more is reported. */
void audit_stop(struct audit *audit);
