/*
 * Swaps inside the messages of gRPC or of an AWS event stream, or those that a WebSocket server
 * sends. No length changes, and nothing is held back past the end of a message.
 */
#pragma once

#include "proxy/rewrite/swap.h"

enum frames_kind {
    FRAMES_NONE,
    FRAMES_GRPC_REQUEST, /* compressed messages pass */
    FRAMES_GRPC_RESPONSE,
    FRAMES_AWS_EVENTS,
    FRAMES_WEBSOCKET,
};

/* A frame's header, and how much payload follows. A WebSocket control frame is all header. */
struct frame {
    uint8_t header[2 + 125];
    size_t header_length;
    uint64_t payload;
};

/* Ready for use when zeroed but for the kind. */
struct frames {
    enum frames_kind kind;

    /* Private to frames.c. */
    struct frame reading;
    bool in_payload;
    bool ends_message;
    struct buffer waiting; /* a struct frame for each one that is not passed on in full */
    struct buffer settled; /* their payloads, as far as those are swapped */
};

/* As swap_feed, for a swap that keeps lengths. Returns NULL, or why the stream can't be read. */
const char *frames_feed(struct frames *frames, struct swap *swap, struct buffer *piece, bool last);

void frames_clear(struct frames *frames);
