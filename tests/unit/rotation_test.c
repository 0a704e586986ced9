/* What becomes of placeholders and values from one generation to the next, and a command's output.
 */
#include "proxy/generation.h"
#include "proxy/mask/command_output.h"
#include "proxy/mask/entries.h"
#include "proxy/mask/history.h"
#include "proxy/mask/lingering.h"
#include "proxy/rewrite/rewriter.h"
#include "proxy/rewrite/rotation.h"
#include "proxy/tls/state.h"
#include "tests/unit/unit.h"

#include <string.h>

#define AUTO_END __attribute__((cleanup(end)))
#define PUSH(list, ...) VEC_PUSH(unit_arena(), list, __VA_ARGS__)
#define JWT_HEAD "eyJhbGciOiJub25lIn0"

struct bench {
    struct proxy proxy;
    given_values seen;
    struct masks masks;
};

static void end(struct bench *bench)
{
    generation_release(bench->proxy.generation);
    arena_free(&bench->proxy.arena);
}

static void add_mask(struct bench *bench, enum proxy_value kind, struct policy_mask mask)
{
    struct policy *policy = &bench->proxy.policy;

    mask.origin = (struct origin){.scope = SCOPE_MANAGED, .source = "here:1"};
    PUSH(&mask.inject_hosts, "a.test");
    PUSH(kind == VALUE_FILE ? &policy->masked_files : &policy->masked_variables, mask);
    bench->proxy.notices.socket = -1;
    bench->proxy.tls = arena_alloc(unit_arena(), sizeof(struct tls));
}

/* `texts` are names and values in turn, up to a NULL. Returns the first answer. */
static const char *give(struct bench *bench, enum proxy_value kind, const char *const *texts)
{
    struct proxy *proxy = &bench->proxy;
    struct generation *before = generation_begin(proxy);
    const secret_list earlier = proxy->secrets;
    struct error err;

    proxy->secrets = (secret_list){0};
    proxy->values = (given_values){0};
    for (; *texts; texts += 2)
        PUSH(&proxy->values,
             (struct given_value){kind, texts[0], (char *)texts[1], strlen(texts[1]), false});
    bench->masks = mask_entries(proxy, "seed", &earlier, &bench->seen);
    history_carry(&proxy->secrets, generation_arena(proxy), &earlier);
    CU_ASSERT(rewriter_start(proxy, &err));
    generation_release(before);
    return bench->masks.answers.count ? TEXT("%s", bench->masks.answers.items[0].text) : "";
}

#define GIVE(bench, kind, ...) give(bench, kind, (const char *[]){__VA_ARGS__, NULL})

static const char *value_behind(const struct bench *bench, const char *text)
{
    VEC_EACH (secret, &bench->proxy.secrets)
        if (!secret->withdrawn && !strcmp(text, secret->placeholder))
            return secret->value;
    return "(none)";
}

static bool is_searched_for(const struct bench *bench, const char *value)
{
    VEC_EACH (pair, &bench->proxy.rewriter->echoes)
        if (!strcmp(pair->from, value))
            return true;
    return false;
}

TEST(a_placeholder_in_a_file_stays_with_its_key_when_lines_come_and_go)
{
    AUTO_END struct bench bench = {0};

    add_mask(&bench, VALUE_FILE, (struct policy_mask){.target = "/f", .extract = "Token=(.+)"});
    const char *placeholder =
        strchr(GIVE(&bench, VALUE_FILE, "/f", "//b.test/:_authToken=first-value-1"), '=') + 1;
    GIVE(&bench, VALUE_FILE, "/f",
         "//a.test/:_authToken=other-value-2\r\n//b.test/:_authToken=second-value-3\r\n");
    CHECK_TEXT(value_behind(&bench, placeholder), "second-value-3");
    GIVE(&bench, VALUE_FILE, "/f", "//a.test/:_authToken=other-value-2");
    CHECK_TEXT(value_behind(&bench, placeholder), "(none)");
}

TEST(the_stand_in_for_a_jwt_with_other_claims_goes_on_working_beside_the_new_one)
{
    /* {"n":1}, {"n":2} and {"n":3} */
    static const char *const tokens[] = {JWT_HEAD ".eyJuIjoxfQ.c2ln", JWT_HEAD ".eyJuIjoyfQ.c2ln",
                                         JWT_HEAD ".eyJuIjozfQ.c2ln"};
    struct policy_mask mask = {.target = "KEY", .decode = "jwt"};
    AUTO_END struct bench bench = {0};

    PUSH(&mask.claims, "sub");
    add_mask(&bench, VALUE_VARIABLE, mask);
    const char *first = GIVE(&bench, VALUE_STORED, "KEY", tokens[0]);
    const char *second = GIVE(&bench, VALUE_STORED, "KEY", tokens[1]);
    CU_ASSERT_STRING_NOT_EQUAL(first, second);
    GIVE(&bench, VALUE_STORED, NULL);
    CHECK_TEXT(value_behind(&bench, first), "(none)");
    GIVE(&bench, VALUE_STORED, "KEY", tokens[2]);
    CHECK_TEXT(value_behind(&bench, first), tokens[2]);
    CHECK_TEXT(value_behind(&bench, second), tokens[2]);
}

TEST(the_last_64_values_are_searched_for_however_often_nothing_changes)
{
    AUTO_END struct bench bench = {0};

    add_mask(&bench, VALUE_VARIABLE, (struct policy_mask){.target = "KEY"});
    for (int i = 0; i < 200; i++)
        GIVE(&bench, VALUE_STORED, "KEY", TEXT("stored-value-%d", i < 100 ? i : 100));
    CU_ASSERT_EQUAL(bench.proxy.secrets.count, 65);
    CU_ASSERT(is_searched_for(&bench, "stored-value-36") &&
              !is_searched_for(&bench, "stored-value-35"));
}

TEST(an_account_cannot_push_roots_old_value_out_with_values_of_its_own)
{
    AUTO_END struct bench bench = {.proxy.policy.enrolled = true};

    add_mask(&bench, VALUE_FILE, (struct policy_mask){.target = "/f"});
    GIVE(&bench, VALUE_STORED, "/f", "stored-value-1");
    for (int i = 0; i < 100; i++)
        GIVE(&bench, VALUE_FILE, "/f", TEXT("accounts-value-%d", i));
    CU_ASSERT(is_searched_for(&bench, "stored-value-1"));
}

TEST(each_callers_aws_key_stays_paired_with_its_own_id)
{
    AUTO_END struct bench bench = {0};

    add_mask(&bench, VALUE_VARIABLE, (struct policy_mask){.target = "AWS_ACCESS_KEY_ID"});
    add_mask(&bench, VALUE_VARIABLE, (struct policy_mask){.target = "AWS_SECRET_ACCESS_KEY"});
    for (int i = 0; i < 2; i++)
        GIVE(&bench, VALUE_VARIABLE, "AWS_ACCESS_KEY_ID", TEXT("%d-AKIA12345678", i),
             "AWS_SECRET_ACCESS_KEY", TEXT("%d-key-12345678", i));
    CU_ASSERT_EQUAL(bench.proxy.rewriter->aws.count, 2);
    VEC_EACH (pair, &bench.proxy.rewriter->aws)
        CU_ASSERT_EQUAL(pair->key_id->value[0], pair->key->value[0]);
}

TEST(a_files_value_lingers_for_half_a_second_once_the_file_is_gone)
{
    struct lingering lingering = {0};
    given_values present = {0};
    given_values absent = {0};

    PUSH(&present, (struct given_value){VALUE_FILE, "/f", "value", 5, false});
    lingering_update(&lingering, &present, &absent, 1000);
    lingering_update(&lingering, &absent, &absent, 1499);
    CU_ASSERT_EQUAL(lingering_due(&lingering), 1500);
    lingering_update(&lingering, &absent, &absent, 1500);
    CU_ASSERT_EQUAL(lingering_due(&lingering), 0);
    lingering_update(&lingering, &present, &absent, 2000);
    lingering_update(&lingering, &absent, &present, 2001);
    CU_ASSERT_EQUAL(lingering_due(&lingering), 0);
}

/* What the origin gets of a piece, or why the exchange ends. */
static const char *upload(struct rotation *rotation, struct rewrite *rewrite, const char *text)
{
    struct buffer piece = {0};
    struct failure failure;

    if (!rotation_follow(rotation, rewrite, &failure))
        return TEXT("%s", failure.text);
    buffer_add(&piece, text, strlen(text));
    CU_ASSERT(rewrite_request_body(rewrite, &piece, false, &failure));
    text = TEXT("%.*s", (int)piece.length, piece.bytes);
    buffer_clear(&piece);
    return text;
}

TEST(a_body_under_way_gets_the_new_value_and_ends_when_the_secret_is_removed)
{
    const struct http_message request = {
        .method = "POST", .target = "/", .framing = FRAMING_CHUNKED};
    AUTO_END struct bench bench = {0};
    struct rotation rotation = {0};
    struct host_target target;
    struct failure failure;

    add_mask(&bench, VALUE_VARIABLE, (struct policy_mask){.target = "KEY", .body = true});
    const char *line = TEXT("%s\n", GIVE(&bench, VALUE_STORED, "KEY", "first-value-1"));
    CU_ASSERT(host_target_parse_authority(&target, "a.test", strlen("a.test"), HTTPS_PORT));
    struct rewrite *rewrite = rewrite_new(&bench.proxy, &target, true);
    CU_ASSERT_EQUAL(rotation_admit(&rotation, rewrite, &request, &failure), ROTATION_READY);
    CU_ASSERT(rewrite_request(rewrite, &request, &failure));
    CHECK_TEXT(upload(&rotation, rewrite, line), "first-value-1\n");
    GIVE(&bench, VALUE_STORED, "KEY", "the-second-value-2");
    CHECK_TEXT(upload(&rotation, rewrite, line), "the-second-value-2\n");
    GIVE(&bench, VALUE_STORED, NULL);
    CHECK_CONTAINS(upload(&rotation, rewrite, line), "its secret KEY was removed");
    rewrite_free(rewrite);
    rotation_clear(&rotation);
}

/* "VALUE EXPIRY", or the problem. It is 2030-01-01, at midnight. */
static const char *read_output(const char *text, bool is_token)
{
    const long now = 1893456000L * 1000;
    struct command_output output;

    return command_output_read(&output, unit_arena(), text, strlen(text), is_token, now)
               ?: TEXT("%s %ld", output.value, output.expires ? (output.expires - now) / 1000 : 0);
}

TEST(a_command_prints_a_bare_value_or_json_with_an_expiry)
{
    CHECK_TEXT(read_output("\xef\xbb\xbfkey\r\n", true), "key 0");
    CHECK_TEXT(read_output("{\"value\": \"a\"}\n", true), "a 0");
    CHECK_TEXT(read_output("{\"access_token\": \"a\", \"expires_in\": \"90\"}", true), "a 90");
    CHECK_TEXT(read_output("{\"token\": \"a\", \"expires_at\": 1893456007}", true), "a 7");
    CHECK_TEXT(read_output("{\"token\": \"a\", \"expires_at\": \"2030-01-01T01:00:00Z\"}", true),
               "a 3600");
    CHECK_TEXT(
        read_output("{\"value\": \"a\", \"expires_at\": \"2030-01-01T01:00:05.25+01:00\"}", false),
        "a 5");
    CHECK_TEXT(
        read_output("{\"token\": \"a\", \"expires_at\": \"2030-01-01 00:01:00+00:00\"}", true),
        "a 60");
    CHECK_TEXT(read_output("{\"token\": \"a\", \"expires_at\": \"2030-01-01t00:01:00z\"}", true),
               "a 60");
    CHECK_TEXT(read_output("{braces-in-a-password}", true), "{braces-in-a-password} 0");
    CHECK_TEXT(read_output("{\"token\": \"a\"}", false), "{\"token\": \"a\"} 0");
}

TEST(output_with_no_good_value_or_expiry_is_a_failure)
{
    CHECK_CONTAINS(read_output(" \n", true), "no value");
    CHECK_CONTAINS(read_output("{\n  \"token\": \"abc", true), "cut short");
    CHECK_CONTAINS(read_output("{\"message\": \"Bad credentials\"}", true), "JSON with no");
    CHECK_CONTAINS(read_output("{\"value\": \"a\", \"expires_in\": 0}", true), "has expired");
    CHECK_CONTAINS(read_output("{\"value\": \"a\", \"expires_in\": \"1h\"}", true), "no number");
    CHECK_CONTAINS(read_output("{\"value\": \"a\", \"expires_at\": 1893456007000}", true),
                   "neither");
    CHECK_CONTAINS(read_output("{\"value\": \"a\", \"expires_at\": \"2030-01-02T00:00:00\"}", true),
                   "neither");
}
