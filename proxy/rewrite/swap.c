#include "proxy/rewrite/swap.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

enum {
    STRIDE_LIMIT = 32
};

static uint64_t bit_of(char byte)
{
    return (uint64_t)1 << (byte & 63);
}

struct swap_pair swap_pair_of(const char *from, const char *to, const struct secret *secret)
{
    return (struct swap_pair){from, strlen(from), to, strlen(to), secret, false, false};
}

void swap_add(struct swap *swap, struct arena *arena, struct swap_pair pair)
{
    size_t places = MIN(pair.from_length - 1, (size_t)STRIDE_LIMIT);

    swap->stride = swap->pairs.count ? MIN(swap->stride, places) : places;
    for (size_t i = 0; i < swap->stride; i++)
        swap->inner[(uint8_t)pair.from[i]] |= bit_of(pair.from[i + 1]);
    swap->seconds[(uint8_t)pair.from[0]] |=
        pair.from_length > 1 ? bit_of(pair.from[1]) : UINT64_MAX;
    for (size_t i = 0; i < pair.from_length; i++)
        swap->bytes[(uint8_t)pair.from[i] / 64] |= bit_of(pair.from[i]);
    swap->longest = MAX(swap->longest, pair.from_length);
    VEC_PUSH(arena, &swap->pairs, pair);
}

static bool has_bytes(const uint64_t *table, const char *two)
{
    return table[(uint8_t)two[0]] & bit_of(two[1]);
}

/* A match that begins within a stride would hold its last byte and the next, so most are leapt. */
static size_t next_candidate(const struct swap *swap, const char *bytes, size_t at, size_t length)
{
    size_t stride = swap->stride;

    while (at + 1 < length) {
        while (stride && at + stride + 1 < length &&
               !has_bytes(swap->inner, bytes + at + stride - 1))
            at += stride;
        for (size_t end = stride ? MIN(at + stride, length - 1) : length - 1; at < end; at++)
            if (has_bytes(swap->seconds, bytes + at))
                return at;
    }
    return at;
}

/* The longest pair at the start of the bytes. `open`: more bytes could give a longer one. */
static struct swap_pair *match(struct swap *swap, const char *bytes, size_t length, bool *open)
{
    struct swap_pair *longest = NULL;

    VEC_EACH (pair, &swap->pairs) {
        if (memcmp(pair->from, bytes, pair->from_length < length ? pair->from_length : length) != 0)
            continue;
        if (pair->from_length > length)
            *open = true;
        else if (!longest || pair->from_length > longest->from_length)
            longest = pair;
    }
    return longest;
}

/* `replaced`: how much of the match no earlier one has taken. */
static void add_replacement(const struct swap *swap, struct buffer *out, struct swap_pair *pair,
                            size_t replaced)
{
    size_t length = swap->keep_length ? replaced : pair->to_length;
    char *room = buffer_reserve(out, length);

    memset(room, '*', length);
    memcpy(room, pair->to, length < pair->to_length ? length : pair->to_length);
    buffer_commit(out, length);
    pair->used = !pair->cosmetic;
}

static bool may_be_part(const struct swap *swap, char byte)
{
    return isalnum((unsigned char)byte) || (byte && strchr("+/-_=%.~\\", byte)) ||
           (byte != '\n' && (swap->bytes[(uint8_t)byte / 64] & bit_of(byte)));
}

/* Where the end starts that a discreet swap holds back, whatever it spells. */
static size_t find_tail(const struct swap *swap, const struct buffer *piece)
{
    size_t tail = piece->length;

    while (tail && piece->length - tail + 1 < swap->longest &&
           may_be_part(swap, piece->bytes[tail - 1]))
        tail--;
    return tail;
}

/* Leaves in `piece` what is settled, and moves the rest to `held`. */
static bool replace(struct swap *swap, struct buffer *piece, bool last, struct swap_rest *held)
{
    struct buffer out = {0};
    size_t copied = held->replaced;
    size_t searched = 0;
    size_t at = 0;
    size_t tail = swap->discreet && !last ? find_tail(swap, piece) : piece->length;

    held->replaced = 0;
    while ((at = next_candidate(swap, piece->bytes, at, piece->length)) < tail) {
        bool open = false;
        struct swap_pair *pair = match(swap, piece->bytes + at, piece->length - at, &open);
        if (open && !last) {
            tail = at;
        } else if (!pair || at + pair->from_length <= copied) {
            at++;
        } else {
            size_t start = MAX(at, copied);
            buffer_add(&out, piece->bytes + copied, start - copied);
            copied = at + pair->from_length;
            add_replacement(swap, &out, pair, copied - start);
            searched = at = swap->discreet && !pair->cosmetic ? at + 1 : copied;
            if (out.length > copied + SWAP_GROWTH_LIMIT) {
                buffer_clear(&out);
                buffer_clear(piece);
                return false;
            }
        }
    }
    tail = MAX(tail, searched);
    if (tail < piece->length) {
        buffer_add(&held->bytes, piece->bytes + tail, piece->length - tail);
        held->replaced = copied > tail ? copied - tail : 0;
        piece->length = tail;
        buffer_commit(piece, 0);
    }
    buffer_drop(piece, MIN(copied, tail));
    buffer_move(&out, piece);
    *piece = out;
    return true;
}

bool swap_feed(struct swap *swap, struct buffer *piece, bool last)
{
    for (; swap; swap = swap->then) {
        if (swap->pairs.count == 0)
            continue;
        buffer_move(&swap->held.bytes, piece);
        buffer_move(piece, &swap->held.bytes);
        if (!replace(swap, piece, last, &swap->held))
            return false;
    }
    return true;
}

const char *swap_text(struct swap *swap, struct arena *arena, const char *text)
{
    struct buffer piece = {0};

    buffer_add(&piece, text, strlen(text));
    for (; swap; swap = swap->then)
        if (swap->pairs.count && !replace(swap, &piece, true, &(struct swap_rest){0}))
            return NULL;
    text = piece.length ? arena_strndup(arena, piece.bytes, piece.length) : "";
    buffer_clear(&piece);
    return text;
}

const char *swap_preview(const struct swap *swap, bool keep_length, struct arena *arena,
                         const char *text)
{
    struct swap alone = *swap;

    alone.keep_length = keep_length;
    alone.then = NULL;
    return swap_text(&alone, arena, text) ?: text;
}

size_t swap_held(const struct swap *swap)
{
    size_t held = 0;

    for (; swap; swap = swap->then)
        held += swap->held.bytes.length;
    return held;
}

size_t swap_longest(const struct swap *swap)
{
    size_t longest = 0;

    for (; swap; swap = swap->then)
        longest = MAX(longest, swap->longest);
    return longest;
}

bool swap_changes_length(const struct swap *swap)
{
    for (; swap; swap = swap->then)
        VEC_EACH (pair, &swap->pairs)
            if (!swap->keep_length && pair->from_length != pair->to_length)
                return true;
    return false;
}

void swap_keep_length(struct swap *swap)
{
    for (; swap; swap = swap->then)
        swap->keep_length = true;
}

void swap_clear(struct swap *swap)
{
    for (; swap; swap = swap->then)
        buffer_clear(&swap->held.bytes);
}

const struct swap_pair *swap_take_used(struct swap *swap)
{
    for (; swap; swap = swap->then) {
        VEC_EACH (pair, &swap->pairs) {
            if (pair->used) {
                pair->used = false;
                return pair;
            }
        }
    }
    return NULL;
}
