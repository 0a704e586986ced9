#include "lib/base/io.h"
#include "lib/base/path.h"
#include "shell/supervisor/mask_helper.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *ask(const char *script, const char **logged)
{
    const char *path = unit_write("log", "");
    AUTO_CLOSE int log = open(path, O_WRONLY | O_CLOEXEC);
    AUTO_CLOSE int saved = dup(STDERR_FILENO);

    dup2(log, STDERR_FILENO);
    const char *output = mask_helper_ask(unit_arena(), &(struct caller){0},
                                         (const char *[]){"sh", "-c", script, NULL}, "");
    dup2(saved, STDERR_FILENO);
    *logged = io_read_file(unit_arena(), AT_FDCWD, path, 4096, NULL);
    return output;
}

TEST(a_helper_that_prints_too_much_is_not_called_slow)
{
    const char *logged;

    CU_ASSERT_EQUAL(strlen(ask("yes | head -c 65536", &logged)), 65536);
    CHECK_TEXT(logged, "");
    CHECK_TEXT(ask("yes | head -c 65537", &logged), "");
    CHECK_CONTAINS(logged, "printed more than 64 KiB");
}

/* A helper that answers, closes its output, sleeps, and then makes the file `mark`. */
static const char *lingering(int seconds, const char *mark)
{
    return arena_printf(unit_arena(), "echo token; exec >&-; sleep %d; : >'%s'", seconds, mark);
}

TEST(a_helper_that_closes_its_output_and_hangs_is_killed)
{
    const char *mark = path_join(unit_arena(), unit_folder(), "finished");
    const char *logged;

    CHECK_TEXT(ask(lingering(0, mark), &logged), "token\n");
    CU_ASSERT_EQUAL(unlink(mark), 0);

    CHECK_TEXT(ask(lingering(120, mark), &logged), "");
    CHECK_CONTAINS(logged, "no answer in 5 seconds");
    CU_ASSERT(access(mark, F_OK) < 0 && errno == ENOENT);
    CU_ASSERT(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}
