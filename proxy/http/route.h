/* Where a request to the proxy wants to go. */
#pragma once

#include "proxy/failure.h"
#include "proxy/http/message.h"

enum {
    HTTP_PORT = 80
};

struct http_route {
    struct host_target target;
    bool is_connect;
    const char *path;    /* what follows the URL's authority; points into the request */
    const char *upgrade; /* the protocols to offer the origin, or NULL */
};

/* False unless the request names exactly one valid host. It does not ask the rules. */
bool http_route_find(struct http_route *route, struct proxy *proxy,
                     const struct http_message *request, struct failure *failure);
