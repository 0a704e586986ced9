/* The one bounded buffer that every message between our processes goes through. */
#pragma once

#include "lib/base/error.h"

#include <stddef.h>
#include <stdint.h>

enum {
    MESSAGE_LIMIT = 8192
};

/*
 * One packet on a SOCK_SEQPACKET socket: a type, fields, and at most one descriptor.
 * A put that overflows or a get that finds no such field marks the message as broken. So callers
 * check once: message_send refuses a broken message, and message_complete tells after reading.
 */
struct message {
    uint32_t type;
    int fd; /* -1 for none; the sender keeps its own, the receiver owns the copy */
    bool broken;
    size_t length;
    size_t offset;
    char bytes[MESSAGE_LIMIT];
};

void message_start(struct message *message, uint32_t type);
void message_put_number(struct message *message, uint32_t number);
void message_put_text(struct message *message, const char *text);
void message_put_bytes(struct message *message, const void *bytes, size_t length);

/* On a broken message these return 0 and "". The text points into the message. */
uint32_t message_get_number(struct message *message);
const char *message_get_text(struct message *message);
void message_get_bytes(struct message *message, void *bytes, size_t length);

/* Whether every field was there and none is left over. */
bool message_complete(const struct message *message);

/* `flags` are those of send and recv. Both return false with errno: EPIPE when the peer is gone. */
bool message_send(int socket, struct message *message, int flags);
bool message_receive(int socket, struct message *message, int flags);

/* Sends a message of one number, with `fd` unless that is -1. */
bool message_send_number(int socket, uint32_t type, uint32_t number, int fd);

/* These never wait. An error goes as a number, its kind, and a text. */
bool message_post(int socket, uint32_t type, const char *text);
bool message_post_error(int socket, uint32_t type, const struct error *err);
bool message_post_number(int socket, uint32_t type, uint32_t number);
