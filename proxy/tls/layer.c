#include "proxy/tls/layer.h"

#include "proxy/memory.h"
#include "proxy/tls/contexts.h"

#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>

enum {
    RECORD_SIZE = 16 * 1024,
    RECORD_OVERHEAD = 128,
};

static int read_received(BIO *bio, char *bytes, size_t size, size_t *got)
{
    struct buffer *received = &((struct tls_layer *)BIO_get_data(bio))->received;

    BIO_clear_retry_flags(bio);
    *got = size < received->length ? size : received->length;
    if (*got == 0) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(bytes, received->bytes, *got);
    buffer_drop(received, *got);
    return 1;
}

static int queue_to_send(BIO *bio, const char *bytes, size_t size, size_t *taken)
{
    buffer_add(&((struct tls_layer *)BIO_get_data(bio))->to_send, bytes, size);
    *taken = size;
    return 1;
}

static long control_queues(BIO *bio, int command, long number, void *pointer)
{
    (void)bio;
    (void)number;
    (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static struct tls_layer *layer_new(struct tls *tls, SSL_CTX *context,
                                   const struct host_target *target)
{
    struct tls_layer *layer = memory_new(sizeof(*layer));

    if (!tls->queues) {
        tls->queues = memory_require(BIO_meth_new(BIO_TYPE_SOURCE_SINK, "queues"));
        BIO_meth_set_read_ex(tls->queues, read_received);
        BIO_meth_set_write_ex(tls->queues, queue_to_send);
        BIO_meth_set_ctrl(tls->queues, control_queues);
    }
    BIO *bio = memory_require(BIO_new(tls->queues));
    BIO_set_data(bio, layer);
    BIO_set_init(bio, 1);
    layer->tls = tls;
    layer->target = *target;
    layer->ssl = memory_require(SSL_new(context));
    SSL_set_bio(layer->ssl, bio, bio);
    SSL_set_app_data(layer->ssl, layer);
    return layer;
}

struct tls_layer *tls_layer_accept(struct tls *tls, const struct host_target *target,
                                   unsigned protocol, struct error *err)
{
    struct tls_layer *layer = layer_new(tls, context_towards_clients(tls), target);

    layer->offered = protocol;
    if (context_pose_as_target(layer, err))
        return layer;
    tls_layer_free(layer);
    return NULL;
}

struct tls_layer *tls_layer_connect(struct tls *tls, const struct host_target *target,
                                    bool offer_h2)
{
    struct tls_layer *layer = layer_new(tls, context_towards_origins(tls), target);

    offer_h2 |= host_cache_get(&tls->hosts, target)->is_h2_only;
    layer->offered = ALPN_HTTP_1 | (offer_h2 ? ALPN_HTTP_2 : 0);
    context_expect_target(layer);
    return layer;
}

void tls_note_h2_only(struct tls *tls, const struct host_target *target)
{
    host_cache_get(&tls->hosts, target)->is_h2_only = true;
}

static enum tls_fault fault_of(int reason)
{
    switch (reason) {
    case SSL_R_CERTIFICATE_VERIFY_FAILED:
        return TLS_FAULT_UNVERIFIED;
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN:
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
        return TLS_FAULT_DISTRUSTED;
    case SSL_R_TLSV1_ALERT_NO_APPLICATION_PROTOCOL:
        return TLS_FAULT_NO_PROTOCOL;
    default:
        return TLS_FAULT_OTHER;
    }
}

static void fail(struct tls_layer *layer)
{
    unsigned long code = ERR_peek_last_error();

    layer->phase = TLS_FAILED;
    layer->fault = fault_of(ERR_GET_REASON(code));
    layer->problem = layer->fault == TLS_FAULT_UNVERIFIED
                         ? X509_verify_cert_error_string(SSL_get_verify_result(layer->ssl))
                         : ERR_reason_error_string(code);
    if (!layer->problem)
        layer->problem = "TLS failed";
    ERR_clear_error();
}

static void shake_hands(struct tls_layer *layer)
{
    const unsigned char *name;
    unsigned length;

    ERR_clear_error();
    int result = SSL_do_handshake(layer->ssl);
    if (result == 1) {
        SSL_get0_alpn_selected(layer->ssl, &name, &length);
        layer->protocol = length ? tls_protocol_named(name, length) : 0;
        layer->phase = TLS_OPEN;
        layer->has_shaken_hands = true;
    } else if (SSL_get_error(layer->ssl, result) != SSL_ERROR_WANT_READ) {
        fail(layer);
    }
}

static void decrypt(struct tls_layer *layer, struct buffer *plain)
{
    /* OpenSSL may hold the start of a record already. With room for all, it keeps nothing back. */
    size_t room = layer->received.length + RECORD_SIZE;
    char *bytes = buffer_reserve(plain, room);
    size_t used = 0;
    size_t got;

    /* SSL_get_error would take what another connection left there for a fault of this one. */
    ERR_clear_error();
    while (SSL_read_ex(layer->ssl, bytes + used, room - used, &got))
        used += got;
    buffer_commit(plain, used);
    int code = SSL_get_error(layer->ssl, 0);
    if (code == SSL_ERROR_ZERO_RETURN)
        layer->phase = TLS_CLOSED;
    else if (code != SSL_ERROR_WANT_READ)
        fail(layer);
}

void tls_layer_read(struct tls_layer *layer, struct buffer *plain)
{
    if (layer->phase == TLS_SHAKING_HANDS)
        shake_hands(layer);
    if (layer->phase == TLS_OPEN && layer->received.length)
        decrypt(layer, plain);
}

static bool can_write(const struct tls_layer *layer)
{
    return layer->phase == TLS_OPEN || layer->phase == TLS_CLOSED;
}

void tls_layer_write(struct tls_layer *layer, struct buffer *plain, size_t limit)
{
    size_t length = plain->length < limit ? plain->length : limit;
    size_t taken;

    if (length == 0 || !can_write(layer))
        return;
    buffer_reserve(&layer->to_send, length + (length / RECORD_SIZE + 1) * RECORD_OVERHEAD);
    if (SSL_write_ex(layer->ssl, plain->bytes, length, &taken))
        buffer_drop(plain, taken);
    else
        fail(layer);
}

void tls_layer_finish(struct tls_layer *layer)
{
    if (can_write(layer) && !(SSL_get_shutdown(layer->ssl) & SSL_SENT_SHUTDOWN) &&
        SSL_shutdown(layer->ssl) < 0)
        ERR_clear_error();
}

void tls_layer_free(struct tls_layer *layer)
{
    if (!layer)
        return;
    /* Else OpenSSL would never resume the session. */
    SSL_set_shutdown(layer->ssl, SSL_SENT_SHUTDOWN);
    SSL_free(layer->ssl);
    buffer_clear(&layer->received);
    buffer_clear(&layer->to_send);
    free(layer);
}
