/* How a stream ends: after sending the rest, once its owner has let go of it, or by force. */
#include "proxy/net/stream.h"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

enum {
    LINGER_SECONDS = 30
};

/*
 * Closing with unread input sends a reset, and a client that is still uploading would then never
 * read its answer. So the input is thrown away until the peer closes too.
 */
static void linger(void *data)
{
    struct stream *stream = data;

    buffer_clear(&stream->input);
    stream_sync(stream);
    if (stream->sealed && (stream->ended || stream->timed_out))
        stream_free(stream);
    else if (stream->sealed && !evtimer_pending(stream->deadline, NULL))
        stream_set_deadline(stream, LINGER_SECONDS);
}

void stream_close(struct stream *stream)
{
    if (!stream)
        return;
    stream_adopt(stream, linger, stream);
    stream_finish(stream);
    linger(stream);
}

static void reset_at_close(const struct stream *stream)
{
    setsockopt(stream->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
               sizeof(struct linger));
}

/* A reset discards what the kernel has not sent yet, so it waits until the peer has taken that. */
static void reset_when_sent(void *data)
{
    struct stream *stream = data;
    struct tcp_info info;
    socklen_t size = sizeof(info);
    int unsent = 0;

    buffer_clear(&stream->input);
    stream_sync(stream);
    if (!stream_is_flushed(stream))
        return;
    if (getsockopt(stream->fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
        info.tcpi_state != TCP_CLOSE && ioctl(stream->fd, SIOCOUTQNSD, &unsent) == 0 && unsent) {
        stream_set_deadline(stream, 1);
        return;
    }
    reset_at_close(stream);
    stream_free(stream);
}

void stream_abort(struct stream *stream)
{
    if (!stream)
        return;
    stream_adopt(stream, reset_when_sent, stream);
    reset_when_sent(stream);
}

void stream_sever(struct stream *stream)
{
    stream->ended = stream->reset = stream->sealed = true;
    buffer_clear(&stream->input);
    stream_sync(stream);
    reset_at_close(stream);
    event_active(stream->deadline, EV_TIMEOUT, 0);
}
