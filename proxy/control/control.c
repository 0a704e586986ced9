#include "proxy/control/control.h"

#include "lib/base/clock.h"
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
    struct event *session;  /* NULL until the daemon has named one */
    struct event *expiry;   /* of the first value that lingers */
    struct event *launcher; /* NULL without ssh keys */
    struct error *err;
    bool failed;
    bool stopped;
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
    control->stopped = true;
    commands_stop(&control->setup.proxy->commands);
    event_del(control->expiry);
    event_del(control->authority);
    if (control->session)
        event_del(control->session);
    if (control->launcher)
        event_del(control->launcher);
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

/* Takes one message, if one waits. Returns whether to look for another. */
static bool receive(struct control *control, int socket)
{
    struct message message;

    if (control->failed || control->stopped)
        return false;
    if (message_receive(socket, &message, MSG_DONTWAIT)) {
        if (!setup_take(&control->setup, socket, &message, control->err))
            fail(control);
        io_close(&message.fd);
        return true;
    }
    if (errno == EAGAIN)
        return false;
    if (was_dismissed(control->err))
        stop_serving(control);
    else
        fail(control);
    return false;
}

static struct event *watch(struct control *control, int fd, event_callback_fn callback)
{
    struct event *event = memory_require(
        event_new(control->setup.proxy->events, fd, EV_READ | EV_PERSIST, callback, control));

    if (event_add(event, NULL) != 0)
        memory_exhausted();
    return event;
}

static void await_expiry(struct control *control)
{
    long due = lingering_due(&control->setup.settlement.lingering);
    long pause = clock_until(due) + 1;

    if (due && !control->stopped)
        event_add(control->expiry, &(struct timeval){pause / 1000, pause % 1000 * 1000});
}

/* The daemon goes first, so that a shell which has asked it for news gets answers that have them.
 */
static void on_message(evutil_socket_t fd, short what, void *data)
{
    struct control *control = data;
    const struct setup *setup = &control->setup;

    (void)fd;
    (void)what;
    do
        while (receive(control, setup->authority))
            continue;
    while (setup->delegated && receive(control, setup->session));
    if (setup->delegated && !control->session && !control->stopped)
        control->session = watch(control, setup->session, on_message);
    await_expiry(control);
}

static void refresh(void *data)
{
    struct control *control = data;

    if (!setup_refresh(&control->setup, control->err))
        fail(control);
}

static void on_expiry(evutil_socket_t fd, short what, void *data)
{
    (void)fd;
    (void)what;
    refresh(data);
    await_expiry(data);
}

/* A confined proxy cannot fork another launcher, but the proxy that replaces it does. */
static void on_launcher_lost(evutil_socket_t fd, short what, void *data)
{
    struct control *control = data;

    (void)fd;
    (void)what;
    error_format(control->err, ERROR_FAULT,
                 "the process that starts ssh-agent has ended, so the proxy starts anew");
    fail(control);
}

static bool serve(struct control *control)
{
    struct proxy *proxy = control->setup.proxy;

    proxy->commands.changed = refresh;
    proxy->commands.owner = control;
    /* Started by hand, it has no such socket. */
    if (recv(control->setup.authority, NULL, 0, MSG_PEEK) < 0)
        return was_dismissed(control->err);
    control->expiry = memory_require(evtimer_new(proxy->events, on_expiry, control));
    control->authority = watch(control, control->setup.authority, on_message);
    if (proxy->ssh.launcher > 0)
        control->launcher = watch(control, proxy->ssh.launcher, on_launcher_lost);
    if (event_base_dispatch(proxy->events) < 0)
        control->failed = !error_set(control->err, "the proxy's event loop failed: %m");
    event_free(control->expiry);
    event_free(control->authority);
    if (control->session)
        event_free(control->session);
    if (control->launcher)
        event_free(control->launcher);
    setup_clear(&control->setup);
    return !control->failed;
}

enum control_end control_run(struct proxy *proxy, int authority, int session, struct error *err)
{
    struct control control = {.err = err};
    struct message message;

    setup_init(&control.setup, proxy, authority, session);
    if (serve(&control))
        return CONTROL_DISMISSED;
    message_start(&message, PROXY_FAILED);
    message_put_number(&message, err->kind);
    message_put_text(&message, err->text);
    return message_send(setup_shell(&control.setup), &message, MSG_DONTWAIT) ? CONTROL_FAILED
                                                                             : CONTROL_UNHEARD;
}
