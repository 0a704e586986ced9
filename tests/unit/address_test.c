#include "lib/base/path.h"
#include "lib/session/address.h"
#include "tests/unit/unit.h"

TEST(without_the_lock_a_seed_is_read_but_none_is_drawn)
{
    struct arena *arena = unit_arena();
    struct address address = {.home = unit_folder(),
                              .place = path_join(arena, unit_folder(), "place")};
    struct address unlockable = {.home = path_join(arena, address.home, "gone"),
                                 .place = address.place};
    struct error err = {0};

    CU_ASSERT_PTR_NULL(address_seed(&unlockable, arena, &err));
    CHECK_CONTAINS(err.text, "cannot lock");
    const char *seed = address_seed(&address, arena, &err);
    CU_ASSERT_PTR_NOT_NULL_FATAL(seed);
    CHECK_TEXT(address_seed(&unlockable, arena, &err), seed);
}
