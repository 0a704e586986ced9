#include "tests/unit/unit.h"

#include "lib/base/text.h"

static const char *escaped(const char *text, size_t size)
{
    static char out[64];

    text_escape_into(out, size, text);
    return out;
}

TEST(logged_text_keeps_letters_of_any_script)
{
    CHECK_TEXT(escaped("/home/zoë/项目 🙂", 64), "/home/zoë/项目 🙂");
}

TEST(logged_text_cannot_drive_a_terminal)
{
    CHECK_TEXT(escaped("a\033[2J\r\nb\x7f", 64), "a\\x1b[2J\\x0d\\x0ab\\x7f");
    CHECK_TEXT(escaped("\xc2\x9b \x9b \xe0\x82\x9b", 64), "\\xc2\\x9b \\x9b \\xe0\\x82\\x9b");
}

TEST(logged_text_is_cut_between_characters)
{
    CHECK_TEXT(escaped("项项项项", 9), "项项");
    CHECK_TEXT(escaped("\xe9\xa1", 64), "\\xe9\\xa1");
}

TEST(logged_text_cannot_be_reordered_and_is_always_utf8)
{
    const char override[] = {'a', (char)0xe2, (char)0x80, (char)0xae, 0};

    CHECK_TEXT(text_escape(unit_arena(), override), "a\\xe2\\x80\\xae");
    CHECK_TEXT(text_escape(unit_arena(), "\xed\xa0\x80"), "\\xed\\xa0\\x80");
    CHECK_TEXT(text_escape(unit_arena(), "\xf4\x90\x80\x80"), "\\xf4\\x90\\x80\\x80");
    CHECK_TEXT(text_for_json(unit_arena(), "a\n\t\xff\xc2\x9b"), "a\n\t\\xff\\xc2\\x9b");
}

TEST(secrets_are_redacted_whole_even_where_they_overlap)
{
    string_list secrets = {0};

    VEC_PUSH(unit_arena(), &secrets, "abcd");
    VEC_PUSH(unit_arena(), &secrets, "");
    VEC_PUSH(unit_arena(), &secrets, "cdEF");
    CHECK_TEXT(text_redact(unit_arena(), "x abcdef y ABCD", &secrets), "x [secret] y [secret]");
    CHECK_TEXT(text_redact(unit_arena(), "abc", &secrets), "abc");
}
