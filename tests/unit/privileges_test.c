#include "backends/confine/privileges.h"
#include "lib/base/arena.h"
#include "lib/wire/message.h"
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
            !privileges_filter_calls(UNIX_GUARDED, &listener, &err) || close(listener) < 0)
            _exit(2);
        _exit(!check());
    }
    return waitpid(child, &status, 0) == child && status == 0;
}

static bool gets_no_listener(void)
{
    struct error err;
    int listener;

    return privileges_filter_calls(UNIX_GUARDED, &listener, &err) && listener < 0;
}

TEST(no_second_supervisor_can_be_installed_once_the_first_is_gone)
{
    CU_ASSERT_TRUE(with_no_guard(gets_no_listener));
}

static bool goes_by(uint64_t pass)
{
    return syscall(SYS_sendmsg, -1, NULL, 0, 0, 0, pass) < 0 && errno != ENOSYS;
}

static bool only_the_pass_goes_by(void)
{
    for (int bit = 0; bit < 64; bit++)
        if (goes_by(message_pass() ^ 1ULL << bit))
            return false;
    return goes_by(message_pass()) && !goes_by(FILTER_BLANK_PASS);
}

TEST(a_sendmsg_goes_by_the_guard_only_with_every_bit_of_the_pass)
{
    CU_ASSERT_TRUE(with_no_guard(only_the_pass_goes_by));
}

TEST(the_filter_takes_no_branch_on_half_of_the_pass)
{
    size_t halves = 0;

    for (const struct sock_filter *line = guarded; line < guarded + COUNT_OF(guarded); line++) {
        if (line->k != (uint32_t)FILTER_BLANK_PASS && line->k != FILTER_BLANK_PASS >> 32)
            continue;
        CU_ASSERT_EQUAL(BPF_CLASS(line->code), BPF_ALU);
        halves++;
    }
    CU_ASSERT_EQUAL(halves, 2);
}
