#include "proxy/upstream/upstream.h"

#include "lib/host/percent.h"
#include "proxy/http/message.h"
#include "proxy/rewrite/forms.h"

#include <string.h>

static const char *basic_authorization(struct arena *arena, const char *user_info, size_t length)
{
    const char *login = arena_printf(arena, "%.*s%s", (int)length, user_info,
                                     memchr(user_info, ':', length) ? "" : ":");

    length = strlen(login);
    login = percent_decode(arena, login, &length);
    return arena_printf(arena, "Basic %s", forms_to_base64(arena, login, length));
}

static bool read_parent(const struct parent **slot, struct arena *arena,
                        const struct policy_text *url, struct error *err)
{
    char host[HOST_TARGET_TEXT_SIZE];

    if (!url->text)
        return true;
    struct parent *parent = arena_alloc(arena, sizeof(*parent));
    const char *mark = strstr(url->text, "://");
    const char *rest = mark ? mark + strlen("://") : url->text;
    const char *at = strrchr(rest, '@');
    const char *authority = at ? at + 1 : rest;

    parent->secure = !strncmp(url->text, "https://", strlen("https://"));
    if (!host_target_parse_authority(&parent->peer, authority, strlen(authority),
                                     parent->secure ? HTTPS_PORT : HTTP_PORT))
        return error_set(err, "%s: network.parentProxy names no host", url->origin.source);
    if (at)
        parent->authorization = basic_authorization(arena, rest, (size_t)(at - rest));
    parent->name = arena_printf(arena, "the upstream proxy %s (%s)",
                                host_target_format(host, &parent->peer, 0), url->origin.source);
    *slot = parent;
    return true;
}

/* "example.com", ".example.com" and "*.example.com" each cover the name and all below it. */
static bool add_direct(host_rule_list *rules, struct arena *arena, const char *entry)
{
    struct in6_addr address;
    struct error err;

    if (*entry == '.' || !strncmp(entry, "*.", 2))
        entry = strchr(entry, '.') + 1;
    if (strchr(entry, ':') && address_parse(&address, entry))
        entry = arena_printf(arena, "[%s]", entry);
    if (!host_rules_add(rules, arena, entry, "", &err))
        return false;
    return rules->items[rules->count - 1].pattern.kind != PATTERN_NAME ||
           host_rules_add(rules, arena, arena_printf(arena, "*.%s", entry), "", &err);
}

static void read_direct(struct upstream *upstream, struct arena *arena, const char *list)
{
    char *rest = arena_strdup(arena, list ? list : "");

    for (const char *entry; (entry = strtok_r(rest, ",; \t\r\n", &rest));)
        if (!add_direct(&upstream->direct.allowed, arena, entry) && !upstream->unread)
            upstream->unread = entry;
}

bool upstream_start(struct proxy *proxy, struct error *err)
{
    struct arena *arena = &proxy->arena;
    struct upstream made = {0};

    if (!read_parent(&made.for_requests, arena, &proxy->policy.parent_proxy.http, err))
        return false;
    made.for_tunnels = made.for_requests;
    if (!read_parent(&made.for_tunnels, arena, &proxy->policy.parent_proxy.https, err))
        return false;
    /* One that is replaced stays, as connections may still point to it. */
    if (!made.for_tunnels && !proxy->upstream)
        return true;
    read_direct(&made, arena, proxy->policy.parent_proxy.no_proxy.text);
    proxy->upstream = arena_alloc(arena, sizeof(made));
    *proxy->upstream = made;
    return true;
}

/* To a parent, these would mean its own machine. */
static bool is_local(const struct host_target *target)
{
    struct in6_addr loopback = address_localhost(AF_INET);

    return host_target_is_localhost(target) || host_target_is_below(target, "localhost") ||
           (target->is_address &&
            address_within(&target->address, &loopback, ADDRESS_IPV4_OFFSET + 8));
}

const struct parent *upstream_choose(const struct proxy *proxy, const struct host_target *target,
                                     bool plain)
{
    const struct upstream *upstream = proxy->upstream;

    if (!upstream || is_local(target) ||
        host_rules_judge(&upstream->direct, target).outcome == HOST_ALLOWED)
        return NULL;
    return plain ? upstream->for_requests : upstream->for_tunnels;
}

const char *upstream_explain(const struct proxy *proxy, const struct parent *parent,
                             unsigned status, struct arena *arena)
{
    const char *remedy = "";

    if (status == STATUS_PROXY_AUTHENTICATION)
        remedy = parent->authorization
                     ? "; check the user and password in its URL, and that it takes Basic"
                     : "; put USER:PASSWORD@ in its URL";
    else if (proxy->upstream->unread)
        remedy = arena_printf(arena,
                              "; \"%.100s\" in noProxy is ignored, as it is no name, "
                              "address or range",
                              proxy->upstream->unread);
    return arena_printf(arena, "%s answered %u%s", parent->name, status, remedy);
}
