#include "proxy/rewrite/compressed.h"

#include "proxy/memory.h"

#include <stdlib.h>
#include <strings.h>
#include <zlib.h>

enum {
    EITHER_HEADER = MAX_WBITS + 32, /* zlib's way to say gzip or deflate */
    STEP = 64 * 1024,
    HELD_LIMIT = 1024 * 1024,
};

struct compressed {
    z_stream zlib;
    struct buffer held; /* compressed bytes that may yield the start of a match */
};

struct compressed *compressed_new(const char *coding)
{
    if (strcasecmp(coding, "gzip") != 0 && strcasecmp(coding, "x-gzip") != 0 &&
        strcasecmp(coding, "deflate") != 0)
        return NULL;
    struct compressed *compressed = memory_new(sizeof(*compressed));
    if (inflateInit2(&compressed->zlib, EITHER_HEADER) != Z_OK)
        memory_exhausted();
    return compressed;
}

void compressed_free(struct compressed *compressed)
{
    if (!compressed)
        return;
    inflateEnd(&compressed->zlib);
    buffer_clear(&compressed->held);
    free(compressed);
}

static const char *search(z_stream *zlib, struct swap *swap, bool last, size_t *yielded)
{
    bool more = true;

    while (more) {
        struct buffer plain = {0};
        zlib->next_out = (Bytef *)buffer_reserve(&plain, STEP);
        zlib->avail_out = STEP;
        int code = inflate(zlib, Z_SYNC_FLUSH);
        buffer_commit(&plain, STEP - zlib->avail_out);
        *yielded += plain.length;
        more = zlib->avail_in || !zlib->avail_out;
        swap_feed(swap, &plain, last && !more);
        buffer_clear(&plain);
        if (swap_take_used(swap))
            return "it is compressed and holds a secret";
        /* One gzip stream may follow another. */
        if (code == Z_STREAM_END)
            inflateReset(zlib);
        else if (code != Z_OK && code != Z_BUF_ERROR)
            return "its compressed body is malformed";
    }
    return NULL;
}

const char *compressed_feed(struct compressed *compressed, struct swap *swap, struct buffer *piece,
                            bool last)
{
    struct buffer out = {0};
    size_t yielded = 0;

    /* Matches in the headers are not the body's. */
    while (swap_take_used(swap))
        continue;
    compressed->zlib.next_in = (Bytef *)piece->bytes;
    compressed->zlib.avail_in = (uInt)piece->length;
    const char *problem = search(&compressed->zlib, swap, last, &yielded);
    if (problem) {
        buffer_clear(piece);
        return problem;
    }
    if (swap_held(swap) <= yielded)
        buffer_move(&out, &compressed->held);
    buffer_move(swap_held(swap) ? &compressed->held : &out, piece);
    *piece = out;
    return compressed->held.length > HELD_LIMIT ? "its compressed body yields too little" : NULL;
}
