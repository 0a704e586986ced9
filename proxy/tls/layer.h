/* One side of a TLS connection, between queues of bytes. It touches no socket. */
#pragma once

#include "lib/host/host_target.h"
#include "proxy/net/buffer.h"
#include "proxy/tls/hello.h"
#include "proxy/tls/tls.h"

enum tls_phase {
    TLS_SHAKING_HANDS,
    TLS_OPEN,   /* an origin is verified from here on */
    TLS_CLOSED, /* the peer said that nothing more will come; writing goes on */
    TLS_FAILED,
};

enum tls_fault {
    TLS_FAULT_OTHER,
    TLS_FAULT_UNVERIFIED,  /* we do not accept the origin's certificate */
    TLS_FAULT_DISTRUSTED,  /* the peer does not accept ours, or wants one */
    TLS_FAULT_NO_PROTOCOL, /* the origin speaks none that we offered */
};

struct tls_layer {
    struct buffer received; /* from the peer, still encrypted */
    struct buffer to_send;
    enum tls_phase phase;
    bool has_shaken_hands;
    unsigned protocol; /* once open: the ALPN_ value that was agreed, or 0 */
    unsigned offered;  /* the ALPN_ values that we would agree on */
    enum tls_fault fault;
    const char *problem; /* after TLS_FAILED; a constant */

    /* Private to this folder. */
    struct ssl_st *ssl;
    struct tls *tls;
    struct host_target target;
};

/* Poses as `target` to a client, and agrees on `protocol` if that is offered. NULL on failure. */
struct tls_layer *tls_layer_accept(struct tls *tls, const struct host_target *target,
                                   unsigned protocol, struct error *err);

/* Offers the origin HTTP/1.1, and HTTP/2 too if `offer_h2` or tls_note_h2_only says so. */
struct tls_layer *tls_layer_connect(struct tls *tls, const struct host_target *target,
                                    bool offer_h2) __attribute__((returns_nonnull));
void tls_note_h2_only(struct tls *tls, const struct host_target *target);

/* Takes all of `received`: goes on with the handshake, and adds what it decrypts to `plain`. */
void tls_layer_read(struct tls_layer *layer, struct buffer *plain);

/* Takes up to `limit` bytes from `plain`, and none before the handshake is over. */
void tls_layer_write(struct tls_layer *layer, struct buffer *plain, size_t limit);

/* Tells the peer that what it got is all. */
void tls_layer_finish(struct tls_layer *layer);

/* Takes NULL. */
void tls_layer_free(struct tls_layer *layer);
