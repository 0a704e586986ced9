/* Looks into a gzip or deflate body, which passes unchanged as far as it holds no match. */
#pragma once

#include "proxy/rewrite/swap.h"

struct compressed;

/* NULL for a Content-Encoding that it can't read. */
struct compressed *compressed_new(const char *coding);
/* Takes NULL. */
void compressed_free(struct compressed *compressed);

/* As swap_feed. Returns NULL, or why the body must end here. */
const char *compressed_feed(struct compressed *compressed, struct swap *swap, struct buffer *piece,
                            bool last);
