#include "lib/credentials/java_store.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdint.h>
#include <string.h>

#define MAGIC 0xfeedfeed

enum {
    VERSION = 2,
    TRUSTED_CERTIFICATE = 2,
    HEADER_SIZE = 12,
    DATE_SIZE = 8,
    DIGEST_SIZE = 20,
    ENTRY_OVERHEAD = 64,
};

static char *put_number(char *at, size_t number)
{
    return mempcpy(at, &(uint32_t){htonl((uint32_t)number)}, sizeof(uint32_t));
}

static char *put_text(char *at, const char *text)
{
    at = mempcpy(at, &(uint16_t){htons((uint16_t)strlen(text))}, sizeof(uint16_t));
    return mempcpy(at, text, strlen(text));
}

/*
 * Reads base64 up to its padding or the next "-". Returns the number of bytes, or 0 if something
 * else stands in it. b64_pton would take 2 ms over the system's roots, at each new session.
 */
static size_t decode(unsigned char *bytes, const char *text)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    unsigned char places[UINT8_MAX + 1] = {0}; /* in the alphabet, counted from 1 */
    unsigned bits = 0;
    unsigned pending = 0;
    size_t length = 0;

    for (unsigned char i = 0; alphabet[i]; i++)
        places[(unsigned char)alphabet[i]] = i + 1;
    for (; places[(unsigned char)*text] || isspace((unsigned char)*text); text++) {
        if (!places[(unsigned char)*text])
            continue;
        bits = bits << 6 | (places[(unsigned char)*text] - 1U);
        pending += 6;
        if (pending >= 8) {
            pending -= 8;
            bytes[length++] = (unsigned char)(bits >> pending);
        }
    }
    return pending < 6 && text[strspn(text, "= \t\r\n")] == '-' ? length : 0;
}

/* Returns `at` itself for a certificate that is not base64. */
static char *put_entry(char *at, struct arena *arena, const char *pem, size_t index)
{
    const char *body = pem + strspn(pem, "-");

    body += strcspn(body, "-");
    body += strspn(body, "-");
    unsigned char *bytes = arena_alloc(arena, strlen(body));
    size_t length = decode(bytes, body);
    if (!length)
        return at;
    at = put_text(put_number(at, TRUSTED_CERTIFICATE), arena_printf(arena, "root%zu", index));
    at = put_number(put_text(at + DATE_SIZE, "X.509"), length);
    return mempcpy(at, bytes, length);
}

void java_store_add(struct java_store *store, struct arena *arena, const string_list *certificates)
{
    size_t used = store->size ? store->size - DIGEST_SIZE : HEADER_SIZE;
    size_t needed = used + DIGEST_SIZE;

    VEC_EACH (pem, certificates)
        needed += strlen(*pem) + ENTRY_OVERHEAD;
    if (needed > store->room) {
        char *bytes = arena_alloc(arena, store->room = needed);
        store->bytes = store->bytes ? memcpy(bytes, store->bytes, used) : bytes;
    }
    char *end = store->bytes + used;
    VEC_EACH (pem, certificates) {
        char *next = put_entry(end, arena, *pem, store->count);
        store->count += next != end;
        end = next;
    }
    put_number(put_number(put_number(store->bytes, MAGIC), VERSION), store->count);
    store->size = (size_t)(end - store->bytes) + DIGEST_SIZE;
}
