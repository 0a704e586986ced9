#include "proxy/rewrite/frames.h"

#include <string.h>

enum {
    GRPC_HEADER = 5,
    GRPC_COMPRESSED = 0x01,

    EVENT_HEADER = 4, /* the length of the whole message */
    SHORTEST_EVENT = 16,

    WEBSOCKET_FINAL = 0x80, /* in the first byte */
    WEBSOCKET_EXTENDED = 0x70,
    WEBSOCKET_CONTROL = 0x08,
    WEBSOCKET_MASKED = 0x80, /* in the second */
    WEBSOCKET_16_BITS = 126,

    WAITING_LIMIT = 1024 * 1024,
};

static uint64_t big_endian(const uint8_t *bytes, size_t length)
{
    uint64_t number = 0;

    for (size_t i = 0; i < length; i++)
        number = number << 8 | bytes[i];
    return number;
}

/* How long the header is, as far as its bytes so far tell. */
static size_t header_length(const struct frames *frames)
{
    const struct frame *frame = &frames->reading;
    uint8_t length = frame->header[1];

    if (frames->kind != FRAMES_WEBSOCKET)
        return frames->kind == FRAMES_AWS_EVENTS ? EVENT_HEADER : GRPC_HEADER;
    if (frame->header_length < 2 || (length & WEBSOCKET_MASKED))
        return 2;
    if (frame->header[0] & WEBSOCKET_CONTROL)
        return length < WEBSOCKET_16_BITS ? 2U + length : 2;
    return length < WEBSOCKET_16_BITS ? 2 : length == WEBSOCKET_16_BITS ? 4 : 10;
}

/* A control frame may come between the fragments of a message, and is no part of it. */
static void swap_control(struct frame *frame, struct swap *swap)
{
    struct arena arena = {0};
    char *text = arena_strndup(&arena, (const char *)frame->header, frame->header_length);

    for (size_t at = 2; at < frame->header_length; at += strlen(text + at) + 1)
        memcpy(frame->header + at, swap_text(swap, &arena, text + at), strlen(text + at));
    arena_free(&arena);
}

static const char *read_header(struct frames *frames, struct swap *swap)
{
    struct frame *frame = &frames->reading;
    const uint8_t *header = frame->header;

    if (frames->kind == FRAMES_AWS_EVENTS) {
        if (big_endian(header, EVENT_HEADER) < SHORTEST_EVENT)
            return "an AWS event is shorter than its own framing";
        frame->payload = big_endian(header, EVENT_HEADER) - EVENT_HEADER;
        frames->ends_message = true;
    } else if (frames->kind != FRAMES_WEBSOCKET) {
        if (frames->kind == FRAMES_GRPC_RESPONSE && (header[0] & GRPC_COMPRESSED))
            return "a gRPC message is compressed";
        frame->payload = big_endian(header + 1, GRPC_HEADER - 1);
        frames->ends_message = true;
    } else if ((header[0] & WEBSOCKET_EXTENDED) || (header[1] & WEBSOCKET_MASKED)) {
        return "a WebSocket frame is compressed or masked";
    } else if (header[0] & WEBSOCKET_CONTROL) {
        if (header[1] >= WEBSOCKET_16_BITS)
            return "a WebSocket control frame is too long";
        swap_control(frame, swap);
        frames->ends_message = false;
    } else {
        frame->payload = frame->header_length == 2
                             ? header[1]
                             : big_endian(header + 2, frame->header_length - 2);
        frames->ends_message = header[0] & WEBSOCKET_FINAL;
    }
    buffer_add(&frames->waiting, frame, sizeof(*frame));
    frames->in_payload = true;
    return frames->waiting.length > WAITING_LIMIT ? "a message has too many fragments" : NULL;
}

static void move_some(struct buffer *to, struct buffer *from, uint64_t *wanted)
{
    size_t length = *wanted < from->length ? (size_t)*wanted : from->length;

    buffer_add(to, from->bytes, length);
    buffer_drop(from, length);
    *wanted -= length;
}

static void read_payload(struct frames *frames, struct swap *swap, struct buffer *input)
{
    struct buffer part = {0};

    move_some(&part, input, &frames->reading.payload);
    frames->in_payload = frames->reading.payload > 0;
    swap_feed(swap, &part, !frames->in_payload && frames->ends_message);
    buffer_move(&frames->settled, &part);
    if (!frames->in_payload)
        frames->reading.header_length = 0;
}

static void pass_on(struct frames *frames, struct buffer *out)
{
    struct frame frame;

    while (frames->waiting.length) {
        memcpy(&frame, frames->waiting.bytes, sizeof(frame));
        buffer_add(out, frame.header, frame.header_length);
        frame.header_length = 0;
        move_some(out, &frames->settled, &frame.payload);
        if (frame.payload) {
            memcpy(frames->waiting.bytes, &frame, sizeof(frame));
            return;
        }
        buffer_drop(&frames->waiting, sizeof(frame));
    }
}

const char *frames_feed(struct frames *frames, struct swap *swap, struct buffer *piece, bool last)
{
    struct frame *frame = &frames->reading;
    struct buffer out = {0};
    const char *problem = NULL;

    while (piece->length && !problem) {
        if (!frames->in_payload) {
            frame->header[frame->header_length++] = (uint8_t)piece->bytes[0];
            buffer_drop(piece, 1);
            if (frame->header_length == header_length(frames))
                problem = read_header(frames, swap);
        }
        if (frames->in_payload && !problem) {
            read_payload(frames, swap, piece);
            pass_on(frames, &out);
        }
    }
    buffer_clear(piece);
    *piece = out;
    if (!problem && last && frame->header_length && frames->kind != FRAMES_WEBSOCKET)
        return "it ends within a message";
    return problem;
}

void frames_clear(struct frames *frames)
{
    buffer_clear(&frames->waiting);
    buffer_clear(&frames->settled);
}
