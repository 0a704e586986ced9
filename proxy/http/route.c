#include "proxy/http/route.h"

#include <string.h>
#include <strings.h>

static bool malformed(struct failure *failure, const char *problem)
{
    failure_set(failure, FAILURE_MALFORMED, "bad request: %s", problem);
    return false;
}

/* Where the port is certain to be there, IPv6 needs no brackets; Python 3.11 sends none. */
static bool parse_with_port(struct host_target *target, const char *text)
{
    const char *colon = strrchr(text, ':');
    int port = colon ? host_parse_number(colon + 1, strlen(colon + 1), UINT16_MAX) : -1;

    return port > 0 && host_target_parse(target, text, (size_t)(colon - text), (uint16_t)port);
}

static bool may_stand_as_host(const struct http_route *route, const struct host_target *named)
{
    /* Some libraries put the proxy's own address in a CONNECT's Host, which goes no further. */
    return host_target_equal(named, &route->target) ||
           (route->is_connect && host_target_is_localhost(named));
}

/*
 * The header is written anew from the target, so it is enough that one reading agrees.
 * curl 7.88 leaves out the brackets of IPv6 on a connection that it reuses.
 */
static bool host_agrees(const struct http_route *route, const char *host)
{
    struct host_target named;

    return (parse_with_port(&named, host) && may_stand_as_host(route, &named)) ||
           (host_target_parse(&named, host, strlen(host), route->target.port) &&
            may_stand_as_host(route, &named));
}

bool http_route_find(struct http_route *route, struct proxy *proxy,
                     const struct http_message *request, struct failure *failure)
{
    static const char scheme[] = "http://";
    const char *authority = request->target;
    size_t length = strlen(authority);
    const char *host = NULL;

    *route = (struct http_route){.is_connect = http_message_has_method(request, "CONNECT")};
    if (route->is_connect) {
        if (request->framing != FRAMING_NO_BODY)
            return malformed(failure, "CONNECT takes no body");
    } else {
        if (strncasecmp(authority, scheme, strlen(scheme)) != 0)
            return malformed(failure,
                             "this proxy takes a whole http:// URL, or CONNECT for the rest");
        authority += strlen(scheme);
        length = strcspn(authority, "/?#");
        route->path = authority + length;
        /* After a switch to HTTP/2, further requests would pass unchecked. */
        if (!http_message_lists(request, "Upgrade", "h2c"))
            route->upgrade = request->upgrade;
    }
    if (http_message_find(request, "Host", &host) > 1)
        return malformed(failure, "it has more than one Host header");

    /* Not quoted back like other invalid hosts, since it may hold a password. */
    if (memchr(authority, '@', length))
        return malformed(failure, "its URL holds a user name; send an Authorization header");
    if (route->is_connect
            ? !parse_with_port(&route->target, authority)
            : !host_target_parse_authority(&route->target, authority, length, HTTP_PORT)) {
        failure_refuse_invalid(failure, proxy, authority, length);
        return false;
    }
    if (host && !host_agrees(route, host)) {
        failure_refuse_mismatch(failure, proxy, &route->target, "the Host header", host,
                                strlen(host));
        return false;
    }
    return true;
}
