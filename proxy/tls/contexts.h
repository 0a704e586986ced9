/* How OpenSSL is set up for each direction. Every SSL's app data is its layer. */
#pragma once

#include "proxy/tls/layer.h"
#include "proxy/tls/state.h"

SSL_CTX *context_towards_clients(struct tls *tls) __attribute__((returns_nonnull));
SSL_CTX *context_towards_origins(struct tls *tls) __attribute__((returns_nonnull));

/* Makes the layer a server with a certificate for its target. */
bool context_pose_as_target(struct tls_layer *layer, struct error *err);

/* Makes the layer a client that accepts only a certificate for its target. */
void context_expect_target(struct tls_layer *layer);
