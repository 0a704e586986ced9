/* The TLS hello. */
#include "tests/fuzz/fuzz.h"

#include "proxy/tls/hello.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

// NOLINTNEXTLINE(readability-non-const-parameter): OpenSSL gives the type.
static int note_name(SSL *ssl, int *alert, void *unused)
{
    const char *name = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);

    (void)alert;
    (void)unused;
    if (name)
        snprintf(SSL_get_app_data(ssl), TLSEXT_MAXLEN_host_name + 1, "%s", name);
    return SSL_TLSEXT_ERR_ALERT_FATAL;
}

/* The name that a server built on OpenSSL would be asked for, or "". */
static const char *name_for_server(struct input *input)
{
    static SSL_CTX *context;
    char *name = arena_alloc(input->arena, TLSEXT_MAXLEN_host_name + 1);

    if (!context) {
        context = SSL_CTX_new(TLS_server_method());
        SSL_CTX_set_tlsext_servername_callback(context, note_name);
    }
    SSL *ssl = SSL_new(context);
    SSL_set_app_data(ssl, name);
    SSL_set_bio(ssl, BIO_new_mem_buf(input->bytes, (int)input->left), BIO_new(BIO_s_null()));
    SSL_accept(ssl);
    SSL_free(ssl);
    ERR_clear_error();
    return name;
}

static bool names(const struct tls_hello *hello, const char *name, size_t length)
{
    return hello->name_length == length && !memcmp(hello->name, name, length);
}

/* More bytes never change a verdict, and no hello passes that names another host to a server. */
FUZZ(hello)
{
    size_t cut = input_byte(input);
    struct tls_hello whole;
    struct tls_hello start;
    enum tls_hello_kind kind = tls_hello_read(&whole, input->bytes, input->left);
    enum tls_hello_kind early =
        tls_hello_read(&start, input->bytes, cut < input->left ? cut : input->left);
    const char *name = name_for_server(input);

    REQUIRE(early == HELLO_INCOMPLETE || early == kind);
    REQUIRE(early != HELLO_NAMED || names(&start, whole.name, whole.name_length));
    REQUIRE(!*name || kind == HELLO_MALFORMED ||
            (kind == HELLO_NAMED && names(&whole, name, strlen(name))));
}
