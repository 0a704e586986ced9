#include "tests/unit/unit.h"

#include "lib/base/path.h"
#include "lib/fs/glob.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* The distinct matches in order, each with a space after it; or the error. */
static const char *matches(const char *pattern)
{
    struct glob_result result;
    struct error err;
    const char *text = "";

    if (!glob_expand(&result, unit_arena(), unit_folder(), pattern, &err))
        return arena_strdup(unit_arena(), err.text);
    if (result.matches.count)
        qsort(result.matches.items, result.matches.count, sizeof(char *), by_text);
    VEC_EACH (path, &result.matches)
        if (path == result.matches.items || strcmp(path[-1], *path) != 0)
            text = arena_printf(unit_arena(), "%s%s ", text, path_below(*path, unit_folder()));
    return text;
}

static void plant(void)
{
    const char *names[] = {".env", "a/.env", "a/b/.env", "a/b/é.key", "a/x.key", "[id]/page"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        unit_write(names[i], "");
}

TEST(one_star_stays_in_a_name_and_two_cross_folders)
{
    plant();
    CHECK_TEXT(matches("*/.env"), "a/.env ");
    CHECK_TEXT(matches("**/.env"), ".env a/.env a/b/.env ");
    CHECK_TEXT(matches("a/**/*.key"), "a/b/é.key a/x.key ");
    CHECK_TEXT(matches("**.key"), "a/b/é.key a/x.key ");
    CHECK_TEXT(matches("*env"), ".env ");
}

TEST(a_question_mark_or_set_matches_one_character)
{
    plant();
    CHECK_TEXT(matches("**/?.key"), "a/b/é.key a/x.key ");
    CHECK_TEXT(matches("a/[w-z].key"), "a/x.key ");
}

TEST(a_tail_of_slashes_and_stars_means_the_folder)
{
    plant();
    CHECK_TEXT(matches("a/**"), "a ");
    CHECK_TEXT(matches("**/b/"), "a/b ");
    CHECK_TEXT(matches("absent/**"), "absent ");
}

TEST(a_name_that_looks_like_a_pattern_counts_both_ways)
{
    plant();
    unit_write("i/page", "");
    CHECK_TEXT(matches("[id]/page"), "[id]/page i/page ");
}

TEST(two_stars_follow_no_link_but_a_name_does)
{
    plant();
    CU_ASSERT(symlink("a", path_join(unit_arena(), unit_folder(), "link")) == 0);
    CHECK_TEXT(matches("**/x.key"), "a/x.key ");
    CHECK_TEXT(matches("*/x.key"), "a/x.key link/x.key ");
}

TEST(a_pattern_that_would_not_be_applied_in_full_is_an_error)
{
    CHECK_CONTAINS(matches("*.{a,b}"), "braces");
    CHECK_CONTAINS(matches("*/../x"), "may follow a wildcard");
    CHECK_CONTAINS(matches("a**b/**/c"), "part of a name");
}
