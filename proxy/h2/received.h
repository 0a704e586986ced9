/* The body that a peer has sent on one stream, and the window that lets it send more. */
#pragma once

#include "proxy/h2/state.h"

void h2_received_add(struct h2_stream *stream, const uint8_t *bytes, size_t length);

/* Moves the oldest piece to `bytes`. False if there is none. */
bool h2_received_take(struct h2_stream *stream, struct buffer *bytes);
void h2_received_drop(struct h2_stream *stream);
