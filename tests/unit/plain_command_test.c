#include "tests/unit/unit.h"

#include "lib/command/plain_command.h"

static const char *split(const char *text)
{
    const char *joined = "";
    string_list words;

    if (!words_split(&words, unit_arena(), text, "/home/a"))
        return "needs a shell";
    VEC_EACH (word, &words)
        joined = arena_printf(unit_arena(), "%s<%s>", joined, *word);
    return joined;
}

TEST(a_simple_command_is_split_as_bash_would)
{
    CHECK_TEXT(split("  a\t'b $c' \"d\\\"\\e\"f g\\ h ''"), "<a><b $c><d\"\\ef><g h><>");
    CHECK_TEXT(split("~ ~/x '~/y'"), "</home/a></home/a/x><~/y>");
    CHECK_TEXT(split("a '{\"k\":\n1}'"), "<a><{\"k\":\n1}>");
}

TEST(whatever_bash_would_expand_or_chain_is_not_simple)
{
    static const char *const texts[] = {"a; b",  "a && b", "a | b",   "a >f", "a $x",    "a \"$x\"",
                                        "a `b`", "a *",    "a {1,2}", "a\nb", "a 'open", "a \"open",
                                        "a \\",  "a #b",   "a ~root", "(a)",  "a \\\nb"};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        CHECK_TEXT(split(texts[i]), "needs a shell");
}

TEST(a_quoted_word_splits_into_itself)
{
    static const char *const texts[] = {"plain", "", "it's", "a b", "$x;\n\\\"", "~"};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        CHECK_TEXT(split(words_quote(unit_arena(), texts[i])),
                   arena_printf(unit_arena(), "<%s>", texts[i]));
}
