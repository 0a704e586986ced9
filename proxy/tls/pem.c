/* For the one call that writes a key without setting up all of OpenSSL's encoders first. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "proxy/tls/pem.h"

#include "proxy/memory.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <string.h>

/* OpenSSL's default would ask at the terminal. */
static int give_no_passphrase(char *passphrase, int size, int writing, void *was_asked)
{
    (void)writing;
    if (size > 0)
        passphrase[0] = '\0';
    *(bool *)was_asked = true;
    return -1;
}

certificate_list *pem_read_certificates(const char *pem, struct error *err)
{
    BIO *text = memory_require(BIO_new_mem_buf(pem, -1));
    certificate_list *list = memory_require(sk_X509_new_null());
    bool was_asked = false;
    X509 *next;

    ERR_clear_error();
    while ((next = PEM_read_bio_X509_AUX(text, NULL, give_no_passphrase, &was_asked)))
        if (!sk_X509_push(list, next))
            memory_exhausted();
    bool at_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
    ERR_clear_error();
    BIO_free(text);
    if (at_end && sk_X509_num(list))
        return list;
    if (at_end)
        error_format(err, ERROR_FAULT,
                     "it holds no certificate in PEM form (\"-----BEGIN CERTIFICATE-----\")");
    else
        error_format(err, ERROR_FAULT, "its certificate number %d is damaged",
                     sk_X509_num(list) + 1);
    certificate_list_free(list);
    return NULL;
}

void certificate_list_free(certificate_list *list)
{
    sk_X509_pop_free(list, X509_free);
}

EVP_PKEY *pem_read_key(const char *pem, struct error *err)
{
    BIO *text = memory_require(BIO_new_mem_buf(pem, -1));
    bool was_asked = false;
    EVP_PKEY *key = PEM_read_bio_PrivateKey(text, NULL, give_no_passphrase, &was_asked);

    ERR_clear_error();
    BIO_free(text);
    if (!key)
        error_format(err, ERROR_FAULT, "%s",
                     was_asked ? "it is locked by a passphrase; `openssl pkey` makes a copy without"
                               : "it holds no private key in PEM form");
    return key;
}

char *pem_write_certificates(const certificate_list *list)
{
    BIO *text = memory_require(BIO_new(BIO_s_mem()));
    char *bytes;

    for (int i = 0; i < sk_X509_num(list); i++)
        if (!PEM_write_bio_X509(text, sk_X509_value(list, i)))
            memory_exhausted();
    size_t length = (size_t)BIO_get_mem_data(text, &bytes);
    char *copy = memory_require(strndup(bytes, length));
    BIO_free(text);
    return copy;
}

bool pem_write_key(int fd, const EVP_PKEY *key)
{
    BIO *file = memory_require(BIO_new_fd(fd, BIO_NOCLOSE));
    const EC_KEY *curved = EVP_PKEY_is_a(key, "EC") ? EVP_PKEY_get0_EC_KEY(key) : NULL;
    bool written = curved ? PEM_write_bio_ECPrivateKey(file, curved, NULL, NULL, 0, NULL, NULL)
                          : PEM_write_bio_PrivateKey(file, key, NULL, NULL, 0, NULL, NULL);

    BIO_free(file);
    return written;
}
