/* The inside of struct tls, for the files of this folder. */
#pragma once

#include "proxy/tls/ca.h"
#include "proxy/tls/cache.h"
#include "proxy/tls/roots.h"
#include "proxy/tls/tls.h"

#include <openssl/ssl.h>

struct tls {
    struct ca ca;
    struct roots roots;

    /* Made at their first use, since most commands connect to nothing. */
    SSL_CTX *towards_clients;
    SSL_CTX *towards_origins;
    BIO_METHOD *queues;

    struct host_cache hosts;
    long connections;
};
