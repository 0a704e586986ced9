#include "proxy/tunnel/relay.h"

#include "proxy/memory.h"
#include "proxy/tunnel/sniff.h"

#include <stdlib.h>

struct tunnel {
    struct proxy *proxy;
    struct stream *client;
    struct stream *origin;
    struct host_target target;
    bool screening;  /* the client's first bytes are still to be judged */
    size_t screened; /* how many of them were too few for that */
};

/* Returns false if the tunnel must end. */
static bool screen(struct tunnel *tunnel)
{
    struct stream *client = tunnel->client;
    struct tls_hello hello;

    if (client->input.length == tunnel->screened)
        return tunnel->screened == 0 || !(client->ended || client->timed_out);
    enum tls_hello_kind kind = tls_hello_read(&hello, client->input.bytes, client->input.length);
    if (kind == HELLO_INCOMPLETE) {
        if (tunnel->screened == 0)
            stream_set_deadline(client, HANDSHAKE_SECONDS);
        tunnel->screened = client->input.length;
        return !client->ended && !client->timed_out;
    }
    tunnel->screening = false;
    stream_set_deadline(client, 0);
    return sniff_hello(tunnel->proxy, client, &tunnel->target, kind, &hello);
}

static void carry(struct tunnel *tunnel, struct stream *from, struct stream *to)
{
    /* Only a tunnel that moves a lot needs the splice pipe. */
    if (from->input.length >= STREAM_WINDOW)
        stream_pour_into(from, to, &tunnel->proxy->splice_pipe);
    if (stream_has_room(to))
        buffer_move(&to->output, &from->input);
    if (stream_is_spent(from) && !from->reset)
        stream_finish(to);
}

/* Whether nothing more can pass through it, either way. */
static bool is_over(const struct stream *stream)
{
    return stream_is_spent(stream) && stream->sealed;
}

static void release(struct tunnel *tunnel, struct stream *over, struct stream *other)
{
    /* One that still sends to a peer that has gone learns of it by a reset, as it would directly.
     */
    if (over->reset || !other->ended)
        stream_abort(other);
    else
        stream_close(other);
    stream_free(over);
    free(tunnel);
}

static void pump(void *data)
{
    struct tunnel *tunnel = data;
    struct stream *client = tunnel->client;
    struct stream *origin = tunnel->origin;
    bool again = true;

    if (tunnel->screening && !screen(tunnel)) {
        stream_free(origin);
        stream_close(client);
        free(tunnel);
        return;
    }
    while (again) {
        if (!tunnel->screening || client->input.length == 0)
            carry(tunnel, client, origin);
        carry(tunnel, origin, client);
        again = stream_sync(origin);
        again |= stream_sync(client);
    }
    if (is_over(origin))
        release(tunnel, origin, client);
    else if (is_over(client))
        release(tunnel, client, origin);
}

void relay_start(struct proxy *proxy, struct stream *client, struct stream *origin,
                 const struct host_target *target)
{
    struct tunnel *tunnel = memory_new(sizeof(*tunnel));

    *tunnel = (struct tunnel){.proxy = proxy,
                              .client = client,
                              .origin = origin,
                              .target = *target,
                              .screening = !target->is_address};
    stream_adopt(client, pump, tunnel);
    stream_adopt(origin, pump, tunnel);
    pump(tunnel);
}
