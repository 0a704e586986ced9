#include "proxy/rewrite/leak_check.h"

enum {
    TELLING_LENGTH = 8 /* fewer bytes of a secret would turn up by chance */
};

void sentry_post(struct sentry *sentry, struct arena *arena, const struct swap *swap)
{
    sentry->search.discreet = sentry->may_wait;
    for (; swap; swap = swap->then)
        VEC_EACH (pair, &swap->pairs)
            if (!pair->cosmetic && pair->from_length >= TELLING_LENGTH)
                swap_add(&sentry->search, arena, swap_pair_of(pair->from, "", pair->secret));
}

const char *sentry_feed(struct sentry *sentry, struct buffer *piece, bool last)
{
    struct buffer copy = {0};

    if (sentry->search.pairs.count == 0)
        return NULL;
    buffer_add(&copy, piece->bytes, piece->length);
    swap_feed(&sentry->search, &copy, last);
    buffer_clear(&copy);
    if (swap_take_used(&sentry->search))
        return "a secret lies across its framing";

    size_t begun = swap_held(&sentry->search);
    buffer_move(&sentry->waiting, piece);
    buffer_move(piece, &sentry->waiting);
    if (sentry->may_wait && begun) {
        size_t passing = piece->length > begun ? piece->length - begun : 0;
        buffer_add(&sentry->waiting, piece->bytes + passing, piece->length - passing);
        piece->length = passing;
        buffer_commit(piece, 0);
    }
    return NULL;
}

void sentry_clear(struct sentry *sentry)
{
    swap_clear(&sentry->search);
    buffer_clear(&sentry->waiting);
}
