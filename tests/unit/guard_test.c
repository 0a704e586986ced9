#include "shell/guard/trap.h"
#include "tests/unit/unit.h"

TEST(the_guard_spares_its_second_round_trip_only_on_kernels_known_to_keep_an_answer)
{
    static const struct {
        const char *release, *version;
        bool loses;
    } kernels[] = {
        {"5.19.0-50-generic", "#50-Ubuntu SMP", true},
        {"6.1.0-18-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.76-1 (2024-02-01)", true},
        {"6.1.0-41-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.158-1 (2025-11-09)", false},
        {"6.1.0-1036-oem", "#36-Ubuntu SMP", true},
        {"6.1.155", "#1 SMP", true},
        {"6.1.156", "#1 SMP", false},
        {"6.8.0-200-generic", "#200-Ubuntu SMP", true},
        {"6.12.9+bpo-amd64", "#1 SMP Debian 6.12.9-1~bpo12+1", true},
        {"6.12.122+deb12-amd64", "#1 SMP Debian 6.12.122-1~deb12u1", false},
        {"6.17.0", "#1 SMP", true},
        {"6.18.0", "#1 SMP", false},
        {"7.0.1", "#1 SMP", false},
        /* As under setarch --uname-2.6. */
        {"2.6.61-60-amd64", "#1 SMP Debian 6.1.158-1", true},
    };

    for (size_t i = 0; i < sizeof(kernels) / sizeof(*kernels); i++)
        CU_ASSERT_EQUAL(trap_loses_answers(kernels[i].release, kernels[i].version),
                        kernels[i].loses);
}
