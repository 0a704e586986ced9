#include "tests/unit/unit.h"

#include "lib/git/config.h"

static const char *read_as(const char *text)
{
    git_settings settings = git_config_parse(unit_arena(), text);
    const char *all = "";

    VEC_EACH (one, &settings)
        all = arena_printf(unit_arena(), "%s%s.%s=<%s>", all, one->section, one->key, one->value);
    return all;
}

TEST(git_settings_are_read_in_any_case_and_layout)
{
    CHECK_TEXT(read_as("\xef\xbb\xbf[CORE]\r\n\tHooksPath = a b  \r\n bare\r\n"),
               "core.hookspath=<a b>core.bare=<true>");
    CHECK_TEXT(read_as("[core] hooksPath=x # note\n; path = no\n"), "core.hookspath=<x>");
    CHECK_TEXT(read_as("[includeIf \"gitdir:a]\\\"b\"]\npath = x"), "includeif.path=<x>");
}

TEST(a_git_subsection_keeps_its_case_and_loses_its_escapes)
{
    git_settings settings = git_config_parse(unit_arena(), "[submodule \"A/\\\"b]\"]\nurl = x");

    CHECK_TEXT(settings.count ? settings.items[0].subsection : "", "A/\"b]");
}

TEST(git_values_have_quotes_escapes_and_continued_lines)
{
    CHECK_TEXT(read_as("[a]\nk = \" x;#\" y\\\\\\\"\\t"), "a.k=< x;# y\\\"\t>");
    CHECK_TEXT(read_as("[a]\nk = one\\\ntwo\\\r\n[three]\nl="), "a.k=<onetwo[three]>a.l=<>");
}

TEST(broken_git_settings_are_read_to_their_end)
{
    CHECK_TEXT(read_as("[a \"open\n= x\n?\nk = \"open\nl = \\"), "a.k=<open>a.l=<\\>");
    CHECK_TEXT(read_as("["), "");
}
