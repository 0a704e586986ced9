#include "ctl/sessions.h"
#include "lib/base/path.h"
#include "tests/unit/unit.h"

#include <unistd.h>

TEST(a_session_that_cannot_be_reached_does_not_count_as_ended)
{
    struct listed_session session = {.uid = geteuid(),
                                     .socket = path_join(unit_arena(), unit_folder(), "a.sock")};

    CU_ASSERT(sessions_end(&session, unit_arena()));
    CU_ASSERT_EQUAL(symlink("a.sock", session.socket), 0);
    CU_ASSERT_FALSE(sessions_end(&session, unit_arena()));
}
