/* The streams of an HTTP/2 connection, each as the end of one exchange. */
#pragma once

#include "proxy/h2/connection.h"
#include "proxy/http/end.h"
#include "proxy/http/route.h"

/* Returns a client's next request, or NULL. If the end has a `problem`, its head was too large. */
struct http_end *h2_serve_client(struct h2_connection *connection);

/* `site` must last until the head is written. */
struct http_end *h2_ask_origin(struct h2_connection *connection, const struct http_site *site)
    __attribute__((returns_nonnull));
