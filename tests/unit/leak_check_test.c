#include "tests/unit/unit.h"

#include "proxy/rewrite/leak_check.h"

#include <string.h>

/* What passes of a text that comes in two pieces, with "!" where the leak check ends it. */
static const char *passes(const char *text, size_t cut, bool may_wait)
{
    struct leak_check leak_check = {.may_wait = may_wait};
    struct swap swap = {0};
    const char *passed = "";
    const char *problem = NULL;

    swap_add(&swap, unit_arena(), swap_pair_of("0123456789abcdef", "fake", NULL));
    leak_check_post(&leak_check, unit_arena(), &swap);
    for (int last = 0; last < 2 && !problem; last++) {
        struct buffer piece = {0};
        buffer_add(&piece, last ? text + cut : text, last ? strlen(text) - cut : cut);
        problem = leak_check_feed(&leak_check, &piece, last);
        passed = arena_printf(unit_arena(), "%s%.*s%s", passed, problem ? 0 : (int)piece.length,
                              piece.bytes ? piece.bytes : "", problem ? "!" : "|");
        buffer_clear(&piece);
    }
    leak_check_clear(&leak_check);
    return passed;
}

TEST(a_framed_body_shows_nothing_of_a_secret_wherever_it_is_cut)
{
    CHECK_TEXT(passes("<0123456789abcdef>", 18, true), "!");
    CHECK_TEXT(passes("<0123456789abcdef>", 16, true), "<|!");
    CHECK_TEXT(passes("<0123456789abcdef>", 8, true), "<|!");
    CHECK_TEXT(passes("<01234567wrong>", 11, true), "<|01234567wrong>|");
    CHECK_TEXT(passes("<0123456789abcde>", 16, true), "<|0123456789abcde>|");
}

TEST(a_live_stream_of_messages_is_never_held_back)
{
    CHECK_TEXT(passes("<0123456789abcde>", 16, false), "<0123456789abcde|>|");
    CHECK_TEXT(passes("<0123456789abcdef>", 18, false), "!");
}
