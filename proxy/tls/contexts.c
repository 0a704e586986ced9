#include "proxy/tls/contexts.h"

#include "proxy/memory.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <string.h>

enum {
    REISSUE_SECONDS = 24 * 60 * 60
};

/* These calls fail only for want of memory, and none may be skipped. */
static void require(long succeeded)
{
    if (!succeeded)
        memory_exhausted();
}

static SSL_CTX *context_new(const SSL_METHOD *method)
{
    SSL_CTX *context = memory_require(SSL_CTX_new(method));

    require(SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION));
    /* The fastest comes first. */
    require(SSL_CTX_set_ciphersuites(
        context, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256"));
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    return context;
}

/* OpenSSL has checked that `list` is a row of names, each after its length. */
static int choose_protocol(SSL *ssl, const unsigned char **chosen, unsigned char *length,
                           const unsigned char *list, unsigned size, void *data)
{
    const struct tls_layer *layer = SSL_get_app_data(ssl);

    (void)data;
    for (const unsigned char *at = list; at < list + size; at += 1 + *at) {
        if (tls_protocol_named(at + 1, *at) == layer->offered) {
            *chosen = at + 1;
            *length = *at;
            return SSL_TLSEXT_ERR_OK;
        }
    }
    return SSL_TLSEXT_ERR_NOACK;
}

SSL_CTX *context_towards_clients(struct tls *tls)
{
    if (tls->towards_clients)
        return tls->towards_clients;
    SSL_CTX *context = tls->towards_clients = context_new(TLS_server_method());
    /* What HTTP/2 allows with TLS 1.2. */
    require(SSL_CTX_set_cipher_list(context, "ECDHE+AES128+AESGCM:ECDHE+AESGCM:ECDHE+CHACHA20"));
    SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA);
    /* Clients resume by tickets, which cost us no memory. */
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 1);
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
    return context;
}

static int keep_session(SSL *ssl, SSL_SESSION *session)
{
    struct tls_layer *layer = SSL_get_app_data(ssl);
    struct cached_host *host = host_cache_get(&layer->tls->hosts, &layer->target);

    SSL_SESSION_free(host->session);
    host->session = session;
    return 1;
}

SSL_CTX *context_towards_origins(struct tls *tls)
{
    if (tls->towards_origins)
        return tls->towards_origins;
    SSL_CTX *context = tls->towards_origins = context_new(TLS_client_method());
    SSL_CTX_set_security_level(context, 2);
    SSL_CTX_set1_cert_store(context, roots_store(&tls->roots));
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_cert_verify_callback(context, roots_verify, &tls->roots);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
    SSL_CTX_sess_set_new_cb(context, keep_session);
    return context;
}

/* A client has the root already, but may lack what stands between that and the leaf. */
static bool add_intermediates(SSL *ssl, const certificate_list *chain)
{
    for (int i = 0; i < sk_X509_num(chain); i++) {
        X509 *each = sk_X509_value(chain, i);
        if (X509_NAME_cmp(X509_get_subject_name(each), X509_get_issuer_name(each)) != 0 &&
            !SSL_add1_chain_cert(ssl, each))
            return false;
    }
    return true;
}

bool context_pose_as_target(struct tls_layer *layer, struct error *err)
{
    struct ca *ca = &layer->tls->ca;
    struct cached_host *host = host_cache_get(&layer->tls->hosts, &layer->target);
    time_t now = time(NULL);

    if (!host->leaf || now < host->issued || now - host->issued > REISSUE_SECONDS) {
        X509_free(host->leaf);
        host->leaf = ca_issue(ca, &layer->target, err);
        host->issued = now;
        if (!host->leaf)
            return false;
    }
    SSL_set_accept_state(layer->ssl);
    if (SSL_use_cert_and_key(layer->ssl, host->leaf, ca->leaf_key, NULL, 1) &&
        add_intermediates(layer->ssl, ca->chain))
        return true;
    ERR_clear_error();
    return error_set(err, "OpenSSL finds the certificate authority too weak");
}

void context_expect_target(struct tls_layer *layer)
{
    static const char both[] = "\x02h2\x08http/1.1";
    const char *offer = layer->offered & ALPN_HTTP_2 ? both : both + sizeof("h2");
    struct host_target *target = &layer->target;
    SSL_SESSION *session = host_cache_get(&layer->tls->hosts, target)->session;
    X509_VERIFY_PARAM *wanted = SSL_get0_param(layer->ssl);

    SSL_set_connect_state(layer->ssl);
    require(
        !SSL_set_alpn_protos(layer->ssl, (const unsigned char *)offer, (unsigned)strlen(offer)));
    if (target->is_address) {
        require(X509_VERIFY_PARAM_set1_ip_asc(wanted, target->name));
    } else {
        X509_VERIFY_PARAM_set_hostflags(wanted, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
        require(X509_VERIFY_PARAM_set1_host(wanted, target->name, 0));
        require(SSL_set_tlsext_host_name(layer->ssl, target->name));
    }
    /* It is from a handshake with this very host and port, which was verified then. */
    if (session && SSL_SESSION_is_resumable(session))
        require(SSL_set_session(layer->ssl, session));
}
