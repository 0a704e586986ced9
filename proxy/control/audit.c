#include "proxy/control/audit.h"

#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "lib/daemon/audit/send.h"
#include "lib/wire/message.h"
#include "lib/wire/proxy.h"
#include "proxy/memory.h"

#include <errno.h>
#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

enum {
    TEXT_SIZE = 2048,
    SHORT_EVENT = 200,
    BACKLOG_BYTES = 4 << 20, /* the kernel cuts this down to net.core.wmem_max */
    PORTS = UINT16_MAX + 1,
    FRESH_MS = 1000,
    WINDOW_MS = 10 * 1000,
    WINDOW_EVENTS = 4096, /* different ones */
    SENT_SINGLY = 10,     /* of the same event in a window */
    COUNT_SECONDS = 1,
};

struct known_client {
    struct audit_client client;
    long when;
    struct proxy_audit *audit;
    uint16_t port;
    unsigned connections;
    size_t place; /* its latest in the ring */
};

struct repeated {
    string_list event;
    long seen;
    long unsent;
};

static bool try_send(const struct proxy_audit *audit, const string_list *event, long count)
{
    struct message message;
    char counted[32];

    message_start(&message, PROXY_EVENT);
    VEC_EACH (field, event)
        message_put_text(&message, *field);
    snprintf(counted, sizeof(counted), "count=%ld", count);
    if (count)
        message_put_text(&message, counted);
    return message_send(event_get_fd(audit->writable), &message, MSG_DONTWAIT);
}

/* The pending event also keeps the loop, and so the proxy, going until the count is out. */
static bool report_dropped(struct proxy_audit *audit)
{
    const char *fields[] = {"event=dropped", "cause=the proxy's events came too fast"};

    if (!audit->dropped)
        return true;
    if (try_send(audit, &(string_list){fields, COUNT_OF(fields), 0}, audit->dropped))
        audit->dropped = 0;
    else if (errno == EAGAIN)
        event_add(audit->writable, NULL);
    return !audit->dropped;
}

static void send_event(struct proxy_audit *audit, const string_list *event, long count)
{
    if (report_dropped(audit) && try_send(audit, event, count > 1 ? count : 0))
        return;
    audit->dropped = (uint32_t)MIN(audit->dropped + (uint64_t)count, UINT32_MAX);
    report_dropped(audit);
}

static void send_counts(struct proxy_audit *audit)
{
    VEC_EACH (each, &audit->repeated) {
        send_event(audit, &(*each)->event, (*each)->unsent);
        (*each)->unsent = 0;
    }
    audit->repeated.count = 0;
    event_del(audit->counts_due);
}

static void on_writable_or_due(evutil_socket_t fd, short what, void *data)
{
    (void)fd;
    if (what & EV_TIMEOUT)
        send_counts(data);
    report_dropped(data);
}

static void end_window(struct proxy_audit *audit)
{
    send_counts(audit);
    arena_free(&audit->window);
    audit->alike = (struct map){0};
    memset(&audit->repeated, 0, sizeof(audit->repeated));
    audit->window_end = clock_now() + WINDOW_MS;
}

struct draft {
    struct arena arena;
    string_list fields;
};

/* A short event stands for itself, which is quicker than its digest. */
static const char *likeness_of(struct draft *draft)
{
    char *text = arena_alloc(&draft->arena, SHORT_EVENT);
    char *end = text;

    VEC_EACH (field, &draft->fields) {
        if (strchr(*field, '\n') ||
            strlen(*field) + sizeof("\n") > (size_t)(text + SHORT_EVENT - end))
            return event_likeness(&draft->fields, &draft->arena);
        end = stpcpy(stpcpy(end, *field), "\n");
    }
    return text;
}

/* Frees the draft. */
static void report(struct proxy_audit *audit, struct draft *draft)
{
    const char *likeness = likeness_of(draft);

    if (!clock_until(audit->window_end) || audit->alike.count >= WINDOW_EVENTS)
        end_window(audit);
    struct repeated *known = map_get(&audit->alike, likeness);
    if (!known) {
        known = arena_alloc(&audit->window, sizeof(*known));
        map_put(&audit->alike, &audit->window, arena_strdup(&audit->window, likeness), known);
    }
    if (++known->seen <= SENT_SINGLY) {
        send_event(audit, &draft->fields, 1);
    } else if (!known->unsent++) {
        if (!known->event.count)
            known->event = string_list_copy(&audit->window, &draft->fields);
        if (!audit->repeated.count)
            event_add(audit->counts_due, &(struct timeval){.tv_sec = COUNT_SECONDS});
        VEC_PUSH(&audit->window, &audit->repeated, known);
    }
    arena_free(&draft->arena);
}

void audit_start(struct proxy_audit *audit, struct event_base *events, int socket)
{
    setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &(int){BACKLOG_BYTES}, sizeof(int));
    audit->writable =
        memory_require(event_new(events, socket, EV_WRITE, on_writable_or_due, audit));
    audit->counts_due = memory_require(evtimer_new(events, on_writable_or_due, audit));
    audit->clients = memory_require(calloc(PORTS, sizeof(struct known_client *)));
}

/* It takes the place of the oldest, which is forgotten unless it has a connection. */
static void count_as_recent(struct known_client *known)
{
    struct proxy_audit *audit = known->audit;
    size_t place = audit->next_recent++ % AUDIT_RECENT_CLIENTS;
    struct known_client *oldest = audit->clients[audit->recent[place]];

    if (oldest && oldest != known && oldest->place == place && !oldest->connections) {
        audit->clients[oldest->port] = NULL;
        free(oldest);
    }
    audit->recent[place] = known->port;
    known->place = place;
}

struct known_client *audit_hold_client(struct proxy_audit *audit, uint16_t port)
{
    struct known_client *known = audit->clients ? audit->clients[port] : NULL;

    if (known)
        known->connections++;
    return known;
}

void audit_release_client(void *held)
{
    struct known_client *known = held;

    if (known && !--known->connections)
        count_as_recent(known);
}

void audit_know_client(struct proxy_audit *audit, uint16_t port, const char *step,
                       const char *program)
{
    if (!audit->clients || !port)
        return;
    struct known_client *known = audit->clients[port] ?: memory_new(sizeof(*known));
    audit->clients[port] = known;
    snprintf(known->client.step, sizeof(known->client.step), "%s", step);
    snprintf(known->client.program, sizeof(known->client.program), "%s", program);
    known->when = clock_now();
    known->audit = audit;
    known->port = port;
    count_as_recent(known);
}

struct audit_client audit_client_of(const struct proxy_audit *audit, uint16_t port)
{
    return audit->clients && audit->clients[port] ? audit->clients[port]->client
                                                  : (struct audit_client){0};
}

bool audit_client_is_fresh(const struct proxy_audit *audit, uint16_t port)
{
    return audit->clients && audit->clients[port] &&
           clock_until(audit->clients[port]->when + FRESH_MS);
}

/* As event_put, but without printf, which was a tenth of what a request costs. */
static void put(struct draft *draft, const char *name, const char *text)
{
    size_t length = strnlen(text, TEXT_SIZE);

    if (!length)
        return;
    char *field = arena_alloc(&draft->arena, strlen(name) + length + sizeof("="));
    memcpy(stpcpy(stpcpy(field, name), "="), text, length);
    VEC_PUSH(&draft->arena, &draft->fields, field);
}

static struct draft begin(const char *kind, const char *host, uint16_t port,
                          struct audit_client client)
{
    struct draft draft = {0};

    put(&draft, "event", kind);
    put(&draft, "step", client.step);
    put(&draft, "program", client.program);
    put(&draft, "host", host);
    event_put_number(&draft.fields, &draft.arena, "port", port);
    return draft;
}

static struct draft begin_for(const struct proxy_audit *audit, const char *kind,
                              const struct host_target *target)
{
    return begin(kind, target->name, target->port, audit_client_of(audit, target->client_port));
}

void audit_verdict(struct proxy_audit *audit, const struct host_rules *rules,
                   const struct host_target *target, const struct host_verdict *verdict)
{
    char rule[TEXT_SIZE];

    if (!audit->writable)
        return;
    host_rules_explain(rule, sizeof(rule), rules, target, verdict);
    audit_connection(audit, target, verdict->outcome == HOST_ALLOWED, rule);
}

static void report_verdict(struct proxy_audit *audit, struct draft draft, bool allowed,
                           const char *rule)
{
    put(&draft, "verdict", allowed ? "allowed" : "refused");
    put(&draft, "rule", rule);
    report(audit, &draft);
}

void audit_connection(struct proxy_audit *audit, const struct host_target *target, bool allowed,
                      const char *rule)
{
    if (audit->writable)
        report_verdict(audit, begin_for(audit, "connection", target), allowed, rule);
}

void audit_refusal(struct proxy_audit *audit, const char *host, const char *rule)
{
    if (audit->writable)
        report_verdict(audit, begin("connection", host, 0, (struct audit_client){0}), false, rule);
}

void audit_secret_use(struct proxy_audit *audit, const char *name, const struct host_target *target)
{
    if (!audit->writable)
        return;
    struct draft draft = begin_for(audit, "secret", target);
    put(&draft, "name", name);
    report(audit, &draft);
}

void audit_http(struct proxy_audit *audit, const struct host_target *target, const char *method,
                const char *path, unsigned status)
{
    if (!audit->writable)
        return;
    struct draft draft = begin_for(audit, "http", target);
    size_t length = strcspn(path, "?#");
    put(&draft, "method", method);
    put(&draft, "path", arena_strndup(&draft.arena, path, length));
    put(&draft, "cut", length > TEXT_SIZE ? "1" : "");
    if (status)
        event_put_number(&draft.fields, &draft.arena, "status", status);
    report(audit, &draft);
}

void audit_traffic(struct proxy_audit *audit, const struct host_target *target,
                   struct audit_traffic *traffic, bool has_ended)
{
    if (!audit->writable)
        return;
    struct draft draft =
        begin(has_ended ? "closed" : "traffic", target->name, target->port, traffic->client);
    if (!has_ended && !*traffic->id)
        memcpy(traffic->id, text_draw(&draft.arena, sizeof(traffic->id) - 1), sizeof(traffic->id));
    put(&draft, "connection", traffic->id);
    event_put_number(&draft.fields, &draft.arena, "sent", (long)traffic->sent);
    event_put_number(&draft.fields, &draft.arena, "received", (long)traffic->received);
    report(audit, &draft);
}

void audit_stop(struct proxy_audit *audit)
{
    if (!audit->writable)
        return;
    end_window(audit);
    for (size_t port = 0; port < PORTS; port++)
        free(audit->clients[port]);
    free((void *)audit->clients);
    event_free(audit->counts_due);
    event_free(audit->writable);
    *audit = (struct proxy_audit){0};
}
