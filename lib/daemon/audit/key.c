#include "lib/daemon/audit/key.h"

#include <endian.h>
#include <resolv.h>
#include <sha2.h>
#include <string.h>

/* How many strings the public key takes in a certificate, by the start of its type. */
static const struct {
    const char *type;
    int strings;
} key_types[] = {{"ssh-ed25519", 1}, {"ssh-rsa", 2},  {"ecdsa-", 2},
                 {"sk-ssh-", 2},     {"sk-ecdsa", 3}, {"ssh-dss", 4}};

/* A certificate has its type, a nonce, the key, a serial of 8 bytes, a kind of 4, and the id. */
static const char *certificate_id(struct arena *arena, const uint8_t *blob, size_t size,
                                  int strings)
{
    size_t at = 0;

    for (int i = 0; at + sizeof(uint32_t) <= size; i++) {
        uint32_t length;
        memcpy(&length, blob + at, sizeof(length));
        at += sizeof(length);
        if (be32toh(length) > size - at)
            break;
        if (i == 2 + strings)
            return arena_strndup(arena, (const char *)blob + at, be32toh(length));
        at += be32toh(length) + (i == 1 + strings ? 8 + 4 : 0);
    }
    return "";
}

static const char *name_key(struct arena *arena, const char *type, const char *encoded)
{
    uint8_t *blob = arena_alloc(arena, strlen(encoded));
    int size = b64_pton(encoded, blob, strlen(encoded));
    uint8_t digest[SHA256_DIGEST_LENGTH];
    char text[2 * SHA256_DIGEST_LENGTH];
    SHA2_CTX state;

    if (size <= 0)
        return "";
    for (size_t i = 0; strstr(type, "-cert-") && i < COUNT_OF(key_types); i++)
        if (!strncmp(type, key_types[i].type, strlen(key_types[i].type)))
            return certificate_id(arena, blob, (size_t)size, key_types[i].strings);
    SHA256Init(&state);
    SHA256Update(&state, blob, (size_t)size);
    SHA256Final(digest, &state);
    b64_ntop(digest, sizeof(digest), text, sizeof(text));
    return arena_printf(arena, "SHA256:%.*s", (int)strcspn(text, "="), text);
}

struct login_proof audit_read_methods(struct arena *arena, const char *methods)
{
    const char *key = strstr(methods, "publickey ");
    char *rest = arena_strdup(arena, key ?: methods);
    const char *method = strsep(&rest, " \n");
    const char *type = key ? strsep(&rest, " ") : NULL;

    return (struct login_proof){method,
                                type ? name_key(arena, type, strsep(&rest, " \n") ?: "") : ""};
}
