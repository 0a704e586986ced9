#include "proxy/rewrite/forms.h"

#include "lib/host/percent.h"

#include <ctype.h>
#include <limits.h>
#include <openssl/evp.h>
#include <string.h>

enum {
    LONGEST_ENCODED = 64 * 1024
};

const char *forms_trim(struct arena *arena, const char *value)
{
    const char *start = value + strspn(value, " \t\r\n");
    size_t length = strlen(start);

    while (length && strchr(" \t\r\n", start[length - 1]))
        length--;
    return start[length] ? arena_strndup(arena, start, length) : start;
}

char *forms_to_base64(struct arena *arena, const char *bytes, size_t length)
{
    char *encoded = arena_alloc(arena, (length + 2) / 3 * 4 + 1);

    EVP_EncodeBlock((unsigned char *)encoded, (const unsigned char *)bytes, (int)length);
    return encoded;
}

const char *forms_from_base64(struct arena *arena, const char *encoded)
{
    size_t length = strlen(encoded);
    char *text = arena_alloc(arena, length + 1);

    if (EVP_DecodeBlock((unsigned char *)text, (const unsigned char *)encoded, (int)length) < 0)
        return NULL;
    return strcmp(forms_to_base64(arena, text, strlen(text)), encoded) == 0 ? text : NULL;
}

/* The characters that depend on `text` alone, when `offset` bytes of a group come before it. */
static char *base64_core(struct arena *arena, const char *text, size_t offset, const char *last_two)
{
    size_t length = offset + strlen(text);
    char *encoded =
        forms_to_base64(arena, arena_printf(arena, "%*s%s", (int)offset, "", text), length);

    encoded[length * 8 / 6] = '\0';
    for (char *at = encoded; *at; at++)
        if (*at == '+' || *at == '/')
            *at = last_two[*at == '/'];
    return encoded + (offset * 8 + 5) / 6;
}

#define JSON_CONTROLS "\\\\\\ \n\\n \r\\r \t\\t "
#define JSON_BASICS JSON_CONTROLS "\"\\\" "
#define HTML_BASICS "&&amp; <&lt; >&gt; "

/* How common encoders spell a text. Each word is a character, and then what stands for it. */
static const char *const spellings[] = {
    JSON_BASICS,
    /* JSON, by PHP; Go and Rails; Gson; .NET */
    JSON_BASICS "/\\/ ",
    JSON_BASICS "&\\u0026 <\\u003c >\\u003e ",
    JSON_BASICS "&\\u0026 <\\u003c >\\u003e '\\u0027 =\\u003d ",
    JSON_CONTROLS "&\\u0026 <\\u003C >\\u003E '\\u0027 +\\u002B \"\\u0022 `\\u0060 ",
    /* XML, and HTML by Python; Rails; Go's templates; Handlebars */
    HTML_BASICS,
    HTML_BASICS "\"&quot; '&#x27; ",
    HTML_BASICS "\"&quot; '&#39; ",
    HTML_BASICS "\"&#34; '&#39; +&#43; ",
    HTML_BASICS "\"&quot; '&#x27; =&#x3D; `&#x60; ",
};

static const char *respell(struct arena *arena, const char *text, const char *spelling)
{
    const char *words[UCHAR_MAX + 1] = {0};
    struct buffer result = {0};

    for (; *spelling; spelling = strchr(spelling, ' ') + 1)
        words[(unsigned char)*spelling] = spelling + 1;
    for (; *text; text++) {
        const char *word = words[(unsigned char)*text];
        buffer_add(&result, word ?: text, word ? strcspn(word, " ") : 1);
    }
    text = result.length ? arena_strndup(arena, result.bytes, result.length) : "";
    buffer_clear(&result);
    return text;
}

static char *url_escape(struct arena *arena, const char *text, const char *kept, bool lower_case)
{
    char *encoded = percent_encode(arena, text, strlen(text), kept);

    for (char *at = encoded; lower_case && (at = strchr(at, '%')); at += 3)
        for (int i = 1; i <= 2; i++)
            at[i] = (char)tolower(at[i]);
    return encoded;
}

static void add(swap_pairs *pairs, struct arena *arena, const char *from, const char *to,
                const struct secret *secret)
{
    VEC_EACH (pair, pairs)
        if (pair->secret == secret && !strcmp(pair->from, from))
            return;
    VEC_PUSH(arena, pairs, swap_pair_of(from, to, secret));
}

static void add_base64(swap_pairs *pairs, struct arena *arena, const struct secret *secret,
                       const char *value, const char *last_two)
{
    for (size_t offset = 0; offset < 3; offset++) {
        const char *core = base64_core(arena, value, offset, last_two);
        if (*core && strlen(core) >= strlen(value))
            add(pairs, arena, core, base64_core(arena, secret->placeholder, offset, last_two),
                secret);
    }
}

static bool is_listed_encoded(const char *value)
{
    return strlen(value) <= LONGEST_ENCODED;
}

void forms_list_for_login(swap_pairs *pairs, struct arena *arena, const struct secret *secret)
{
    const char *value = forms_trim(arena, secret->value);

    if (*value && !is_listed_encoded(value))
        add_base64(pairs, arena, secret, value, "+/");
}

size_t forms_longest_in_login(size_t longest)
{
    return longest > LONGEST_ENCODED ? longest * 4 / 3 + 1 : longest;
}

void forms_list(swap_pairs *pairs, struct arena *arena, const struct secret *secret)
{
    static const char *const alphabets[] = {"+/", "-_"};
    const char *value = forms_trim(arena, secret->value);
    const char *placeholder = secret->placeholder;

    if (*value)
        add(pairs, arena, value, placeholder, secret);
    if (!is_listed_encoded(value))
        return;
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        add(pairs, arena, respell(arena, value, spellings[i]), placeholder, secret);
    for (int variant = 0; variant < 2; variant++) {
        add(pairs, arena, url_escape(arena, value, "", variant), placeholder, secret);
        add(pairs, arena, url_escape(arena, value, "/", variant), placeholder, secret);
        add_base64(pairs, arena, secret, value, alphabets[variant]);
    }
}
