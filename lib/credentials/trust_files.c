#include "lib/credentials/trust_files.h"

#include "lib/base/io.h"
#include "lib/base/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define CERTIFICATE_START "-----BEGIN CERTIFICATE-----"
#define CERTIFICATE_END "-----END CERTIFICATE-----"
#define JAVA_MAGIC 0xfeedfeed

enum {
    BUNDLE_LIMIT = 8 << 20,
    JAVA_VERSION = 2,
    JAVA_TRUSTED_CERTIFICATE = 2,
    JAVA_HEADER_SIZE = 12,
    JAVA_DATE_SIZE = 8,
    JAVA_DIGEST_SIZE = 20,
};

/* Returns the next certificate, or NULL. Moves `*text` to its end. */
static const char *next_certificate(const char **text)
{
    for (const char *start, *end; (start = strstr(*text, CERTIFICATE_START)) &&
                                  (end = strstr(start + strlen(CERTIFICATE_START), "-----"));) {
        bool is_whole = text_starts_with(end, CERTIFICATE_END);
        *text = is_whole ? end + strlen(CERTIFICATE_END) : end;
        if (is_whole)
            return start;
    }
    return NULL;
}

void trust_find_certificates(string_list *certificates, struct arena *arena, const char *text)
{
    for (const char *start; (start = next_certificate(&text));)
        VEC_PUSH(arena, certificates, arena_strndup(arena, start, (size_t)(text - start)));
}

const char *trust_recipe(struct arena *arena, const char *pem, const char *bundle,
                         const struct stat *info)
{
    if (!bundle)
        return arena_printf(arena, "\n%s", pem);
    return arena_printf(arena, "%s\n%ju %jd %jd.%ld\n%s", bundle + strspn(bundle, "/"),
                        (uintmax_t)info->st_ino, (intmax_t)info->st_size,
                        (intmax_t)info->st_ctim.tv_sec, info->st_ctim.tv_nsec, pem);
}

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

/* It is shorter than its PEM. Returns `at` itself for a certificate that is not base64. */
static char *put_java_entry(char *at, const char *pem, size_t index)
{
    char name[32];

    snprintf(name, sizeof(name), "root%zu", index);
    char *date = put_text(put_number(at, JAVA_TRUSTED_CERTIFICATE), name);
    char *size = put_text((char *)memset(date, 0, JAVA_DATE_SIZE) + JAVA_DATE_SIZE, "X.509");
    size_t length =
        decode((unsigned char *)size + sizeof(uint32_t), pem + strlen(CERTIFICATE_START));
    return length ? put_number(size, length) + length : at;
}

/* `out` has room for twice the texts, and for Java's header and digest. Returns the file's end. */
static char *render(char *out, enum trust_form form, const char *own, const char *system)
{
    const char *texts[] = {own, system};
    char *at = out + (form == TRUST_JAVA ? JAVA_HEADER_SIZE : 0);
    size_t count = 0;

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        for (const char *pem; (pem = next_certificate(&texts[i]));) {
            char *end = form == TRUST_JAVA
                            ? put_java_entry(at, pem, count)
                            : stpcpy(mempcpy(at, pem, (size_t)(texts[i] - pem)), "\n");
            count += end != at;
            at = end;
        }
    if (form != TRUST_JAVA)
        return at;
    put_number(put_number(put_number(out, JAVA_MAGIC), JAVA_VERSION), count);
    return (char *)memset(at, 0, JAVA_DIGEST_SIZE) + JAVA_DIGEST_SIZE;
}

bool trust_file_write(int fd, enum trust_form form, const char *recipe, int root)
{
    struct arena arena = {0};
    const char *bundle = arena_strndup(&arena, recipe, strcspn(recipe, "\n"));
    const char *system = *bundle ? io_read_file(&arena, root, bundle, BUNDLE_LIMIT, NULL) : "";

    /* The host is replacing it, and the next plan will have its successor. */
    if (!system && errno == ENOENT)
        system = "";
    /* Not from the arena, which would touch every page. */
    char *out =
        system ? malloc(2 * (strlen(recipe) + strlen(system)) + JAVA_HEADER_SIZE + JAVA_DIGEST_SIZE)
               : NULL;
    bool written = out && io_write_all(fd, out, (size_t)(render(out, form, recipe, system) - out));
    free(out);
    arena_free(&arena);
    return written;
}
