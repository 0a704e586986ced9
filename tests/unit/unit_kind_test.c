#include "lib/session/unit.h"
#include "tests/unit/unit.h"

#define KIND_OF(cgroup) unit_kind_of(unit_arena(), cgroup)
#define MANAGER "/user.slice/user-1000.slice/user@1000.service"

TEST(the_innermost_unit_of_a_cgroup_decides_whether_a_session_leaves_it)
{
    CU_ASSERT_EQUAL(KIND_OF("/system.slice/agent.service/worker"), UNIT_TASK);
    CU_ASSERT_EQUAL(KIND_OF("/system.slice/run-r12.scope"), UNIT_TASK);
    CU_ASSERT_EQUAL(KIND_OF(MANAGER "/app.slice/job.service"), UNIT_TASK);
    CU_ASSERT_EQUAL(KIND_OF("/user.slice/user-1000.slice/session-3.scope"), UNIT_LOGIN);
    CU_ASSERT_EQUAL(KIND_OF(MANAGER "/app.slice/vte-spawn-1.scope"), UNIT_NONE);
    CU_ASSERT_EQUAL(KIND_OF(MANAGER "/" UNIT_SESSIONS), UNIT_NONE);
    CU_ASSERT_EQUAL(KIND_OF("/system.slice/ssh.service"), UNIT_NONE);
    CU_ASSERT_EQUAL(KIND_OF("/system.slice/docker-12ab.scope"), UNIT_NONE);
    CU_ASSERT_EQUAL(KIND_OF("/"), UNIT_NONE);
    CU_ASSERT_EQUAL(KIND_OF(NULL), UNIT_NONE);
}
