#include "proxy/tls/roots.h"

#include "proxy/memory.h"
#include "proxy/tls/pem.h"

#include <openssl/err.h>

X509_STORE *roots_store(struct roots *roots)
{
    if (roots->store)
        return roots->store;
    roots->store = memory_require(X509_STORE_new());
    /* What the admin lists is trusted as it stands, also if it is no self-signed root. */
    X509_STORE_set_flags(roots->store, X509_V_FLAG_PARTIAL_CHAIN);
    /* By name, since OpenSSL's default would also obey SSL_CERT_DIR. */
    if (!X509_STORE_load_path(roots->store, X509_get_default_cert_dir()))
        memory_exhausted();
    return roots->store;
}

bool roots_add(struct roots *roots, const char *pem, struct error *err)
{
    certificate_list *list = pem_read_certificates(pem, err);

    if (!list)
        return false;
    for (int i = 0; i < sk_X509_num(list); i++)
        if (!X509_STORE_add_cert(roots_store(roots), sk_X509_value(list, i)))
            memory_exhausted();
    certificate_list_free(list);
    return true;
}

static bool lacks_root(int code)
{
    return code == X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY ||
           code == X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN ||
           code == X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT;
}

/* A context verifies only once, so the second try takes another. */
static int verify_again(X509_STORE_CTX *check, X509_STORE *store)
{
    X509_STORE_CTX *again = memory_require(X509_STORE_CTX_new());

    if (!X509_STORE_CTX_init(again, store, X509_STORE_CTX_get0_cert(check),
                             X509_STORE_CTX_get0_untrusted(check)) ||
        !X509_VERIFY_PARAM_set1(X509_STORE_CTX_get0_param(again), X509_STORE_CTX_get0_param(check)))
        memory_exhausted();
    int result = X509_verify_cert(again);
    X509_STORE_CTX_set_error(check, X509_STORE_CTX_get_error(again));
    X509_STORE_CTX_free(again);
    return result;
}

int roots_verify(X509_STORE_CTX *check, void *data)
{
    struct roots *roots = data;

    if (X509_verify_cert(check) == 1)
        return 1;
    if (roots->has_bundle || !lacks_root(X509_STORE_CTX_get_error(check)))
        return 0;
    /* Some systems have their roots only in the one big file, which is slow to read. */
    roots->has_bundle = true;
    X509_STORE_load_file(roots->store, X509_get_default_cert_file());
    ERR_clear_error();
    return verify_again(check, roots->store) == 1;
}

void roots_free(struct roots *roots)
{
    X509_STORE_free(roots->store);
    *roots = (struct roots){0};
}
