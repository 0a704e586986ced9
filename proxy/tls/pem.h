/* Certificates and keys as text. */
#pragma once

#include "lib/base/error.h"

#include <openssl/x509.h>

typedef STACK_OF(X509) certificate_list;

/* Returns one certificate or more, or NULL. Other text may stand between them. */
certificate_list *pem_read_certificates(const char *pem, struct error *err);
void certificate_list_free(certificate_list *list);

/* Returns NULL for a key that is missing, damaged or locked by a passphrase. */
EVP_PKEY *pem_read_key(const char *pem, struct error *err);

/* Returns text that is to be released with free. */
char *pem_write_certificates(const certificate_list *list) __attribute__((returns_nonnull));

bool pem_write_key(int fd, const EVP_PKEY *key);
