#include "proxy/net/stream.h"

#include "proxy/memory.h"
#include "proxy/net/socket_address.h"
#include "proxy/tls/layer.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    /* TLS answers some records by itself, which a peer that never reads could pile up. */
    BACKLOG_LIMIT = 8 * STREAM_WINDOW,
    /* A fast download is read in larger pieces, with fewer wake-ups of the client for each byte. */
    FLOOD_SIZE = 4 * STREAM_WINDOW,
};

static void note_tls_failure(struct stream *stream)
{
    if (stream->tls->phase != TLS_FAILED)
        return;
    /* Only the alert is still to be sent. */
    stream->ended = stream->reset = stream->finishing = true;
    buffer_clear(&stream->output);
}

static void decrypt(struct stream *stream)
{
    tls_layer_read(stream->tls, &stream->input);
    stream->cut = stream->ended && stream->tls->phase != TLS_CLOSED;
    stream->ended |= stream->tls->phase == TLS_CLOSED;
    note_tls_failure(stream);
}

static void note_send_failure(struct stream *stream, int code)
{
    if (code == EAGAIN || code == EINTR)
        return;
    /* The kernel reports a reset once. What came before it can still be read. */
    stream->reset |= code != EPIPE;
    stream->sealed = true;
}

static ssize_t receive(struct stream *stream)
{
    struct buffer *wire = stream->tls ? &stream->tls->received : &stream->input;
    struct stream *sink = stream->sink;
    int refusal;

    if (sink && wire->length == 0 && stream_is_flushed(sink) && !sink->sealed &&
        splice_pipe_open(stream->splice_pipe)) {
        ssize_t got = splice_pipe_move(stream->splice_pipe, stream->fd, sink->fd, wire, &refusal);
        if (got > 0)
            sink->sent += (size_t)got - wire->length;
        if (refusal)
            note_send_failure(sink, refusal);
        /* Splicing stalls at an urgent byte, which recv steps over. */
        if (got > 0 || (got < 0 && errno != EAGAIN))
            return got;
    }
    size_t size = stream->is_flooded ? FLOOD_SIZE : STREAM_WINDOW;
    ssize_t got = recv(stream->fd, buffer_reserve(wire, size), size, 0);
    stream->is_flooded = stream->tls && got >= STREAM_WINDOW;
    buffer_commit(wire, got > 0 ? (size_t)got : 0);
    return got;
}

static void on_readable(evutil_socket_t fd, short what, void *data)
{
    struct stream *stream = data;
    ssize_t got = receive(stream);

    (void)fd;
    (void)what;
    stream->received += got > 0 ? (size_t)got : 0;
    if (got == 0)
        stream->ended = true;
    else if (got < 0 && errno != EAGAIN && errno != EINTR)
        stream->ended = stream->reset = stream->sealed = true;
    if (stream->tls)
        decrypt(stream);
    stream->wake(stream->owner);
}

static void on_writable_or_late(evutil_socket_t fd, short what, void *data)
{
    struct stream *stream = data;

    (void)fd;
    if (what & EV_TIMEOUT)
        stream->timed_out = true;
    stream->wake(stream->owner);
}

struct stream *stream_new(struct event_base *events, int fd)
{
    struct stream *stream = memory_new(sizeof(*stream));
    const int on = 1;

    /* The two ends have already chosen how to group their bytes. */
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    /* Tunnels have no timeout, so this is what notices a peer that vanished. */
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
    stream->fd = fd;
    stream->readable =
        memory_require(event_new(events, fd, EV_READ | EV_PERSIST, on_readable, stream));
    stream->writable =
        memory_require(event_new(events, fd, EV_WRITE | EV_PERSIST, on_writable_or_late, stream));
    stream->deadline = memory_require(evtimer_new(events, on_writable_or_late, stream));
    return stream;
}

void stream_adopt(struct stream *stream, stream_wake *wake, void *owner)
{
    stream->wake = wake;
    stream->owner = owner;
    stream->sink = NULL;
    stream_set_deadline(stream, 0);
}

void stream_pour_into(struct stream *stream, struct stream *sink, struct splice_pipe *splice_pipe)
{
    stream->sink = stream->tls || sink->tls ? NULL : sink;
    stream->splice_pipe = splice_pipe;
}

void stream_secure(struct stream *stream, struct tls_layer *layer)
{
    stream->tls = layer;
    buffer_move(&layer->received, &stream->input);
    buffer_move(&layer->to_send, &stream->output);
    decrypt(stream);
}

const char *stream_tls_problem(const struct stream *stream)
{
    return stream->tls ? stream->tls->problem : NULL;
}

void stream_count_in(struct stream *stream, long *count)
{
    if (stream->count)
        --*stream->count;
    stream->count = count;
    if (count)
        ++*count;
}

void stream_when_freed(struct stream *stream, stream_wake *freed, void *watcher)
{
    stream->freed = freed;
    stream->watcher = watcher;
}

bool stream_peer(const struct stream *stream, struct in6_addr *address)
{
    union socket_address peer;
    socklen_t size = sizeof(peer);

    return getpeername(stream->fd, &peer.any, &size) == 0 &&
           socket_address_read(&peer.any, address, NULL);
}

uint16_t stream_peer_port(const struct stream *stream)
{
    union socket_address peer;
    socklen_t size = sizeof(peer);
    struct in6_addr address;
    uint16_t port = 0;

    if (getpeername(stream->fd, &peer.any, &size) == 0)
        socket_address_read(&peer.any, &address, &port);
    return port;
}

void stream_set_deadline(struct stream *stream, int seconds)
{
    stream_set_deadline_ms(stream, seconds * 1000L);
}

void stream_set_deadline_ms(struct stream *stream, long milliseconds)
{
    stream->timed_out = false;
    if (milliseconds)
        event_add(stream->deadline, &(struct timeval){.tv_sec = milliseconds / 1000,
                                                      .tv_usec = milliseconds % 1000 * 1000});
    else
        event_del(stream->deadline);
}

bool stream_is_flushed(const struct stream *stream)
{
    return stream->output.length == 0 && (!stream->tls || stream->tls->to_send.length == 0);
}

bool stream_has_room(const struct stream *stream)
{
    return stream->output.length < STREAM_WINDOW;
}

bool stream_is_spent(const struct stream *stream)
{
    return stream->ended && stream->input.length == 0;
}

void stream_finish(struct stream *stream)
{
    stream->finishing = true;
}

void stream_cut(struct stream *stream)
{
    stream->finishing = stream->cutting = true;
}

static struct buffer *wire_output(struct stream *stream)
{
    return stream->tls ? &stream->tls->to_send : &stream->output;
}

/* Returns true if all went. */
static bool send_wire(struct stream *stream)
{
    struct buffer *wire = wire_output(stream);
    ssize_t sent = wire->length ? send(stream->fd, wire->bytes, wire->length, MSG_NOSIGNAL) : 0;

    stream->sent += sent > 0 ? (size_t)sent : 0;
    if (sent >= 0)
        buffer_drop(wire, (size_t)sent);
    else
        note_send_failure(stream, errno);
    return wire->length == 0;
}

static void encrypt(struct stream *stream)
{
    tls_layer_write(stream->tls, &stream->output, FLOOD_SIZE + STREAM_WINDOW);
    note_tls_failure(stream);
    if (stream->finishing && !stream->cutting && stream->output.length == 0)
        tls_layer_finish(stream->tls);
}

static void send_output(struct stream *stream)
{
    /* Nothing more is encrypted while the socket is full, so the output holds the writer back. */
    if (stream->tls && send_wire(stream))
        encrypt(stream);
    else if (stream->tls)
        return;
    if (send_wire(stream) && stream->finishing && stream->output.length == 0) {
        shutdown(stream->fd, SHUT_WR);
        stream->sealed = true;
    }
}

static void wait_for(struct event *event, bool wanted)
{
    if (wanted)
        event_add(event, NULL);
    else
        event_del(event);
}

bool stream_sync(struct stream *stream)
{
    size_t waiting = stream->output.length;
    bool was_sealed = stream->sealed;

    if (!stream->sealed)
        send_output(stream);
    if (stream->sealed) {
        buffer_clear(&stream->output);
        buffer_clear(wire_output(stream));
    }
    bool is_backed_up = stream->tls && stream->tls->to_send.length > BACKLOG_LIMIT;
    wait_for(stream->readable,
             !stream->ended && stream->input.length < STREAM_WINDOW && !is_backed_up);
    bool is_shaking_hands = stream->tls && stream->tls->phase == TLS_SHAKING_HANDS;
    wait_for(stream->writable,
             is_shaking_hands ? stream->tls->to_send.length > 0 : !stream_is_flushed(stream));
    return stream->output.length != waiting || stream->sealed != was_sealed;
}

void stream_free(struct stream *stream)
{
    if (!stream)
        return;
    if (stream->freed)
        stream->freed(stream->watcher);
    event_free(stream->readable);
    event_free(stream->writable);
    event_free(stream->deadline);
    close(stream->fd);
    tls_layer_free(stream->tls);
    stream_count_in(stream, NULL);
    buffer_clear(&stream->input);
    buffer_clear(&stream->output);
    free(stream);
}
