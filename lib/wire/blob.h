/* Bytes that are too many for a message travel in a sealed memory file, as its descriptor. */
#pragma once

#include "lib/base/arena.h"

#include <stdbool.h>

/* Returns the descriptor, or -1 with errno. */
int blob_make(const void *bytes, size_t length);

/*
 * Returns the bytes with a NUL added; `length` may be NULL. The sender is not trusted: this fails
 * with EBADMSG for anything but a sealed memory file, which cannot block or change, and with EFBIG
 * past `limit`.
 */
char *blob_read(struct arena *arena, int fd, size_t limit, size_t *length);

/* The same for a list of texts. */
int blob_make_list(const string_list *texts);
bool blob_read_list(string_list *texts, struct arena *arena, int fd, size_t limit);
