#include "lib/base/path.h"
#include "lib/session/address.h"
#include "tests/unit/unit.h"

TEST(without_the_lock_a_seed_is_read_but_none_is_drawn)
{
    struct arena *arena = unit_arena();
    struct berth berth = {.home = unit_folder(), .place = path_join(arena, unit_folder(), "place")};
    struct berth unlockable = {.home = path_join(arena, berth.home, "gone"), .place = berth.place};
    struct error err = {0};

    CU_ASSERT_PTR_NULL(berth_seed(&unlockable, arena, &err));
    CHECK_CONTAINS(err.text, "cannot lock");
    const char *seed = berth_seed(&berth, arena, &err);
    CU_ASSERT_PTR_NOT_NULL_FATAL(seed);
    CHECK_TEXT(berth_seed(&unlockable, arena, &err), seed);
}
