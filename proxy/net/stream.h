/*
 * A TCP connection, perhaps under TLS, with a queue each way.
 *
 * Its owner is woken whenever anything changed. It then takes what it can from `input`, adds to
 * `output`, and calls stream_sync. Reading pauses while `input` is full, and owners add to `output`
 * only while stream_has_room, so a slow reader holds back the writer in bounded memory.
 *
 * libevent's own bufferevents read 4 KiB a call, which would cap the speed of a download.
 */
#pragma once

#include "proxy/net/buffer.h"
#include "proxy/net/splice_pipe.h"

#include <event2/event.h>
#include <netinet/in.h>
#include <stdbool.h>

enum {
    STREAM_WINDOW = 64 * 1024,
    HANDSHAKE_SECONDS = 60, /* for a client to say what it wants */
};

typedef void stream_wake(void *owner);

struct stream {
    struct buffer input;
    struct buffer output;
    bool ended;            /* nothing will be added to the input */
    bool reset;            /* it ended in an error, so what came may be cut short */
    bool cut;              /* it ended without the word of its TLS that this was all */
    bool sealed;           /* nothing more will be sent: it was finished, or the peer is gone */
    bool timed_out;        /* the deadline has passed */
    struct tls_layer *tls; /* or NULL */
    uint64_t sent;         /* bytes on the wire */
    uint64_t received;

    /* Private to stream*.c. */
    int fd;
    bool finishing;
    bool cutting;
    bool is_flooded; /* its last read under TLS gave a whole window or more */
    long *count;
    struct stream *sink;
    struct splice_pipe *splice_pipe;
    struct event *readable;
    struct event *writable;
    struct event *deadline;
    stream_wake *wake;
    void *owner;
    stream_wake *freed;
    void *watcher;
};

/* Takes a connected, non-blocking socket. Nothing happens until the first stream_sync. */
struct stream *stream_new(struct event_base *events, int fd) __attribute__((returns_nonnull));

/* Names a new owner, and clears the deadline and the sink. */
void stream_adopt(struct stream *stream, stream_wake *wake, void *owner);

/*
 * For an owner that moves all of the input to the output of `sink` anyway: lets bytes skip both
 * queues while those are empty. The sink must last until the stream has another owner.
 */
void stream_pour_into(struct stream *stream, struct stream *sink, struct splice_pipe *splice_pipe);

/* Takes the layer. What is queued either way counts as bytes on the wire, as all did so far. */
void stream_secure(struct stream *stream, struct tls_layer *layer);
/* Why its TLS failed, or NULL. */
const char *stream_tls_problem(const struct stream *stream);

/* Adds one to `count` until it is freed, or counted in another. Takes NULL for none. */
void stream_count_in(struct stream *stream, long *count);

/* Has `freed` called at its end, whoever owns it by then. */
void stream_when_freed(struct stream *stream, stream_wake *freed, void *watcher);

/* False if it is no longer connected. */
bool stream_peer(const struct stream *stream, struct in6_addr *address);
uint16_t stream_peer_port(const struct stream *stream); /* then 0 */

/* Acts as if the peer had reset it, and wakes the owner from the event loop. */
void stream_sever(struct stream *stream);

/* 0 clears the deadline. */
void stream_set_deadline(struct stream *stream, int seconds);
void stream_set_deadline_ms(struct stream *stream, long milliseconds);

bool stream_has_room(const struct stream *stream);

/* Whether the kernel has taken all of the output. */
bool stream_is_flushed(const struct stream *stream);

/* Whether it has ended and all its input is taken. */
bool stream_is_spent(const struct stream *stream);

/* Tells the peer that nothing more will come, once the output is sent. Reading goes on. */
void stream_finish(struct stream *stream);
/* The same, but its TLS does not vouch that this was all. */
void stream_cut(struct stream *stream);

/*
 * Sends what the socket takes now, and waits for the rest. Never wakes the owner itself: returns
 * true if the output shrank or the stream was sealed, in which case the owner should look again.
 */
bool stream_sync(struct stream *stream);

/* Each of these ends the owner's hold on the stream, and takes NULL. */

/* Sends the rest of the output and closes in good order. */
void stream_close(struct stream *stream);
/* Sends the rest of the output, then tells the peer with a reset that something is missing. */
void stream_abort(struct stream *stream);
/* Closes at once. */
void stream_free(struct stream *stream);
