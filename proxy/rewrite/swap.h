/* Replaces texts in a stream, with the same result however the stream is cut into pieces. */
#pragma once

#include "proxy/mask/secrets.h"
#include "proxy/net/buffer.h"

enum {
    SWAP_GROWTH_LIMIT = 16 * 1024 * 1024 /* by which one piece may grow */
};

struct swap_pair {
    const char *from; /* not empty */
    size_t from_length;
    const char *to;
    size_t to_length;
    const struct secret *secret;
    bool used;
    bool cosmetic; /* it is no secret, so it never counts as used */
};

typedef VEC(struct swap_pair) swap_pairs;

/* Ready for use when zeroed. The leftmost match wins, then the longest. */
struct swap {
    swap_pairs pairs;
    bool keep_length; /* cut each replacement, or pad it with "*", to the length that it replaces */
    /*
     * The pairs are secret, so what is held back must not tell whether it begins one: the client
     * sees where each piece ends, and could have a host send it guesses. Any end is then held that
     * is made of the characters of a token, or of the pairs. Only a line end is held for beginning
     * a match. And a match that begins within another is replaced too, or a secret that the client
     * knows could be laid over the start of one that it does not.
     */
    bool discreet;
    struct swap *then; /* NULL, or a swap that the result goes through */

    /* Private to swap.c. */
    uint64_t seconds[256]; /* for each first byte, a set of the second bytes' low bits */
    uint64_t inner[256];   /* the same for any two bytes in a row, near the start of a pair */
    size_t stride;         /* each pair has at least this many such places */
    size_t longest;
    uint64_t bytes[4]; /* a set of all that the pairs hold */
    struct swap_rest {
        struct buffer bytes;
        size_t replaced; /* so many of the first are the end of a match, and only to be searched */
    } held;
};

struct swap_pair swap_pair_of(const char *from, const char *to, const struct secret *secret);

/* The texts must outlast the swap. */
void swap_add(struct swap *swap, struct arena *arena, struct swap_pair pair);

/*
 * Replaces `piece` by what is settled so far. Fewer bytes than the longest pair's are held back,
 * and none after `last`. Returns false past SWAP_GROWTH_LIMIT.
 */
bool swap_feed(struct swap *swap, struct buffer *piece, bool last);

/* For a whole text, apart from the stream. NULL past SWAP_GROWTH_LIMIT. */
const char *swap_text(struct swap *swap, struct arena *arena, const char *text);

/* What `swap` alone makes of a text, with that keep_length. */
const char *swap_preview(const struct swap *swap, bool keep_length, struct arena *arena,
                         const char *text);

/* These take in the swaps that follow. */
size_t swap_held(const struct swap *swap);
size_t swap_longest(const struct swap *swap);
bool swap_changes_length(const struct swap *swap);
void swap_keep_length(struct swap *swap);
void swap_clear(struct swap *swap);

/* The first pair that has matched since the last such call, or NULL. */
const struct swap_pair *swap_take_used(struct swap *swap);
