/* The certificate authority, and the certificates that it issues for intercepted hosts. */
#pragma once

#include "lib/host/host_target.h"
#include "proxy/tls/pem.h"

enum {
    /* Running programs never read a renewed one. Its key ends with the session, long before. */
    CA_DAYS = 3650,
    LEAF_DAYS = 7,
};

/* Empty when zeroed. */
struct ca {
    certificate_list *chain; /* its own certificate comes first */
    EVP_PKEY *key;
    char *pem;
    EVP_PKEY *leaf_key; /* of all that it issues; made with the first */
};

/* After a failure too, the caller calls ca_free. */
bool ca_generate(struct ca *ca, struct error *err);
bool ca_load(struct ca *ca, const char *certificate_pem, const char *key_pem, struct error *err);
void ca_free(struct ca *ca);

/* Returns a new certificate for the host's name or address and ca->leaf_key, or NULL. */
X509 *ca_issue(struct ca *ca, const struct host_target *host, struct error *err);
