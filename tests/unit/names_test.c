#include "tests/unit/unit.h"

#include "lib/plan/parts.h"
#include "proxy/direct/fake_addresses.h"

#include <stdio.h>
#include <string.h>

TEST(a_hosts_file_keeps_only_what_stays_inside)
{
    CU_ASSERT_PTR_NULL(resolver_edit_hosts(unit_arena(),
                                           "# Ours\n127.0.1.1\tbox\r\n\r\n::1 localhost\n"
                                           "FF02::1 ip6-allnodes"));
    CHECK_TEXT(resolver_edit_hosts(unit_arena(), " 10.0.0.5 db\n127.0.0.1 a\n::1:5 b\n0.0.0.0 ads"),
               "127.0.0.1 a\n");
}

TEST(hosts_are_looked_up_in_files_and_dns_alone)
{
    CU_ASSERT_PTR_NULL(
        resolver_edit_switch(unit_arena(), "#hosts: nis\nhosts:\tfiles  dns \nrpc: db"));
    CHECK_TEXT(resolver_edit_switch(unit_arena(), "passwd: sss\n hosts: files dns myhostname"),
               "hosts: files dns\npasswd: sss\n");
    CHECK_TEXT(resolver_edit_switch(unit_arena(), "hosts: files\n"), "hosts: files dns\n");
}

static struct host_target restored(const struct fake_addresses *table, struct in_addr address)
{
    struct in6_addr mapped = address_from_ipv4(&address);
    struct host_target target;

    host_target_from_address(&target, &mapped, 22);
    fake_addresses_restore(table, &target);
    return target;
}

TEST(each_name_keeps_an_address_of_its_own_up_to_the_limit)
{
    static struct in_addr given[FAKE_ADDRESS_LIMIT];
    struct fake_addresses table = {0};
    struct in_addr again;
    char name[32];
    int right = 0;

    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < FAKE_ADDRESS_LIMIT; i++) {
            snprintf(name, sizeof(name), "n%d.test", i);
            bool assigned =
                fake_addresses_assign(&table, unit_arena(), name, round ? &again : given + i);
            struct host_target target = restored(&table, given[i]);
            right += assigned && !strcmp(target.name, name) && target.port == 22 &&
                     (!round || again.s_addr == given[i].s_addr);
        }
        CU_ASSERT_FALSE(fake_addresses_assign(&table, unit_arena(), "more.test", &again));
    }
    CU_ASSERT_EQUAL(right, 2 * FAKE_ADDRESS_LIMIT);
}

TEST(an_address_that_was_not_given_out_stands_for_itself)
{
    struct fake_addresses table = {0};
    struct in_addr given;

    CU_ASSERT_TRUE(fake_addresses_assign(&table, unit_arena(), "ok.test", &given));
    for (int bit = 0; bit < 32; bit++)
        CU_ASSERT_TRUE(restored(&table, (struct in_addr){given.s_addr ^ 1U << bit}).is_address);
}
