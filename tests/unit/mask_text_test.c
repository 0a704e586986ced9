#include "proxy/mask/text.h"
#include "tests/unit/unit.h"

#include <openssl/evp.h>
#include <string.h>

#define ENTRY(...) ((struct policy_mask){__VA_ARGS__})

/* {"alg":"none"} and {"a":"one","b":"two","n":1} */
#define JWT_HEAD "eyJhbGciOiJub25lIn0"
#define JWT JWT_HEAD ".eyJhIjoib25lIiwiYiI6InR3byIsIm4iOjF9.c2ln"

static struct maker maker_for(enum proxy_value kind)
{
    return (struct maker){.arena = unit_arena(), .seed = "seed", .kind = kind, .model.name = "N"};
}

/* The text with each placeholder turned into its value, between `open` and `close`. */
static const char *swap_back(const struct maker *maker, const char *text, const char *open,
                             const char *close)
{
    const char *whole = "";

    while (*text) {
        const struct secret *found = NULL;
        VEC_EACH (secret, &maker->made)
            if (!strncmp(text, secret->placeholder, strlen(secret->placeholder)))
                found = secret;
        whole =
            found ? TEXT("%s%s%s%s", whole, open, found->value, close) : TEXT("%s%c", whole, *text);
        text += found ? strlen(found->placeholder) : 1;
    }
    return whole;
}

/* What was masked stands in < >. A failure gives its cause. */
static const char *shown(enum proxy_value kind, struct policy_mask entry, const char *text)
{
    struct maker maker = maker_for(kind);
    struct mask_result result = mask_text(&maker, &entry, text, strlen(text));

    return result.outcome == MASK_DONE ? swap_back(&maker, result.text, "<", ">") : result.text;
}

static const char *extracted(const char *pattern, const char *text)
{
    return shown(VALUE_FILE, ENTRY(.extract = pattern), text);
}

static const char *placeholder_for(const char *seed, const char *name, const char *value)
{
    struct maker maker = maker_for(VALUE_VARIABLE);

    maker.seed = seed;
    maker.model.name = name;
    maker_enter(&maker, "");
    return maker_mask(&maker, value, "", NATURE_SECRET);
}

static const char *payload_of(const char *token)
{
    const char *start = strchr(token, '.') + 1;
    int length = (int)strcspn(start, ".");
    char *padded = TEXT("%.*s%.*s", length, start, -length & 3, "===");
    char *text = arena_alloc(unit_arena(), strlen(padded));

    for (char *at = padded; (at = strpbrk(at, "-_"));)
        *at = *at == '-' ? '+' : '/';
    EVP_DecodeBlock((unsigned char *)text, (unsigned char *)padded, (int)strlen(padded));
    return text;
}

TEST(a_placeholder_follows_from_seed_and_name_and_never_from_the_value)
{
    const char *one = placeholder_for("seed", "A", "first");

    CU_ASSERT_EQUAL(strlen(one), 47);
    CHECK_TEXT(placeholder_for("seed", "A", "second"), one);
    CU_ASSERT_STRING_NOT_EQUAL(placeholder_for("other", "A", "first"), one);
    CU_ASSERT_STRING_NOT_EQUAL(placeholder_for("seed", "B", "first"), one);
    CU_ASSERT_EQUAL(strlen(placeholder_for("seed", "A", TEXT("%0200d", 0))), 200);
}

TEST(a_whole_value_is_masked_without_its_byte_order_mark_and_last_line_end)
{
    CHECK_TEXT(shown(VALUE_FILE, ENTRY(), "\xef\xbb\xbfkey\r\n"), "\xef\xbb\xbf<key>\r\n");
    CHECK_TEXT(shown(VALUE_FILE, ENTRY(), "a\nb\n"), "<a\nb>\n");
    CHECK_TEXT(shown(VALUE_FILE, ENTRY(), ""), "");
    CHECK_TEXT(shown(VALUE_VARIABLE, ENTRY(), "\xff"), "<\xff>");
    CHECK_CONTAINS(shown(VALUE_FILE, ENTRY(), "\xff"), "not UTF-8");
}

TEST(extract_masks_group_one_of_every_match)
{
    CHECK_TEXT(extracted("k=(\\w*)(;)", "k=a; k=; k=b;"), "k=<a>; k=; k=<b>;");
    CHECK_TEXT(extracted("=(.+)", "a=2\r\nb=\xc3\xa9\r\n"), "a=<2>\r\nb=<\xc3\xa9>\r\n");
    CHECK_TEXT(extracted("\\u003d([^]+)", "a=1\n2"), "a=<1\n2>");
    CHECK_TEXT(extracted("(x*)", "axb"), "a<x>b");
}

/* What is masked and sent stands in < >, and what is only masked in [ ]. */
static const char *settled(struct maker maker, const char *pattern, const char *text)
{
    struct mask_result result = mask_text(&maker, &ENTRY(.extract = pattern), text, strlen(text));

    VEC_EACH (secret, &maker.made)
        secret->value =
            secret->indistinct ? TEXT("[%s]", secret->value) : TEXT("<%s>", secret->value);
    return result.outcome == MASK_DONE ? swap_back(&maker, result.text, "", "") : result.text;
}

/* The text without its brackets. */
static const char *bare(const char *text)
{
    char *copy = TEXT("%s", text);

    for (char *at = copy; (at = strpbrk(at, "<>[]"));)
        memmove(at, at + 1, strlen(at));
    return copy;
}

TEST(a_broad_pattern_sends_keys_shows_settings_and_only_masks_the_rest)
{
    static const char *const lines[] = {"DEBUG=true",
                                        "export PORT=3000",
                                        "FEATURE=off",
                                        "NODE_ENV='production'",
                                        "AWS_REGION=[us-east-1]",
                                        "logLevel = \"warning\"",
                                        "API_URL=[https://api.example.com/v1]",
                                        "EMPTY=\"\"",
                                        "PIN=[3000]",
                                        "DB_PASSWORD=[true]",
                                        "PASSWORD=[development]",
                                        "AMOUNT=[130000000]",
                                        "SINCE=[2024-01-01]",
                                        "PLAN=[enterprise-plus]",
                                        "OWNER=[someone@example.com]",
                                        "TOKEN_URL=[https://example.com/oauth/token]",
                                        "KEYSTORE=[test]",
                                        "AUTHOR=[ann-smith]",
                                        "PGPASSWORD=<our-own-1>",
                                        "apiKeyProd=<our-own-1>",
                                        "SECRETS_2=<our-own-1>",
                                        "DB_URL=[postgres://app:pw@db/app]",
                                        "URL=[https://push.test/our-own-topic]",
                                        "API_KEY=<real-key-1>",
                                        "TOKEN=\"<correct horse>\"",
                                        "OTHER=<f3a9c1d27b>",
                                        "NAME=<sk_4eC39HqLyjWDarjtT1zd>",
                                        "CARD=<4000056655665556>"};

    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        const char *file = TEXT("\xef\xbb\xbf%s\r\nKEY=<a1b2c3d4e5>\r\n", lines[i]);
        CHECK_TEXT(settled(maker_for(VALUE_FILE), "= ?(.+)", bare(file)), file);
    }
}

TEST(a_value_that_a_mask_singles_out_or_that_root_stores_is_never_shown)
{
    struct maker maker = maker_for(VALUE_VARIABLE);

    CHECK_TEXT(settled(maker, NULL, "true"), "[true]");
    CHECK_TEXT(settled(maker, NULL, "  1234  "), "[  1234  ]");
    CHECK_TEXT(settled(maker, NULL, "real-one"), "<real-one>");
    CHECK_TEXT(settled(maker, "PORT=(.+)", "PORT=3000"), "PORT=[3000]");
    CHECK_TEXT(settled(maker, "OURS=(.+)", "OURS=real-one"), "OURS=<real-one>");
    CHECK_TEXT(settled(maker, ":(\\w+)@", "URL=db://name:test@db"), "URL=db://name:[test]@db");
    CHECK_CONTAINS(settled(maker, "=(.+)", "PORT=3000"), "only plain settings");
    maker.model.roots = true;
    CHECK_TEXT(settled(maker, "=(.+)", "PORT=3000"), "PORT=[3000]");
    maker.model.name = "REGION";
    CHECK_TEXT(settled(maker, NULL, "us-east-1"), "[us-east-1]");
}

TEST(equal_captures_share_a_placeholder)
{
    struct maker maker = maker_for(VALUE_FILE);

    mask_text(&maker, &ENTRY(.extract = "(\\w)"), "a b a", 5);
    CU_ASSERT_EQUAL(maker.made.count, 2);
}

TEST(a_pattern_that_cannot_do_its_job_gives_a_cause_and_no_text)
{
    CHECK_CONTAINS(extracted("k=(.+)", "other"), "matches nothing");
    CHECK_CONTAINS(extracted("(a)|b", "b"), "without group 1");
    CHECK_CONTAINS(extracted("(?:a)", "a"), "no group");
    CHECK_CONTAINS(extracted("([", "a"), "invalid");
    CHECK_CONTAINS(extracted("(?=(..)).", "abc"), "overlap");
    CHECK_CONTAINS(extracted("(*LIMIT_MATCH=999)^(a+)+$", "aaaaaaaaaaaaaaaaaaaab"), "gave up");
    CHECK_CONTAINS(extracted("(.)", TEXT("%070000d", 0)), "65536 places");
    char *settings = TEXT("%0280000d", 0);
    for (size_t i = 0; settings[i]; i++)
        settings[i] = "a=1 "[i % 4];
    CHECK_CONTAINS(extracted("=(1)", settings), "65536 places");
}

TEST(duplicates_are_masked_on_request_and_the_longest_first)
{
    const char *text = "k=ab k=abcd # abcd ab";

    CHECK_TEXT(extracted("k=(\\w+)", text), "k=<ab> k=<abcd> # abcd ab");
    CHECK_TEXT(shown(VALUE_FILE, ENTRY(.extract = "k=(\\w+)", .duplicates = true), text),
               "k=<ab> k=<abcd> # <abcd> <ab>");
}

TEST(decode_takes_only_real_tokens)
{
    struct policy_mask entry = {.decode = "jwt"};

    CHECK_TEXT(shown(VALUE_FILE, entry, "eyJa.b.c \"" JWT "\""), "eyJa.b.c \"<" JWT ">\"");
    CHECK_TEXT(shown(VALUE_VARIABLE, entry, JWT), "<" JWT ">");
    CHECK_CONTAINS(shown(VALUE_VARIABLE, entry, "Bearer " JWT), "not a JWT");
    CHECK_CONTAINS(shown(VALUE_FILE, entry, "eyJhIjoxfQ.eyJhIjoxfQ.x"), "no JWT");
}

static const char *with_claim(const char *claim)
{
    struct maker maker = maker_for(VALUE_VARIABLE);
    struct policy_mask entry = {.decode = "jwt"};

    VEC_PUSH(unit_arena(), &entry.claims, claim);
    const char *token = mask_text(&maker, &entry, JWT, strlen(JWT)).text;
    CHECK_TEXT(swap_back(&maker, token, "", ""), JWT);
    CU_ASSERT_PTR_NULL(strstr(token, ".c2ln"));
    return swap_back(&maker, payload_of(token), "<", ">");
}

TEST(mask_claims_keeps_the_other_claims_unless_one_is_no_string)
{
    CHECK_TEXT(with_claim("b"), "{\"a\":\"one\",\"b\":\"<two>\",\"n\":1}");
    CHECK_CONTAINS(with_claim("n"), "{\"sub\":\"fake_value_");
    CHECK_CONTAINS(with_claim("n"), "\"exp\":9999999999}");
}

TEST(any_masked_text_swaps_back_to_the_real_one)
{
    static const char *const patterns[] = {"=(a+b*)", "(b*)", "(?<==)([^\\n]*)", "a(.)|(?:)()x"};
    unsigned seed = 1;
    size_t masked = 0;

    for (size_t round = 0; round < 400; round++) {
        struct maker maker = maker_for(VALUE_FILE);
        struct policy_mask entry = {.extract = patterns[round % COUNT_OF(patterns)],
                                    .duplicates = round % 3 == 0};
        char text[17] = "";
        for (size_t i = 0; i < sizeof(text) - 1; i++)
            text[i] = "aab=\n"[rand_r(&seed) % 5];
        struct mask_result result = mask_text(&maker, &entry, text, strlen(text));
        if (result.outcome != MASK_DONE)
            continue;
        masked++;
        CHECK_TEXT(swap_back(&maker, result.text, "", ""), text);
    }
    CU_ASSERT(masked > 300);
}
