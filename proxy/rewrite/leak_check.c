#include "proxy/rewrite/leak_check.h"

enum {
    TELLING_LENGTH = 8 /* fewer bytes of a secret would turn up by chance */
};

void leak_check_post(struct leak_check *leak_check, struct arena *arena, const struct swap *swap)
{
    leak_check->search.discreet = leak_check->may_wait;
    for (; swap; swap = swap->then)
        VEC_EACH (pair, &swap->pairs)
            if (!pair->cosmetic && pair->from_length >= TELLING_LENGTH)
                swap_add(&leak_check->search, arena, swap_pair_of(pair->from, "", pair->secret));
}

const char *leak_check_feed(struct leak_check *leak_check, struct buffer *piece, bool last)
{
    struct buffer copy = {0};

    if (leak_check->search.pairs.count == 0)
        return NULL;
    buffer_add(&copy, piece->bytes, piece->length);
    swap_feed(&leak_check->search, &copy, last);
    buffer_clear(&copy);
    if (swap_take_used(&leak_check->search))
        return "a secret lies across its framing";

    size_t begun = swap_held(&leak_check->search);
    buffer_move(&leak_check->waiting, piece);
    buffer_move(piece, &leak_check->waiting);
    if (leak_check->may_wait && begun) {
        size_t passing = piece->length > begun ? piece->length - begun : 0;
        buffer_add(&leak_check->waiting, piece->bytes + passing, piece->length - passing);
        piece->length = passing;
        buffer_commit(piece, 0);
    }
    return NULL;
}

void leak_check_clear(struct leak_check *leak_check)
{
    swap_clear(&leak_check->search);
    buffer_clear(&leak_check->waiting);
}
