#include "proxy/rewrite/range.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    DIGIT_LIMIT = 18 /* so that adding a margin can't overflow */
};

/* -1 if there is none. */
static int64_t take_number(const char **text)
{
    size_t digits = strspn(*text, "0123456789");

    if (digits == 0 || digits > DIGIT_LIMIT)
        return -1;
    *text += digits;
    return strtoll(*text - digits, NULL, 10);
}

static bool take(const char **text, const char *word)
{
    if (strncasecmp(*text, word, strlen(word)) != 0)
        return false;
    *text += strlen(word);
    return true;
}

static int64_t less(int64_t number, int64_t amount)
{
    return number > amount ? number - amount : 0;
}

const char *range_widen(struct range *range, struct arena *arena, const char *asked, size_t margin)
{
    *range = (struct range){.margin = (int64_t)margin};
    if (!take(&asked, "bytes="))
        return NULL;
    range->first = take_number(&asked);
    if (!take(&asked, "-"))
        return NULL;
    range->last = take_number(&asked);
    if (*asked || (range->last < 0 ? range->first < 0 : range->last < range->first))
        return NULL;
    if (range->first < 0)
        return arena_printf(arena, "bytes=-%" PRId64, range->last + range->margin);
    if (range->last < 0)
        return arena_printf(arena, "bytes=%" PRId64 "-", less(range->first, range->margin));
    return arena_printf(arena, "bytes=%" PRId64 "-%" PRId64, less(range->first, range->margin),
                        range->last + range->margin);
}

enum range_answer range_narrow(struct range *range, struct arena *arena, const char **content_range)
{
    const char *text = *content_range;
    int64_t sent_first = take(&text, "bytes ") ? take_number(&text) : -1;
    int64_t sent_last = take(&text, "-") ? take_number(&text) : -1;

    if (sent_first < 0 || sent_last < sent_first || !take(&text, "/"))
        return RANGE_UNUSABLE;
    const char *total_text = text;
    int64_t total = take(&text, "*") ? sent_last + 1 : take_number(&text);
    if (*text || total <= sent_last)
        return RANGE_UNUSABLE;

    int64_t first = range->first < 0 ? less(total, range->last) : range->first;
    /* An origin may send less than it was asked for. */
    int64_t last = sent_last + 1 == total ? sent_last : sent_last - range->margin;
    if (range->first >= 0 && range->last >= 0 && range->last < last)
        last = range->last;
    if (first >= total) {
        *content_range = arena_printf(arena, "bytes */%" PRId64, total);
        return RANGE_UNSATISFIED;
    }
    if (sent_first > less(first, range->margin) || last < first)
        return RANGE_UNUSABLE;
    range->skip = (uint64_t)(first - sent_first);
    range->keep = (uint64_t)(last - first + 1);
    *content_range =
        arena_printf(arena, "bytes %" PRId64 "-%" PRId64 "/%s", first, last, total_text);
    return RANGE_NARROWED;
}

void range_cut(struct range *range, struct buffer *piece)
{
    size_t skipped = range->skip < piece->length ? (size_t)range->skip : piece->length;

    buffer_drop(piece, skipped);
    range->skip -= skipped;
    if (piece->length > range->keep)
        piece->length = (size_t)range->keep;
    range->keep -= piece->length;
    buffer_commit(piece, 0);
}
