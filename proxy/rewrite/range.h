/*
 * A secret that lies across the edge of a range would come back in parts that match nothing. So
 * the origin is asked for a margin on each side, which is cut off again after the swap.
 */
#pragma once

#include "lib/base/arena.h"
#include "proxy/net/buffer.h"

#include <stdbool.h>
#include <stdint.h>

struct range {
    int64_t first; /* as the client asked; -1 for the last `last` bytes */
    int64_t last;  /* -1 for all that follows `first` */
    int64_t margin;
    uint64_t skip; /* of the answer's bytes that are still to come */
    uint64_t keep;
};

enum range_answer {
    RANGE_NARROWED,
    RANGE_UNSATISFIED, /* only the margin exists */
    RANGE_UNUSABLE,
};

/* Returns the Range to send, or NULL for any but a single range of bytes. */
const char *range_widen(struct range *range, struct arena *arena, const char *asked, size_t margin);

/* Replaces the origin's Content-Range by the client's, and sets `skip` and `keep`. */
enum range_answer range_narrow(struct range *range, struct arena *arena,
                               const char **content_range);

void range_cut(struct range *range, struct buffer *piece);
