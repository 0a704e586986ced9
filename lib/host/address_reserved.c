#include "lib/host/address_reserved.h"

#include "lib/host/host_pattern.h"

#define IPV4(bits) (ADDRESS_IPV4_OFFSET + (bits))

static const char metadata[] = "a cloud metadata address";

/* The first entry that holds an address names it. Private ranges are not reserved. */
static const struct reserved_range {
    const char *start;
    unsigned bits;
    const char *description;
} ranges[] = {
    {"169.254.169.254", IPV4(32), metadata},
    {"100.100.100.200", IPV4(32), metadata},
    {"168.63.129.16", IPV4(32), metadata},
    {"192.0.0.192", IPV4(32), metadata},
    {"fd00:ec2::", 32, metadata},
    {"fd20:ce::254", 128, metadata},
    {"fd00:c1::a9fe:a9fe", 128, metadata},
    {"fd00:42::42", 128, metadata},
    {"fd00:a9fe:a9fe::1", 128, metadata},
    {"fd00:100::100:200", 128, metadata},
    {"127.0.0.0", IPV4(8), "a loopback address"},
    {"::1", 128, "a loopback address"},
    {"0.0.0.0", IPV4(8), "an unspecified address"}, /* Linux connects these to itself */
    {"::", 128, "an unspecified address"},
    {"169.254.0.0", IPV4(16), "a link-local address"},
    {"fe80::", 10, "a link-local address"},
    {"224.0.0.0", IPV4(4), "a multicast address"},
    {"ff00::", 8, "a multicast address"},
    {"255.255.255.255", IPV4(32), "the broadcast address"},
};

const char *address_reserved_as(const struct in6_addr *address, const address_list *own)
{
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        struct in6_addr start;
        if (!address_parse(&start, ranges[i].start) ||
            address_within(address, &start, ranges[i].bits))
            return ranges[i].description;
    }
    VEC_EACH (each, own)
        if (address_equal(address, each))
            return "an address of this machine";
    return NULL;
}

const char *const address_private_ranges[] = {
    "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7", NULL,
};

bool address_is_private(const struct in6_addr *address)
{
    struct arena scratch = {0};
    struct host_pattern range;
    struct error err;
    bool within = false;

    for (const char *const *text = address_private_ranges; *text && !within; text++)
        within = !host_pattern_parse(&range, &scratch, *text, &err) ||
                 address_within(address, &range.address, range.prefix_bits);
    arena_free(&scratch);
    return within;
}
