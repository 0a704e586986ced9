#include "lib/host/host_target.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

enum {
    LABEL_LIMIT = 63
};

int host_parse_number(const char *text, size_t length, int limit)
{
    long number = 0;

    if (length == 0 || (length > 1 && text[0] == '0'))
        return -1;
    for (size_t i = 0; i < length; i++) {
        if (text[i] < '0' || text[i] > '9')
            return -1;
        number = number * 10 + (text[i] - '0');
        if (number > limit)
            return -1;
    }
    return (int)number;
}

static bool labels_are_valid(const char *name)
{
    for (;;) {
        size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_");
        if (length == 0 || length > LABEL_LIMIT)
            return false;
        if (name[length] != '.')
            return name[length] == '\0';
        name += length + 1;
    }
}

/* No top-level domain is a number, so such a name is an IPv4 address or a mistake. */
static bool ends_in_number(const char *name)
{
    const char *dot = strrchr(name, '.');
    const char *label = dot ? dot + 1 : name;

    if (!strncmp(label, "0x", 2))
        return label[2 + strspn(label + 2, "0123456789abcdef")] == '\0';
    return label[strspn(label, "0123456789")] == '\0';
}

static bool parse_ipv6(struct host_target *target, const char *host, size_t length, uint16_t port)
{
    char text[INET6_ADDRSTRLEN] = "";
    struct in6_addr address;

    if (host[0] == '[' && host[length - 1] == ']') {
        host++;
        length -= 2;
    }
    if (length >= sizeof(text))
        return false;
    memcpy(text, host, length);
    if (inet_pton(AF_INET6, text, &address) != 1)
        return false;
    host_target_from_address(target, &address, port);
    return true;
}

bool host_target_parse(struct host_target *target, const char *host, size_t length, uint16_t port)
{
    struct in_addr ipv4;

    *target = (struct host_target){.port = port};
    if (port == 0 || length == 0 || memchr(host, '\0', length))
        return false;
    if (memchr(host, ':', length))
        return parse_ipv6(target, host, length, port);
    if (host[length - 1] == '.')
        length--;
    if (length > HOST_NAME_LIMIT)
        return false;
    for (size_t i = 0; i < length; i++)
        target->name[i] = (char)(host[i] >= 'A' && host[i] <= 'Z' ? host[i] - 'A' + 'a' : host[i]);
    if (!labels_are_valid(target->name))
        return false;
    if (!ends_in_number(target->name))
        return true;
    if (!inet_aton(target->name, &ipv4))
        return false;
    struct in6_addr address = address_from_ipv4(&ipv4);
    host_target_from_address(target, &address, port);
    return true;
}

bool host_target_parse_authority(struct host_target *target, const char *text, size_t length,
                                 uint16_t default_port)
{
    const char *end = text + length;
    const char *bracket = length && text[0] == '[' ? memchr(text, ']', length) : NULL;
    const char *from = bracket ? bracket : text;
    const char *colon = memchr(from, ':', (size_t)(end - from));

    if (!colon)
        return host_target_parse(target, text, length, default_port);
    int port = host_parse_number(colon + 1, (size_t)(end - colon - 1), UINT16_MAX);
    return port > 0 && host_target_parse(target, text, (size_t)(colon - text), (uint16_t)port);
}

void host_target_from_address(struct host_target *target, const struct in6_addr *address,
                              uint16_t port)
{
    *target = (struct host_target){.is_address = true, .address = *address, .port = port};
    address_format(target->name, address);
}

const char *host_target_format(char text[static HOST_TARGET_TEXT_SIZE],
                               const struct host_target *target, uint16_t default_port)
{
    bool brackets = target->is_address && !address_is_ipv4(&target->address);
    int used = snprintf(text, HOST_TARGET_TEXT_SIZE, brackets ? "[%s]" : "%s", target->name);

    if (target->port != default_port)
        snprintf(text + used, HOST_TARGET_TEXT_SIZE - (size_t)used, ":%u", target->port);
    return text;
}

bool host_target_equal(const struct host_target *one, const struct host_target *other)
{
    return one->port == other->port && !strcmp(one->name, other->name);
}

bool host_target_is_localhost(const struct host_target *target)
{
    return target->is_address ? address_is_localhost(&target->address)
                              : !strcmp(target->name, "localhost");
}

bool host_target_is_below(const struct host_target *target, const char *domain)
{
    size_t length = strlen(target->name);
    size_t tail = strlen(domain);

    return !target->is_address && length > tail && target->name[length - tail - 1] == '.' &&
           !strcmp(target->name + length - tail, domain);
}

size_t host_target_addresses(struct in6_addr addresses[static 2], const struct host_target *target)
{
    if (host_target_is_localhost(target) || host_target_is_below(target, "localhost")) {
        bool ipv6_first = target->is_address && !address_is_ipv4(&target->address);
        addresses[0] = address_localhost(ipv6_first ? AF_INET6 : AF_INET);
        addresses[1] = address_localhost(ipv6_first ? AF_INET : AF_INET6);
        return 2;
    }
    addresses[0] = target->address;
    return target->is_address ? 1 : 0;
}
