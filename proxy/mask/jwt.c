#include "proxy/mask/jwt.h"

#include "proxy/memory.h"
#include "proxy/rewrite/forms.h"

#include <json-c/json.h>
#include <openssl/evp.h>
#include <string.h>

#define BASE64URL "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
#define AUTO_PUT __attribute__((cleanup(put)))

enum {
    SIGNATURE_LENGTH = 44 /* whole groups of four, so that strict decoders take any text */
};

static void put(json_object **object)
{
    json_object_put(*object);
}

static void translate(char *text, const char *from, const char *to)
{
    for (; (text = strpbrk(text, from)); text++)
        *text = to[strchr(from, *text) - from];
}

static const char *encode(struct arena *arena, const char *text)
{
    char *encoded = forms_to_base64(arena, text, strlen(text));

    translate(encoded, "+/", "-_");
    encoded[strcspn(encoded, "=")] = '\0';
    return encoded;
}

/* The JSON object in the segment that starts here, or NULL. */
static json_object *decode(struct arena *arena, const char *segment)
{
    int length = (int)strcspn(segment, ".");
    char *padded = arena_printf(arena, "%.*s%.*s", length, segment, -length & 3, "===");
    char *text = arena_alloc(arena, strlen(padded) + 1);

    translate(padded, "-_", "+/");
    if (EVP_DecodeBlock((unsigned char *)text, (unsigned char *)padded, (int)strlen(padded)) < 0)
        return NULL;
    json_object *object = json_tokener_parse(text);
    if (json_object_is_type(object, json_type_object))
        return object;
    json_object_put(object);
    return NULL;
}

static bool has_three_segments(const char *token)
{
    for (int dots = 0; dots < 2; dots++) {
        token += strspn(token, BASE64URL);
        if (*token++ != '.')
            return false;
    }
    return !token[strspn(token, BASE64URL)];
}

/* A claim that is no plain string can have no placeholder, and must not show either. */
static bool can_mask_claims(json_object *payload, const string_list *claims)
{
    json_object *claim;

    VEC_EACH (name, claims)
        if (json_object_object_get_ex(payload, *name, &claim) &&
            (!json_object_is_type(claim, json_type_string) ||
             strlen(json_object_get_string(claim)) != (size_t)json_object_get_string_len(claim)))
            return false;
    return claims->count != 0;
}

/* Sets `indistinct` if a claim is one that responses can't be searched for. */
static const char *mask_claims(struct maker *maker, json_object *payload, const string_list *claims,
                               bool *indistinct)
{
    const char *token_slot = maker->slot;

    VEC_EACH (name, claims) {
        json_object *claim = json_object_object_get(payload, *name);
        if (json_object_get_string_len(claim) <= 0)
            continue;
        const char *value = arena_strdup(maker->arena, json_object_get_string(claim));
        const char *label =
            arena_printf(maker->arena, "the token with the claim %s (see maskClaims)", *name);
        enum nature nature = nature_of(value, "", true);
        *indistinct |= nature != NATURE_SECRET;
        maker->slot = arena_printf(maker->arena, "%s %s", token_slot, *name);
        if (!json_object_set_string(claim, maker_mask(maker, value, label, nature)))
            memory_exhausted();
    }
    maker->slot = token_slot;
    const char *text = json_object_to_json_string_ext(payload, JSON_C_TO_STRING_NOSLASHESCAPE);
    if (!text)
        memory_exhausted();
    return text;
}

const char *jwt_mask(struct maker *maker, const char *token, const string_list *claims)
{
    struct arena *arena = maker->arena;
    const char *known = maker_find(maker, token);
    const char *head;
    const char *body;
    bool indistinct = false;

    if (known || !has_three_segments(token))
        return known;
    AUTO_PUT json_object *header = decode(arena, token);
    AUTO_PUT json_object *payload = decode(arena, strchr(token, '.') + 1);
    if (!payload || !json_object_object_get_ex(header, "alg", NULL))
        return NULL;
    if (can_mask_claims(payload, claims)) {
        head = arena_strndup(arena, token, strcspn(token, "."));
        body = mask_claims(maker, payload, claims, &indistinct);
    } else {
        head = encode(arena, "{\"alg\":\"HS256\",\"typ\":\"JWT\"}");
        body = arena_printf(arena, "{\"sub\":\"%s\",\"exp\":9999999999}",
                            maker_draw_placeholder(maker, 0));
    }
    const char *placeholder =
        maker_add(maker, token,
                  arena_printf(arena, "%s.%s.%s", head, encode(arena, body),
                               maker_draw(maker, "signature", SIGNATURE_LENGTH)));
    /* A host that gets the token can decode it, and repeat its claims. */
    maker->made.items[maker->made.count - 1].indistinct = indistinct;
    return placeholder;
}
