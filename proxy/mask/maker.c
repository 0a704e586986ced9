#include "proxy/mask/maker.h"

#include "proxy/memory.h"

#include <openssl/evp.h>
#include <string.h>

void maker_enter(struct maker *maker, const char *key)
{
    size_t namesakes = 0;

    VEC_EACH (used, &maker->keys)
        namesakes += !strcmp(*used, key);
    maker->key = key;
    maker->slot = arena_printf(maker->arena, "%u %u %zu %s %s", maker->kind, maker->model.variant,
                               namesakes, key, maker->model.name);
}

static unsigned char *draw_bytes(struct maker *maker, const char *purpose, size_t length)
{
    unsigned char *bytes = arena_alloc(maker->arena, length + 1);
    EVP_MD_CTX *hash = memory_require(EVP_MD_CTX_new());

    if (!EVP_DigestInit_ex(hash, EVP_shake256(), NULL) ||
        !EVP_DigestUpdate(hash, maker->seed, strlen(maker->seed) + 1) ||
        !EVP_DigestUpdate(hash, purpose, strlen(purpose) + 1) ||
        !EVP_DigestUpdate(hash, maker->slot, strlen(maker->slot)) ||
        !EVP_DigestFinalXOF(hash, bytes, length))
        memory_exhausted();
    EVP_MD_CTX_free(hash);
    return bytes;
}

static char pick(const char *choices, unsigned char byte)
{
    return choices[byte % strlen(choices)];
}

char *maker_draw(struct maker *maker, const char *purpose, size_t length)
{
    char *text = (char *)draw_bytes(maker, purpose, length);

    for (size_t i = 0; i < length; i++)
        text[i] = pick("abcdefghijklmnopqrstuvwxyz234567", (unsigned char)text[i]);
    return text;
}

const char *maker_draw_placeholder(struct maker *maker, size_t length)
{
    static const char shape[] = "fake_value_XXXXXXXX-XXXX-4XXX-YXXX-XXXXXXXXXXXX";
    char *text = maker_draw(maker, "padding", length > strlen(shape) ? length : strlen(shape));
    const unsigned char *bytes = draw_bytes(maker, "uuid", strlen(shape));

    for (size_t i = 0; shape[i]; i++) {
        text[i] = shape[i];
        if (shape[i] == 'X' || shape[i] == 'Y')
            text[i] = pick(shape[i] == 'X' ? "0123456789abcdef" : "89ab", bytes[i]);
    }
    return text;
}

const char *maker_find(const struct maker *maker, const char *value)
{
    VEC_EACH (secret, &maker->made)
        if (!strcmp(secret->value, value))
            return secret->placeholder;
    return NULL;
}

const char *maker_add(struct maker *maker, const char *value, const char *placeholder)
{
    struct secret secret = maker->model;

    secret.value = value;
    secret.placeholder = placeholder;
    secret.slot = maker->slot;
    VEC_PUSH(maker->arena, &maker->keys, maker->key);
    VEC_PUSH(maker->arena, &maker->made, secret);
    return placeholder;
}

/* A placeholder with a dot is a JWT's. */
static const char *find_in_slot(const secret_list *secrets, const char *slot)
{
    if (secrets)
        VEC_EACH (secret, secrets)
            if (!strcmp(secret->slot, slot) && !strchr(secret->placeholder, '.'))
                return secret->placeholder;
    return NULL;
}

/* A new one would be padded to the new value's length. */
static const char *keep_or_draw(struct maker *maker, size_t length)
{
    const char *kept =
        find_in_slot(maker->current, maker->slot) ?: find_in_slot(maker->earlier, maker->slot);

    if (kept)
        return arena_strdup(maker->arena, kept);
    const char *known =
        maker->padded ? strstr(maker->padded, maker_draw_placeholder(maker, 0)) : NULL;
    return maker_draw_placeholder(maker, known ? strcspn(known, " ") : length);
}

const char *maker_mask(struct maker *maker, const char *value, const char *label,
                       enum nature nature)
{
    VEC_EACH (secret, &maker->made) {
        if (strcmp(secret->value, value) != 0)
            continue;
        secret->indistinct &= nature != NATURE_SECRET;
        return secret->placeholder;
    }
    const char *placeholder = maker_add(maker, value, keep_or_draw(maker, strlen(value)));
    if (nature != NATURE_SECRET) {
        maker->made.items[maker->made.count - 1].indistinct = true;
        VEC_PUSH(maker->arena, &maker->indistinct, label);
    }
    return placeholder;
}
