#include "tests/unit/unit.h"

#include "lib/base/path.h"
#include "lib/fs/resolve.h"

#include <unistd.h>

static const char *here(const char *name)
{
    return path_join(unit_arena(), unit_folder(), name);
}

static struct resolved resolved(const char *name)
{
    struct resolved found;

    CU_ASSERT(resolve_path(&found, unit_arena(), here(name)));
    return found;
}

TEST(dots_apply_to_where_a_link_leads)
{
    unit_write("a/b/file", "");
    unit_write("a/other", "");
    CU_ASSERT(symlink("a/b", here("link")) == 0);
    struct resolved found = resolved("./link//../other");
    CHECK_TEXT(found.path, here("a/other"));
    CU_ASSERT_FATAL(found.state == RESOLVED_PRESENT && found.links.count == 1);
    CHECK_TEXT(found.links.items[0].path, here("link"));
}

TEST(a_dangling_link_resolves_to_where_its_target_would_be)
{
    CU_ASSERT(symlink("missing/file", here("link")) == 0);
    CU_ASSERT(resolved("link").state == RESOLVED_ABSENT);
    CHECK_TEXT(resolved("link").path, here("missing/file"));
    CHECK_TEXT(resolved("missing/deeper/../file").path, here("missing"));
}

TEST(a_file_or_a_loop_in_the_way_is_named)
{
    unit_write("file", "");
    CU_ASSERT(resolved("file/below").state == RESOLVED_BLOCKED);
    CHECK_TEXT(resolved("file/below").path, here("file"));
    CU_ASSERT(symlink("loop", here("loop")) == 0);
    CU_ASSERT(resolved("loop").state == RESOLVED_BLOCKED);
    CU_ASSERT(resolve_folder(unit_arena(), here("file")) == NULL);
}
