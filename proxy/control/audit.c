#include "proxy/control/audit.h"

#include "lib/wire/message.h"
#include "lib/wire/proxy.h"
#include "proxy/memory.h"

#include <errno.h>
#include <event2/event.h>
#include <sys/socket.h>

enum {
    RULE_SIZE = 2048,
    BACKLOG_BYTES = 4 << 20, /* the kernel cuts this down to net.core.wmem_max */
};

static bool try_send(const struct audit *audit, struct message *message)
{
    return message_send(event_get_fd(audit->writable), message, MSG_DONTWAIT);
}

/* The pending event also keeps the loop, and so the proxy, going until the count is out. */
static bool report_dropped(struct audit *audit)
{
    struct message message;

    if (!audit->dropped)
        return true;
    message_start(&message, PROXY_DROPPED);
    message_put_number(&message, audit->dropped);
    if (try_send(audit, &message))
        audit->dropped = 0;
    else if (errno == EAGAIN)
        event_add(audit->writable, NULL);
    return !audit->dropped;
}

static void on_writable(evutil_socket_t fd, short what, void *data)
{
    (void)fd;
    (void)what;
    report_dropped(data);
}

static void report(struct audit *audit, struct message *message)
{
    if (report_dropped(audit) && try_send(audit, message))
        return;
    audit->dropped += audit->dropped < UINT32_MAX;
    report_dropped(audit);
}

void audit_start(struct audit *audit, struct event_base *events, int socket)
{
    setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &(int){BACKLOG_BYTES}, sizeof(int));
    audit->writable = memory_require(event_new(events, socket, EV_WRITE, on_writable, audit));
}

void audit_verdict(struct audit *audit, const struct host_rules *rules,
                   const struct host_target *target, const struct host_verdict *verdict)
{
    char rule[RULE_SIZE];

    if (!audit->writable)
        return;
    host_rules_explain(rule, sizeof(rule), rules, target, verdict);
    audit_connection(audit, target->name, target->port, verdict->outcome == HOST_ALLOWED, rule);
}

void audit_connection(struct audit *audit, const char *host, uint16_t port, bool allowed,
                      const char *rule)
{
    struct message message;

    if (!audit->writable)
        return;
    message_start(&message, PROXY_CONNECTION);
    message_put_text(&message, host);
    message_put_number(&message, port);
    message_put_number(&message, allowed);
    message_put_text(&message, rule);
    report(audit, &message);
}

void audit_secret_use(struct audit *audit, const char *name, const struct host_target *target)
{
    struct message message;

    if (!audit->writable)
        return;
    message_start(&message, PROXY_SECRET_USE);
    message_put_text(&message, target->name);
    message_put_number(&message, target->port);
    message_put_text(&message, name);
    report(audit, &message);
}

void audit_stop(struct audit *audit)
{
    if (audit->writable)
        event_free(audit->writable);
    audit->writable = NULL;
}
