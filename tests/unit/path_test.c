#include "tests/unit/unit.h"

#include "lib/base/path.h"

TEST(a_path_is_within_its_folders_and_not_within_namesakes)
{
    CU_ASSERT(path_within("/a/b", "/a") && path_within("/a", "/a") && path_within("/a", "/"));
    CU_ASSERT(!path_within("/ab", "/a") && !path_within("/a", "/a/b") && !path_within("/", "/a"));
}

TEST(paths_split_and_join_at_the_root_too)
{
    CHECK_TEXT(path_parent(unit_arena(), "/a"), "/");
    CHECK_TEXT(path_parent(unit_arena(), "/a/b"), "/a");
    CHECK_TEXT(path_join(unit_arena(), "/", "a"), "/a");
    CHECK_TEXT(path_join(unit_arena(), "/a", "/b"), "/b");
    CHECK_TEXT(path_toward(unit_arena(), "/", "/a/b"), "/a");
    CHECK_TEXT(path_toward(unit_arena(), "/a", "/a/b"), "/a/b");
    CHECK_TEXT(path_below("/a/b/c", "/a"), "b/c");
}

TEST(what_lies_below_a_folder_sorts_before_its_namesakes)
{
    CU_ASSERT(path_compare("/a", "/a/z") < 0 && path_compare("/a/z", "/a-b") < 0);
    CU_ASSERT(path_compare("/a/z", "/a\x01") < 0 && path_compare("/z", "/é") < 0);
}

TEST(the_hash_that_names_cache_folders_stays_the_same)
{
    CU_ASSERT(path_hash("a") == 0xaf63dc4c8601ec8c);
}
