#include "lib/base/digest.h"

#include <string.h>

void digest_start(struct digest *digest)
{
    SHA256Init(&digest->state);
}

void digest_bytes(struct digest *digest, const void *bytes, size_t length)
{
    SHA256Update(&digest->state, (const uint8_t *)&length, sizeof(length));
    if (length)
        SHA256Update(&digest->state, bytes, length);
}

void digest_text(struct digest *digest, const char *text)
{
    digest_bytes(digest, text, text ? strlen(text) + 1 : 0);
}

const char *digest_name(const struct digest *digest, struct arena *arena, size_t digits)
{
    char name[SHA256_DIGEST_STRING_LENGTH];
    SHA2_CTX state = digest->state;

    return arena_strndup(arena, SHA256End(&state, name), digits);
}
