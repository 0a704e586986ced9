/* Sets up the proxy's certificate authority, and keeps it for a proxy that may take its place. */
#pragma once

#include "proxy/mask/values.h"
#include "proxy/proxy.h"

/* Ready for use when zeroed but for `earlier`. */
struct trust {
    int earlier;        /* what trust_keep gave in an earlier proxy, or -1 */
    struct tls *own;    /* the last that had an authority of the session's own, or NULL */
    given_values given; /* the authority and roots that proxy->tls was made of */
    struct arena arena;
};

/* Has proxy->tls follow the policy and proxy->values. The session's own authority stays the same.
 */
bool trust_update(struct trust *trust, struct proxy *proxy, struct error *err);

/* What verifies origins and parents: proxy->tls, or without it the system's roots alone. */
struct tls *trust_of_origins(struct proxy *proxy) __attribute__((returns_nonnull));

/*
 * Puts the authority in a pipe and returns the end for writing, or -1 with errno. That end keeps
 * the content alive, and only the proxy's own user can open it again for reading.
 */
int trust_keep(const struct tls *tls);
