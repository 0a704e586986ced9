/*
 * Events for the audit log, which go to the daemon or, standalone, to the supervisor. None ever
 * waits: what finds no room is counted instead. An event that keeps repeating is folded into
 * counts.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/host/host_rules.h"

struct event_base;

enum {
    AUDIT_RECENT_CLIENTS = 256
};

/* Who is behind a connection. Each text is empty if that is not known. */
struct audit_client {
    char step[16];
    char program[256];
};

/* Reports nothing when zeroed. */
struct proxy_audit {
    struct event *writable;                /* on the socket */
    uint32_t dropped;                      /* since the last count */
    struct known_client **clients;         /* by their ports */
    uint16_t recent[AUDIT_RECENT_CLIENTS]; /* a ring of ports that stay known with no connection */
    size_t next_recent;
    unsigned questions; /* about clients, that wait for an answer */

    struct event *counts_due;
    long window_end; /* as from clock_now; the rest is of the events seen until then */
    struct arena window;
    struct map alike;
    VEC(struct repeated *) repeated;
};

void audit_start(struct proxy_audit *audit, struct event_base *events, int socket);

/* Notes whose connection comes from that port, for the events of targets with that client_port. */
void audit_know_client(struct proxy_audit *audit, uint16_t port, const char *step,
                       const char *program);
struct audit_client audit_client_of(const struct proxy_audit *audit, uint16_t port);
bool audit_client_is_fresh(const struct proxy_audit *audit, uint16_t port);

/* Keeps that client known until audit_release_client gets the result, which may be NULL. */
struct known_client *audit_hold_client(struct proxy_audit *audit, uint16_t port);
void audit_release_client(void *held);

/* The final verdict on one connection, by the host rules. */
void audit_verdict(struct proxy_audit *audit, const struct host_rules *rules,
                   const struct host_target *target, const struct host_verdict *verdict);

/* Any other verdict. `rule` says what decided. */
void audit_connection(struct proxy_audit *audit, const struct host_target *target, bool allowed,
                      const char *rule);

/* A refusal with no valid target. `host` is as the client gave it. */
void audit_refusal(struct proxy_audit *audit, const char *host, const char *rule);

/* Once for each request that carries, or is signed with, the secret of that name. */
void audit_secret_use(struct proxy_audit *audit, const char *name,
                      const struct host_target *target);

/* `path` is as the client sent it, and loses its query here. `status` is 0 for no answer. */
void audit_http(struct proxy_audit *audit, const struct host_target *target, const char *method,
                const char *path, unsigned status);

/* The bytes on the wire of a connection to an origin, since its start. */
struct audit_traffic {
    struct audit_client client;
    char id[13]; /* that joins the records of one connection; "" while it has had none */
    uint64_t sent;
    uint64_t received;
};

/* For one that has ended, or else for one that stays open, which gets its id here. */
void audit_traffic(struct proxy_audit *audit, const struct host_target *target,
                   struct audit_traffic *traffic, bool has_ended);

/* Sends the counts that are left, and frees what audit_start made. Nothing more is reported. */
void audit_stop(struct proxy_audit *audit);
