/* SHA-256 over a run of values, for names that nobody can make collide or read back. */
#pragma once

#include "lib/base/arena.h"

#include <sha2.h>

struct digest {
    SHA2_CTX state;
};

void digest_start(struct digest *digest);

/* Each value is set off from the next. A text may be NULL. */
void digest_bytes(struct digest *digest, const void *bytes, size_t length);
void digest_text(struct digest *digest, const char *text);
#define digest_value(digest, value) digest_bytes((digest), &(value), sizeof(value))

/* The first `digits` hexadecimal digits, at most 64. More values may follow. */
const char *digest_name(const struct digest *digest, struct arena *arena, size_t digits);
