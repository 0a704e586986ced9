#include "tests/unit/unit.h"

#include "lib/base/arena.h"
#include "lib/base/io.h"

#include <fcntl.h>
#include <string.h>

enum {
    FILE_LIMIT = 1 << 20
};

static const char *text_of(const char *path)
{
    return io_read_file(unit_arena(), AT_FDCWD, path, FILE_LIMIT, NULL) ?: "";
}

/* A promise ends with `FILE.bats: NAME`. */
TEST(every_test_that_the_security_page_names_exists)
{
    const char *const mark = ".bats: ";
    const char *page = text_of("docs/internals/security.md");

    CU_ASSERT_PTR_NOT_NULL(strstr(page, mark));
    for (const char *at = page; (at = strstr(at, mark)); at++) {
        const char *quote = memrchr(page, '`', (size_t)(at - page));
        const char *name = at + strlen(mark);
        const char *path =
            arena_printf(unit_arena(), "tests/system/%.*s.bats", (int)(at - quote - 1), quote + 1);
        const char *line =
            arena_printf(unit_arena(), "@test \"%.*s\" {", (int)strcspn(name, "`"), name);
        CHECK_TEXT(strstr(text_of(path), line) ? line : path, line);
    }
}
