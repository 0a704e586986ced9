/* The swap in bodies that are framed, compressed or asked for in ranges. */
#include "tests/unit/swap_helpers.h"

#include "proxy/rewrite/compressed.h"
#include "proxy/rewrite/frames.h"
#include "proxy/rewrite/range.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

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
    CHECK_FRAMES(FRAMES_AWS_EVENTS, "\0\0\0\20a secret sec", "\0\0\0\20a fake** sec");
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
    CHECK_CONTAINS(problem_of(FRAMES_AWS_EVENTS, "\0\0\0\3", 4), "shorter");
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
