#include "backends/confine/privileges.h"
#include "lib/base/arena.h"
#include "lib/base/guard_support.h"
#include "lib/base/pass.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <linux/filter.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "filters.inc"

/* Returns what `check` does under the guard's filter, whose calls then fail with ENOSYS. */
static bool with_no_guard(bool (*check)(void))
{
    pid_t child = fork();
    int status = -1;
    struct error err;
    int listener;

    if (child == 0) {
        if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
            !privileges_filter_calls((struct filter_choice){UNIX_GUARDED, true}, &listener, &err) ||
            close(listener) < 0)
            _exit(2);
        _exit(!check());
    }
    return waitpid(child, &status, 0) == child && status == 0;
}

static bool gets_no_listener(void)
{
    struct error err;
    int listener;

    return !privileges_filter_calls((struct filter_choice){UNIX_GUARDED, true}, &listener, &err) &&
           errno == EBUSY && guard_obstacle();
}

TEST(no_second_supervisor_can_be_installed_once_the_first_is_gone)
{
    CU_ASSERT_PTR_NULL(guard_obstacle());
    CU_ASSERT_TRUE(with_no_guard(gets_no_listener));
}

static bool goes_by(long call, uint64_t pass)
{
    return syscall(call, -1, NULL, 0, 0, 0, pass) < 0 && errno != ENOSYS;
}

static bool only_the_pass_goes_by(void)
{
    static const long calls[] = {SYS_sendmsg, SYS_openat2, SYS_landlock_restrict_self};

    for (const long *call = calls; call < calls + COUNT_OF(calls); call++) {
        for (int bit = 0; bit < 64; bit++)
            if (goes_by(*call, pass_value() ^ 1ULL << bit))
                return false;
        if (!goes_by(*call, pass_value()) || goes_by(*call, FILTER_BLANK_PASS))
            return false;
    }
    return true;
}

TEST(a_sendmsg_goes_by_the_guard_only_with_every_bit_of_the_pass)
{
    CU_ASSERT_TRUE(with_no_guard(only_the_pass_goes_by));
}

TEST(the_filter_takes_no_branch_on_half_of_the_pass)
{
    size_t halves = 0;

    for (const struct sock_filter *line = guarded_both;
         line < guarded_both + COUNT_OF(guarded_both); line++) {
        if (line->k != (uint32_t)FILTER_BLANK_PASS && line->k != FILTER_BLANK_PASS >> 32)
            continue;
        CU_ASSERT_EQUAL(BPF_CLASS(line->code), BPF_ALU);
        halves++;
    }
    CU_ASSERT_EQUAL(halves, 6);
}
