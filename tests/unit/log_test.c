#include "tests/unit/unit.h"

#include "lib/base/log.h"

static const char *escaped(const char *text, size_t size)
{
    static char out[64];

    log_escape(out, size, text);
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
