#include "proxy/control/control.h"

#include "lib/base/io.h"
#include "proxy/control/setup.h"
#include "proxy/listener.h"
#include "proxy/memory.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    DRAIN_SECONDS = 5
};

struct control {
    struct setup setup;
    struct event *authority;
    struct event *session; /* NULL when standalone */
    struct error *err;
    bool failed;
};

/* After a failed receive: a socket that closed is how the proxy is told to stop. */
static bool was_dismissed(struct error *err)
{
    return errno == EPIPE ||
           error_set(err, "the proxy cannot read its control socket: %m; only sbxsh starts it");
}

/* The loop ends with the last connection: a client may have written and exited without waiting. */
static void stop_serving(struct control *control)
{
    event_del(control->authority);
    if (control->session)
        event_del(control->session);
    signal(SIGALRM, SIG_DFL);
    alarm(DRAIN_SECONDS);
    approvals_finish(control->setup.proxy);
    VEC_EACH (listener, &control->setup.proxy->listeners)
        listener_finish(*listener);
}

static void fail(struct control *control)
{
    control->failed = true;
    event_base_loopbreak(control->setup.proxy->events);
}

static void on_message(evutil_socket_t fd, short what, void *data)
{
    struct control *control = data;
    struct message message;

    (void)what;
    while (message_receive(fd, &message, MSG_DONTWAIT)) {
        bool taken = setup_take_update(&control->setup, fd, &message, control->err);
        io_close(&message.fd);
        if (!taken) {
            fail(control);
            return;
        }
    }
    if (errno == EAGAIN)
        return;
    if (was_dismissed(control->err))
        stop_serving(control);
    else
        fail(control);
}

static struct event *watch(struct control *control, int fd, event_callback_fn callback)
{
    struct event *event = memory_require(
        event_new(control->setup.proxy->events, fd, EV_READ | EV_PERSIST, callback, control));

    if (event_add(event, NULL) != 0)
        memory_exhausted();
    return event;
}

static bool serve(struct control *control)
{
    const struct setup *setup = &control->setup;

    control->authority = watch(control, setup->authority, on_message);
    if (setup->delegated)
        control->session = watch(control, setup->session, on_message);
    /* A session that took its time must not get in ahead of a newer policy. */
    on_message(setup->authority, EV_READ, control);
    if (!control->failed && event_base_dispatch(setup->proxy->events) < 0)
        control->failed = !error_set(control->err, "the proxy's event loop failed: %m");
    event_free(control->authority);
    if (control->session)
        event_free(control->session);
    return !control->failed;
}

static bool run(struct control *control)
{
    struct setup *setup = &control->setup;
    struct message message;

    while (!setup->complete) {
        if (!message_receive(setup_shell(setup), &message, 0))
            return was_dismissed(control->err);
        bool taken = setup_take(setup, &message, control->err);
        io_close(&message.fd);
        if (!taken)
            return false;
    }
    return serve(control);
}

enum control_end control_run(struct proxy *proxy, int authority, int session, struct error *err)
{
    struct control control = {.setup = {.proxy = proxy, .authority = authority, .session = session},
                              .err = err};
    struct message message;

    proxy->notices.socket = authority;
    if (run(&control))
        return CONTROL_DISMISSED;
    message_start(&message, PROXY_FAILED);
    message_put_number(&message, err->kind);
    message_put_text(&message, err->text);
    return message_send(setup_shell(&control.setup), &message, MSG_DONTWAIT) ? CONTROL_FAILED
                                                                             : CONTROL_UNHEARD;
}
