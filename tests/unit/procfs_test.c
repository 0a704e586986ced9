#include "tests/unit/unit.h"

#include "backends/confine/procfs.h"
#include "lib/base/arena.h"

TEST(a_process_in_many_groups_still_has_its_number_found)
{
    const char *status =
        arena_printf(unit_arena(), "Name:\tsleep\nGroups:\t%8000s\nNSpid:\t4711\t42\n", "65534");
    const char *name = arena_printf(unit_arena(), "self/root%s", unit_write("status", status));

    CU_ASSERT(procfs_number(name, "NSpid") == 42);
    CU_ASSERT(procfs_number(name, "Tgid") == -1);
}
