#include "lib/host/host_pattern.h"

#include "lib/host/host_target.h"

#include <ctype.h>
#include <string.h>

/* A pattern cut into HOST/BITS:PORT. */
struct parts {
    char *host;
    char *bits; /* NULL if absent, like the port */
    char *port;
    bool bracketed;
};

/* Ends `text` at its first `separator` and returns what followed, or NULL. */
static char *cut(char *text, char separator)
{
    char *at = strchr(text, separator);

    if (!at)
        return NULL;
    *at = '\0';
    return at + 1;
}

static bool check_spelling(const char *text, struct error *err)
{
    const char *scheme_end = strstr(text, "://");

    if (!*text)
        return error_set(err, "a host pattern is empty; write a name such as \"example.com\"");
    if (scheme_end)
        return error_set(err, "\"%s\" is a URL; write only its host, as in \"%.*s\"", text,
                         (int)strcspn(scheme_end + 3, "/?#"), scheme_end + 3);
    for (const char *at = text; *at; at++)
        if ((unsigned char)*at >= 0x80)
            return error_set(err, "\"%s\" is not ASCII; write the name in its \"xn--\" form", text);
    return true;
}

/* Without brackets, the last group of an IPv6 address can look like a port. */
static bool check_bare_ipv6(const char *host, struct arena *arena, struct error *err)
{
    const char *last = strrchr(host, ':');
    const char *front = arena_strndup(arena, host, (size_t)(last - host));
    struct in6_addr address;

    if (host_parse_number(last + 1, strlen(last + 1), UINT16_MAX) <= 0 ||
        !address_parse(&address, front))
        return true;
    if (!address_parse(&address, host))
        return error_set(err, "\"%s\" needs brackets; write \"[%s]%s\"", host, front, last);
    return error_set(err, "\"%s\" is ambiguous; write \"[%s]%s\" for a port, or \"[%s]\" for none",
                     host, front, last, host);
}

static bool split_bracketed(struct parts *parts, const char *text, struct error *err)
{
    char *rest = cut(++parts->host, ']');

    parts->bracketed = true;
    parts->bits = cut(parts->host, '/');
    if (rest) {
        parts->port = cut(rest, ':');
        if (!parts->bits)
            parts->bits = cut(rest, '/');
    }
    if (!rest || *rest || !strchr(parts->host, ':'))
        return error_set(err, "\"%s\" misuses brackets; write IPv6 as in \"[2001:db8::1]:443\"",
                         text);
    /* The zone counts for nothing, but is shown with the rest to whoever approves the host. */
    for (const char *zone = cut(parts->host, '%'); zone && *zone; zone++)
        if (!isgraph((unsigned char)*zone))
            return error_set(err, "\"%s\" has a zone that is no interface's name", text);
    return true;
}

static bool split(struct parts *parts, struct arena *arena, const char *text, struct error *err)
{
    *parts = (struct parts){.host = arena_strdup(arena, text)};
    if (text[0] == '[')
        return split_bracketed(parts, text, err);
    parts->bits = cut(parts->host, '/');
    if (parts->bits)
        parts->port = cut(parts->bits, ':');
    if (strchr(parts->host, ':') != strrchr(parts->host, ':'))
        return parts->bits || check_bare_ipv6(parts->host, arena, err);
    if (!parts->bits)
        parts->port = cut(parts->host, ':');
    return true;
}

static bool parse_range(struct host_pattern *pattern, const struct parts *parts, const char *text,
                        struct error *err)
{
    int offset = strchr(parts->host, ':') ? 0 : ADDRESS_IPV4_OFFSET;
    int limit = ADDRESS_BITS - offset;
    int bits = parts->bits ? host_parse_number(parts->bits, strlen(parts->bits), limit) : limit;

    if (bits < 0)
        return error_set(err, "\"%s\" has a bad prefix length; write 0 to %d after the \"/\"", text,
                         limit);
    pattern->kind = PATTERN_ADDRESSES;
    pattern->prefix_bits = (unsigned)(offset + bits);
    return true;
}

static bool parse_name(struct host_pattern *pattern, struct arena *arena, const struct parts *parts,
                       const char *text, struct error *err)
{
    bool below = !strncmp(parts->host, "*.", 2);
    const char *name = parts->host + (below ? 2 : 0);
    struct host_target target;

    if (parts->bracketed)
        return error_set(err, "\"%s\" is not an IPv6 address; write it as in \"[2001:db8::1]\"",
                         text);
    if (parts->bits)
        return error_set(err, "\"%s\" has a path; write only the host, as in \"%s\"", text,
                         *parts->host ? parts->host : "example.com");
    if (!strcmp(parts->host, "*")) {
        pattern->kind = PATTERN_ANY;
        return true;
    }
    if (!*parts->host)
        return error_set(err, "\"%s\" names no host; write \"*%s\" for every host", text, text);
    if (strchr(name, '*'))
        return error_set(err,
                         "\"%s\" has a wildcard inside; write it in front, as in "
                         "\"*.example.com\", or a range, as in \"192.0.2.0/24\"",
                         text);
    if (!host_target_parse(&target, name, strlen(name), 1) || (below && target.is_address))
        return error_set(err,
                         "\"%s\" is not a host; write it as in \"example.com\", "
                         "\"*.example.com\", \"192.0.2.1\" or \"[2001:db8::1]\"",
                         text);
    if (target.is_address)
        return error_set(err, "\"%s\" reads as the address %s; write that, if it is meant", text,
                         target.name);
    pattern->kind = below ? PATTERN_SUBDOMAINS : PATTERN_NAME;
    pattern->name = arena_strdup(arena, target.name);
    return true;
}

bool host_pattern_parse(struct host_pattern *pattern, struct arena *arena, const char *text,
                        struct error *err)
{
    struct parts parts;

    *pattern = (struct host_pattern){.name = ""};
    if (!check_spelling(text, err) || !split(&parts, arena, text, err))
        return false;
    if (parts.port) {
        int port = host_parse_number(parts.port, strlen(parts.port), UINT16_MAX);
        if (port <= 0)
            return error_set(err,
                             "\"%s\" has a bad port; write 1 to 65535 with no leading zero, or "
                             "leave it out for every port",
                             text);
        pattern->port = (uint16_t)port;
    }
    if (address_parse(&pattern->address, parts.host))
        return parse_range(pattern, &parts, text, err);
    return parse_name(pattern, arena, &parts, text, err);
}

uint16_t host_pattern_local_port(const struct host_pattern *pattern)
{
    bool by_name = pattern->kind == PATTERN_NAME && !strcmp(pattern->name, "localhost");
    bool by_address = pattern->kind == PATTERN_ADDRESSES && pattern->prefix_bits == ADDRESS_BITS &&
                      address_is_localhost(&pattern->address);

    return by_name || by_address ? pattern->port : 0;
}

bool host_pattern_covers(const struct host_pattern *wide, const struct host_pattern *narrow)
{
    size_t length = strlen(narrow->name);
    size_t tail = strlen(wide->name);

    if (wide->port && wide->port != narrow->port)
        return false;
    switch (wide->kind) {
    case PATTERN_ANY:
        return true;
    case PATTERN_ADDRESSES:
        return narrow->kind == PATTERN_ADDRESSES && narrow->prefix_bits >= wide->prefix_bits &&
               address_within(&narrow->address, &wide->address, wide->prefix_bits);
    case PATTERN_SUBDOMAINS:
        if (length > tail && narrow->name[length - tail - 1] == '.')
            return !strcmp(narrow->name + length - tail, wide->name);
        break;
    case PATTERN_NAME:
        break;
    }
    return narrow->kind == wide->kind && !strcmp(narrow->name, wide->name);
}

bool host_text_covers(struct arena *arena, const char *wide, const char *narrow)
{
    struct host_pattern outer;
    struct host_pattern inner;
    struct error err;

    return host_pattern_parse(&outer, arena, wide, &err) &&
           host_pattern_parse(&inner, arena, narrow, &err) && host_pattern_covers(&outer, &inner);
}

bool host_text_overlaps(struct arena *arena, const char *one, const char *other)
{
    struct host_pattern a;
    struct host_pattern b;
    struct error err;

    if (!host_pattern_parse(&a, arena, one, &err) || !host_pattern_parse(&b, arena, other, &err) ||
        (a.port && b.port && a.port != b.port))
        return false;
    a.port = b.port = 0;
    return host_pattern_covers(&a, &b) || host_pattern_covers(&b, &a);
}
