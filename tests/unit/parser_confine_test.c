#include "tests/unit/unit.h"

#include "policyd/parser/parser.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CALLS = 5
};

/* Returns how many of the calls are unknown to a child, or -1. */
static int count_refusals(bool confined)
{
    struct error err;
    int status;

    pid_t child = fork();
    if (child == 0) {
        if (confined && !parser_confine(&err))
            syscall(SYS_exit_group, CALLS + 1);
        int count = open("/dev/null", O_RDONLY) < 0 && errno == ENOSYS;
        count += socket(AF_UNIX, SOCK_STREAM, 0) < 0 && errno == ENOSYS;
        count += kill(0, 0) < 0 && errno == ENOSYS;
        count += fcntl(STDERR_FILENO, F_GETOWN) < 0 && errno == ENOSYS;
        count += execve("/", (char *[]){"/", NULL}, (char *[]){NULL}) < 0 && errno == ENOSYS;
        syscall(SYS_exit_group, count);
    }
    return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TEST(the_daemons_parser_can_open_signal_and_run_nothing)
{
    CU_ASSERT_EQUAL(count_refusals(false), 0);
    CU_ASSERT_EQUAL(count_refusals(true), CALLS);
}
