#include "tests/unit/swap_helpers.h"

#include "proxy/rewrite/forms.h"

#include <stdlib.h>
#include <string.h>

enum {
    ROUNDS = 1500
};

/* Two letters make overlaps and near misses common. */
static const char *random_text(unsigned *seed, int least, int most)
{
    int length = least + rand_r(seed) % (most - least + 1);
    char *text = arena_alloc(unit_arena(), (size_t)length + 1);

    for (int i = 0; i < length; i++)
        text[i] = "ab"[rand_r(seed) / 7 % 2];
    return text;
}

static struct swap random_swap(unsigned *seed)
{
    struct swap swap = {.discreet = rand_r(seed) / 7 % 2};

    for (int count = 1 + rand_r(seed) % 3; count > 0; count--)
        swap_add(&swap, unit_arena(),
                 swap_pair_of(random_text(seed, 1, 6), random_text(seed, 0, 8), NULL));
    return swap;
}

/* The definition, written as plainly as can be. */
static const char *model(const struct swap *swap, const char *text)
{
    const char *result = "";

    for (const char *replaced = text; *text; text++) {
        const struct swap_pair *best = NULL;
        VEC_EACH (pair, &swap->pairs)
            if (!strncmp(text, pair->from, pair->from_length) &&
                (!best || pair->from_length > best->from_length))
                best = pair;
        if (best && (swap->discreet ? text + best->from_length > replaced : text >= replaced)) {
            result = arena_printf(unit_arena(), "%s%s", result, best->to);
            replaced = text + best->from_length;
        } else if (text >= replaced) {
            result = arena_printf(unit_arena(), "%s%c", result, *text);
        }
    }
    return result;
}

static const char *feed(struct swap *swap, const char *bytes, size_t length, bool last)
{
    struct buffer piece = buffer_of(bytes, length);

    CU_ASSERT(swap_feed(swap, &piece, last));
    return take_text(&piece);
}

TEST(a_swap_gives_one_result_wherever_its_stream_is_cut)
{
    unsigned seed = 1;

    for (int round = 0; round < ROUNDS; round++) {
        struct swap swap = random_swap(&seed);
        struct swap second = random_swap(&seed);
        const char *text = random_text(&seed, 0, 24);
        const char *wanted = model(&swap, text);
        size_t length = strlen(text);
        if (round % 2) {
            swap.then = &second;
            wanted = model(&second, wanted);
        }
        CHECK_TEXT(swap_text(&swap, unit_arena(), text), wanted);
        for (size_t cut = 0; cut <= length; cut++) {
            size_t next = cut + (size_t)rand_r(&seed) % (length - cut + 1);
            const char *first = feed(&swap, text, cut, false);
            const char *middle = feed(&swap, text + cut, next - cut, false);
            const char *end = feed(&swap, text + next, length - next, true);
            CU_ASSERT(!strcmp(arena_printf(unit_arena(), "%s%s%s", first, middle, end), wanted));
        }
    }
}

TEST(a_swap_that_leaps_over_other_text_finds_a_match_at_any_offset_and_cut)
{
    const char *letters = "0123456789abcdefghijklmnopqrstuvwxyzABCD";

    for (int length = 1; length <= 40; length += 3) {
        struct swap swap = swap_of(SHOWN SHOWN, "", false);
        swap_add(&swap, unit_arena(),
                 swap_pair_of(arena_strndup(unit_arena(), letters, (size_t)length), "X", NULL));
        for (int offset = 0; offset < 70; offset++) {
            const char *text =
                arena_printf(unit_arena(), "%*s%.*s%*s", offset, "", length, letters, offset, "");
            const char *wanted = arena_printf(unit_arena(), "%*sX%*s", offset, "", offset, "");
            for (size_t cut = (size_t)offset; cut <= (size_t)offset + (size_t)length; cut++) {
                const char *first = feed(&swap, text, cut, false);
                const char *end = feed(&swap, text + cut, strlen(text + cut), true);
                CU_ASSERT(!strcmp(arena_printf(unit_arena(), "%s%s", first, end), wanted));
            }
        }
    }
}

TEST(a_swap_holds_back_only_what_may_begin_a_match)
{
    struct swap swap = swap_of("secret", "X", false);

    CHECK_TEXT(feed(&swap, "data: 1\n\n", 9, false), "data: 1\n\n");
    CHECK_TEXT(feed(&swap, "a sec", 5, false), "a ");
    CHECK_TEXT(feed(&swap, "ret sec", 7, false), "X ");
    CHECK_TEXT(feed(&swap, "", 0, true), "sec");
}

TEST(a_swap_refuses_a_piece_that_would_grow_past_its_limit)
{
    struct swap swap =
        swap_of("a", arena_printf(unit_arena(), "%*s", SWAP_GROWTH_LIMIT / 4, ""), false);

    CU_ASSERT_PTR_NOT_NULL(swap_text(&swap, unit_arena(), "aaaa"));
    CU_ASSERT_PTR_NULL(swap_text(&swap, unit_arena(), "aaaaa"));
}

TEST(a_secret_is_found_in_json_urls_and_base64_at_any_offset)
{
    const struct secret secret = {.value = SECRET "\n", .placeholder = SHOWN};
    swap_pairs pairs = {0};
    struct swap swap = {0};

    forms_list(&pairs, unit_arena(), &secret);
    VEC_EACH (pair, &pairs)
        swap_add(&swap, unit_arena(), *pair);
    CHECK_TEXT(swap_text(&swap, unit_arena(), SECRET " s3cr\\/et+>>>?value"), SHOWN " " SHOWN);
    CHECK_TEXT(
        swap_text(&swap, unit_arena(), "s3cr%2Fet%2B%3E%3E%3E%3Fvalue s3cr/et%2b%3e%3e%3e%3fvalue"),
        SHOWN " " SHOWN);
    for (int offset = 0; offset < 6; offset++) {
        const char *text = arena_printf(unit_arena(), "%.*s" SECRET " and more", offset, "login:");
        const char *encoded = forms_to_base64(unit_arena(), text, strlen(text));
        const char *shown = swap_text(&swap, unit_arena(), encoded);
        for (size_t at = ((size_t)offset * 4 + 2) / 3; at < strlen(SECRET); at++)
            CU_ASSERT_PTR_NULL(memmem(shown, strlen(shown), encoded + at, 4));
    }
}

TEST(a_secret_is_found_as_common_encoders_of_json_and_html_spell_it)
{
    static const char *const spelt[] = {
        "k3y+\\u0026\\\"\\\\value=",          /* Go */
        "k3y+\\u0026\\\"\\\\value\\u003d",    /* Gson */
        "k3y\\u002B\\u0026\\u0022\\\\value=", /* .NET */
        "k3y+&amp;\"\\value=",                /* XML */
        "k3y+&amp;&quot;\\value=",            /* Python and Rails */
        "k3y&#43;&amp;&#34;\\value=",         /* Go's templates */
        "k3y+&amp;&quot;\\value&#x3D;",       /* Handlebars */
    };
    const struct secret secret = {.value = "k3y+&\"\\value=", .placeholder = SHOWN};
    swap_pairs pairs = {0};
    struct swap swap = {0};

    forms_list(&pairs, unit_arena(), &secret);
    VEC_EACH (pair, &pairs)
        swap_add(&swap, unit_arena(), *pair);
    for (size_t i = 0; i < COUNT_OF(spelt); i++)
        CHECK_TEXT(swap_text(&swap, unit_arena(), spelt[i]), SHOWN);
}

/* What a discreet swap passes on of a piece that more may follow. */
static const char *passed_of(const char *secret, const char *text)
{
    struct swap swap = {.discreet = true};

    swap_add(&swap, unit_arena(), swap_pair_of(secret, "fake", NULL));
    const char *passed = feed(&swap, text, strlen(text), false);
    swap_clear(&swap);
    return passed;
}

TEST(what_a_discreet_swap_holds_back_does_not_tell_a_right_guess_from_a_wrong_one)
{
    CHECK_TEXT(passed_of("s3c!et", "a guess: s3c!"), "a guess: ");
    CHECK_TEXT(passed_of("s3c!et", "a guess: s3Z!"), "a guess: ");
    CHECK_TEXT(passed_of("s3c!et", "a-long-word-s3"), "a-long-wo");
    CHECK_TEXT(passed_of("s3c!et", "a-long-word-zz"), "a-long-wo");
}

TEST(a_discreet_swap_holds_back_no_event_of_a_live_stream)
{
    CHECK_TEXT(passed_of("s3c!et", "data: s3c\n\n"), "data: s3c\n\n");
    CHECK_TEXT(passed_of("s3c!et", "{\"text\": \"s3c\"}"), "{\"text\": \"s3c\"}");
    CHECK_TEXT(passed_of("two\nlines", "data: one\n\n"), "data: one\n\n");
    CHECK_TEXT(passed_of("two\nlines", "data: two\n"), "data: ");
}

TEST(a_secret_that_begins_within_another_is_replaced_too)
{
    const char *text = "<known-secret-rest>";

    for (size_t cut = 0; cut <= 2 * strlen(text) + 1; cut++) {
        struct swap swap = swap_of("known-s", "ONE", cut % 2);
        swap.discreet = true;
        swap_add(&swap, unit_arena(), swap_pair_of("secret-rest", "TWO", NULL));
        const char *first = feed(&swap, text, cut / 2, false);
        const char *end = feed(&swap, text + cut / 2, strlen(text + cut / 2), true);
        CHECK_TEXT(arena_printf(unit_arena(), "%s%s", first, end),
                   cut % 2 ? "<ONE****TWO*******>" : "<ONETWO>");
    }
}

TEST(the_forms_that_a_login_adds_for_a_long_secret_are_no_longer_than_foretold)
{
    for (int length = 70000; length < 70003; length++) {
        const struct secret secret = {.value = arena_printf(unit_arena(), "%0*d", length, 1),
                                      .placeholder = SHOWN};
        swap_pairs pairs = {0};
        forms_list_for_login(&pairs, unit_arena(), &secret);
        CU_ASSERT(pairs.count == 3);
        VEC_EACH (pair, &pairs)
            CU_ASSERT(pair->from_length <= forms_longest_in_login((size_t)length));
    }
}
