#include "proxy/tls/tls.h"

#include "lib/base/io.h"
#include "proxy/memory.h"
#include "proxy/tls/state.h"

#include <openssl/err.h>
#include <openssl/rand.h>
#include <stdlib.h>
#include <string.h>

struct tls *tls_new(void)
{
    /* A configuration file could load code into the process that holds the secrets. */
    OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, NULL);
    /* The default generator would set up every cipher, which the first command would wait for. */
    RAND_set_DRBG_type(NULL, "HASH-DRBG", NULL, NULL, "SHA256");
    ERR_clear_error(); /* it refuses a second call */
    return memory_new(sizeof(struct tls));
}

struct tls *tls_new_session_ca(struct error *err)
{
    struct tls *tls = tls_new();

    if (ca_generate(&tls->ca, err))
        return tls;
    tls_free(tls);
    return NULL;
}

struct tls *tls_new_given_ca(const char *certificate_pem, const char *key_pem, struct error *err)
{
    struct tls *tls = tls_new();

    if (ca_load(&tls->ca, certificate_pem, key_pem, err))
        return tls;
    tls_free(tls);
    return NULL;
}

const char *tls_ca_pem(const struct tls *tls)
{
    return tls->ca.pem;
}

bool tls_write_ca(const struct tls *tls, int fd)
{
    return io_write_all(fd, tls->ca.pem, strlen(tls->ca.pem)) && pem_write_key(fd, tls->ca.key);
}

bool tls_add_roots(struct tls *tls, const char *pem, struct error *err)
{
    return roots_add(&tls->roots, pem, err);
}

long *tls_connection_count(struct tls *tls)
{
    return &tls->connections;
}

void tls_free(struct tls *tls)
{
    if (!tls)
        return;
    host_cache_clear(&tls->hosts);
    SSL_CTX_free(tls->towards_clients);
    SSL_CTX_free(tls->towards_origins);
    BIO_meth_free(tls->queues);
    roots_free(&tls->roots);
    ca_free(&tls->ca);
    free(tls);
}
