/* Where a request wants to go. */
#pragma once

#include "proxy/failure.h"
#include "proxy/http/message.h"

struct http_site {
    struct host_target target;
    bool is_secure;
};

/* Ready for http_route_find when zeroed. */
struct http_route {
    struct http_site site;
    bool is_connect;
    /* The client's head, with only the path and query as its target and no upgrade that is barred.
     */
    struct http_message request;
    struct arena arena;
};

/*
 * False unless the request names exactly one valid host. It does not ask the rules.
 * `tunnel` is the one site that a request inside a tunnel may name, and NULL for one to the proxy.
 */
bool http_route_find(struct http_route *route, struct proxy *proxy,
                     const struct http_message *request, const struct http_site *tunnel,
                     struct failure *failure);
void http_route_clear(struct http_route *route);

/* Writes the value for Host or :authority. Returns `text`. */
const char *http_site_format(char text[static HOST_TARGET_TEXT_SIZE], const struct http_site *site);

/* Whether they are equal, or one port under two names of localhost. */
bool http_same_host(const struct host_target *one, const struct host_target *other);
