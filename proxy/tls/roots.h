/* The certificates that an origin's must descend from: the system's, and the policy's extra ones.
 */
#pragma once

#include "lib/base/error.h"

#include <openssl/x509.h>

/* Ready for use when zeroed. */
struct roots {
    X509_STORE *store;
    bool has_bundle;
};

bool roots_add(struct roots *roots, const char *pem, struct error *err);

/* It belongs to `roots`. The system's are read one by one, as a chain names them. */
X509_STORE *roots_store(struct roots *roots) __attribute__((returns_nonnull));

/* For SSL_CTX_set_cert_verify_callback, with `roots` as its argument. */
int roots_verify(X509_STORE_CTX *check, void *data);

void roots_free(struct roots *roots);
