#include "proxy/control.h"

#include "lib/wire/message.h"
#include "proxy/listener.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <unistd.h>

enum {
    DRAIN_SECONDS = 5
};

static bool reject(const struct message *message, struct error *err)
{
    return error_set(err, "the proxy got a malformed or untimely message of type %u",
                     message->type);
}

static bool take_rule(struct proxy *proxy, host_rule_list *list, struct message *message,
                      struct error *err)
{
    const char *pattern = message_get_text(message);
    const char *source = message_get_text(message);

    if (!message_complete(message))
        return reject(message, err);
    return host_rules_add(list, &proxy->arena, pattern, source, err) ||
           error_set(err, "%s: %s", source, err->text);
}

static bool take_message(struct proxy *proxy, struct message *message, struct error *err)
{
    uint32_t kind;

    if ((message->fd >= 0) != (message->type == PROXY_LISTENER))
        return reject(message, err);
    switch (message->type) {
    case PROXY_ALLOW:
        return take_rule(proxy, &proxy->rules.allowed, message, err);
    case PROXY_DENY:
        return take_rule(proxy, &proxy->rules.denied, message, err);
    case PROXY_LISTENER:
        kind = message_get_number(message);
        return message_complete(message) ? listener_add(proxy, kind, message->fd, err)
                                         : reject(message, err);
    case PROXY_SERVE:
        proxy->rules.unlisted_remedy = arena_strdup(&proxy->arena, message_get_text(message));
        return message_complete(message) || reject(message, err);
    default:
        return reject(message, err);
    }
}

/* After a failed receive: a socket that closed is how the proxy is told to stop. */
static bool was_dismissed(struct error *err)
{
    return errno == EPIPE ||
           error_set(err, "the proxy cannot read its control socket: %m; only sbxsh starts it");
}

/* The loop ends with the last connection: a client may have written and exited without waiting. */
static void stop_serving(evutil_socket_t fd, short what, void *data)
{
    struct proxy *proxy = data;

    (void)fd;
    (void)what;
    /* Whoever reads the command's stderr is waiting for its end. */
    dup2(STDOUT_FILENO, STDERR_FILENO);
    signal(SIGALRM, SIG_DFL);
    alarm(DRAIN_SECONDS);
    VEC_EACH (listener, &proxy->listeners)
        listener_finish(*listener);
}

bool control_run(struct proxy *proxy, int socket, struct error *err)
{
    struct message message;

    do {
        if (!message_receive(socket, &message, 0))
            return was_dismissed(err);
        if (!take_message(proxy, &message, err))
            return false;
    } while (message.type != PROXY_SERVE);

    if (event_base_once(proxy->events, socket, EV_READ, stop_serving, proxy, NULL) != 0 ||
        event_base_dispatch(proxy->events) < 0)
        return error_set(err, "the proxy's event loop failed: %m");
    return message_receive(socket, &message, 0) ? reject(&message, err) : was_dismissed(err);
}
