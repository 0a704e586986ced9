#include "tests/unit/unit.h"

#include "proxy/rewrite/compressed.h"
#include "proxy/rewrite/forms.h"
#include "proxy/rewrite/frames.h"
#include "proxy/rewrite/range.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define SECRET "s3cr/et+>>>?value"
#define SHOWN "fake_value_0123456789abcdef"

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

static struct swap swap_of(const char *from, const char *to, bool keep_length)
{
    struct swap swap = {.keep_length = keep_length};

    swap_add(&swap, unit_arena(), swap_pair_of(from, to, NULL));
    return swap;
}

static struct swap random_swap(unsigned *seed)
{
    struct swap swap = {0};

    for (int count = 1 + rand_r(seed) % 3; count > 0; count--)
        swap_add(&swap, unit_arena(),
                 swap_pair_of(random_text(seed, 1, 6), random_text(seed, 0, 8), NULL));
    return swap;
}

/* The definition, written as plainly as can be. */
static const char *model(const struct swap *swap, const char *text)
{
    const char *result = "";

    while (*text) {
        const struct swap_pair *best = NULL;
        VEC_EACH (pair, &swap->pairs)
            if (!strncmp(text, pair->from, pair->from_length) &&
                (!best || pair->from_length > best->from_length))
                best = pair;
        result = best ? arena_printf(unit_arena(), "%s%s", result, best->to)
                      : arena_printf(unit_arena(), "%s%c", result, *text);
        text += best ? best->from_length : 1;
    }
    return result;
}

static struct buffer buffer_of(const void *bytes, size_t length)
{
    struct buffer buffer = {0};

    buffer_add(&buffer, bytes, length);
    return buffer;
}

static const char *take_text(struct buffer *buffer)
{
    const char *text =
        arena_strndup(unit_arena(), buffer->length ? buffer->bytes : "", buffer->length);

    buffer_clear(buffer);
    return text;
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

static void check_frames(enum frames_kind kind, const char *sent, const char *wanted, size_t length)
{
    for (size_t cut = 0; cut <= length; cut++) {
        struct swap swap = swap_of("secret", "fake", true);
        struct frames frames = {.kind = kind};
        struct buffer out = buffer_of(sent, cut);
        struct buffer rest = buffer_of(sent + cut, length - cut);
        CU_ASSERT_PTR_NULL(frames_feed(&frames, &swap, &out, false));
        CU_ASSERT_PTR_NULL(frames_feed(&frames, &swap, &rest, false));
        buffer_move(&out, &rest);
        CU_ASSERT(out.length == length && !memcmp(out.bytes, wanted, length));
        buffer_clear(&out);
        frames_clear(&frames);
    }
}

#define CHECK_FRAMES(kind, sent, wanted) check_frames(kind, sent, wanted, sizeof(sent) - 1)

TEST(frames_keep_their_lengths_and_none_waits_for_the_next_message)
{
    CHECK_FRAMES(FRAMES_GRPC_RESPONSE, "\0\0\0\0\10a secret\0\0\0\0\0\0\0\0\0\3sec",
                 "\0\0\0\0\10a fake**\0\0\0\0\0\0\0\0\0\3sec");
    /* Two fragments with a ping between them, then a whole message. */
    CHECK_FRAMES(FRAMES_WEBSOCKET, "\1\3sec\211\6secret\200\3ret\201\176\0\3sec",
                 "\1\3fak\211\6fake**\200\3e**\201\176\0\3sec");
}

static const char *problem_of(enum frames_kind kind, const char *bytes, size_t length)
{
    struct swap swap = swap_of("secret", "fake", true);
    struct frames frames = {.kind = kind};
    struct buffer piece = buffer_of(bytes, length);
    const char *problem = frames_feed(&frames, &swap, &piece, true);

    buffer_clear(&piece);
    frames_clear(&frames);
    swap_clear(&swap);
    return problem;
}

TEST(frames_that_cannot_be_searched_are_refused)
{
    CHECK_CONTAINS(problem_of(FRAMES_GRPC_RESPONSE, "\1\0\0\0\1x", 6), "compressed");
    CHECK_CONTAINS(problem_of(FRAMES_GRPC_RESPONSE, "\0\0\0\0\6sec", 8), "ends within");
    CHECK_CONTAINS(problem_of(FRAMES_WEBSOCKET, "\301\1x", 3), "compressed");
    CHECK_CONTAINS(problem_of(FRAMES_WEBSOCKET, "\211\176", 2), "too long");
}

/* What a client could inflate from the bytes that get through. */
static const char *inflatable(const char *text, int level, size_t step, bool *whole)
{
    Bytef packed[256];
    uLongf length = sizeof(packed);
    struct swap swap = swap_of(SECRET, SHOWN, false);
    struct compressed *compressed = compressed_new("deflate");
    char *plain = arena_alloc(unit_arena(), sizeof(packed));
    z_stream zlib = {.next_out = (Bytef *)plain, .avail_out = sizeof(packed) - 1};

    compress2(packed, &length, (const Bytef *)text, strlen(text), level);
    inflateInit(&zlib);
    *whole = true;
    for (size_t at = 0; at < length && *whole; at += step) {
        struct buffer piece = buffer_of(packed + at, at + step < length ? step : length - at);
        *whole = !compressed_feed(compressed, &swap, &piece, at + step >= length);
        zlib.next_in = (Bytef *)piece.bytes;
        zlib.avail_in = (uInt)piece.length;
        inflate(&zlib, Z_SYNC_FLUSH);
        buffer_clear(&piece);
    }
    inflateEnd(&zlib);
    compressed_free(compressed);
    swap_clear(&swap);
    return plain;
}

TEST(a_compressed_body_passes_whole_or_stops_before_its_secret)
{
    bool whole;

    for (size_t step = 1; step < 60; step++) {
        for (int level = 0; level <= 9; level += 9) {
            CHECK_TEXT(inflatable("a near miss: s3cr/et, s3", level, step, &whole),
                       "a near miss: s3cr/et, s3");
            CU_ASSERT(whole);
            CU_ASSERT(strlen(inflatable("key: " SECRET ".", level, step, &whole)) <=
                      strlen("key: "));
            CU_ASSERT_FALSE(whole);
        }
    }
}

/* Plays the origin too. */
static const char *fetch_range(const char *text, const char *asked)
{
    struct swap swap = swap_of("secret", "fake", true);
    long total = (long)strlen(text);
    struct range range;
    char *dash;
    long first =
        strtol(range_widen(&range, unit_arena(), asked, swap_longest(&swap) - 1) + strlen("bytes="),
               &dash, 10);
    long last = *dash && dash[1] ? strtol(dash + 1, NULL, 10) : total;

    if (first < 0)
        first = total + first > 0 ? total + first : 0;
    last = last < total ? last : total - 1;
    const char *span = arena_printf(unit_arena(), "bytes %ld-%ld/%ld", first, last, total);
    if (range_narrow(&range, unit_arena(), &span) != RANGE_NARROWED)
        return span;
    struct buffer piece = buffer_of(text + first, (size_t)(last - first + 1));
    swap_feed(&swap, &piece, true);
    range_cut(&range, &piece);
    return take_text(&piece);
}

TEST(every_range_of_a_body_is_that_range_of_the_swapped_body)
{
    const char *text = "first a secret, then more";
    const char *shown = "first a fake**, then more";
    int total = (int)strlen(text);
    struct range range;

    for (int first = 0; first < total; first++) {
        CHECK_TEXT(fetch_range(text, arena_printf(unit_arena(), "bytes=%d-", first)),
                   shown + first);
        CHECK_TEXT(fetch_range(text, arena_printf(unit_arena(), "bytes=-%d", total - first)),
                   shown + first);
        for (int last = first; last < total + 2; last++)
            CHECK_TEXT(fetch_range(text, arena_printf(unit_arena(), "bytes=%d-%d", first, last)),
                       arena_printf(unit_arena(), "%.*s", last - first + 1, shown + first));
    }
    CHECK_TEXT(fetch_range(text, "bytes=26-"), "bytes */25");
    CU_ASSERT_PTR_NULL(range_widen(&range, unit_arena(), "bytes=0-1,3-4", 5));
}
