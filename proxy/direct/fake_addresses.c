#include "proxy/direct/fake_addresses.h"

#include "lib/base/path.h"

#include <string.h>

static const uint32_t first_address = 198U << 24 | 18U << 16;

enum {
    ADDRESSES = 1 << 17
};

/*
 * The address follows from the name. Were they given out in turn, one that a client remembers from
 * a proxy that has since been replaced would be likely to lead to another host.
 */
bool fake_addresses_assign(struct fake_addresses *table, struct arena *arena, const char *name,
                           struct in_addr *address)
{
    uint32_t slot = (uint32_t)(path_hash(name) % ADDRESSES);

    if (!table->names)
        table->names = arena_alloc(arena, ADDRESSES * sizeof(*table->names));
    while (table->names[slot] && strcmp(table->names[slot], name) != 0)
        slot = (slot + 1) % ADDRESSES;
    if (!table->names[slot]) {
        if (table->count == FAKE_ADDRESS_LIMIT)
            return false;
        table->names[slot] = arena_strdup(arena, name);
        table->count++;
    }
    address->s_addr = htonl(first_address + slot);
    return true;
}

void fake_addresses_restore(const struct fake_addresses *table, struct host_target *target)
{
    if (!table->names || !target->is_address || !address_is_ipv4(&target->address))
        return;
    uint32_t slot = ntohl(target->address.s6_addr32[3]) - first_address;
    if (slot < ADDRESSES && table->names[slot])
        host_target_parse(target, table->names[slot], strlen(table->names[slot]), target->port);
}
