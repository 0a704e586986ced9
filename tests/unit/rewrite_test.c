#include "proxy/tls/state.h"
#include "tests/unit/unit.h"

#include "lib/base/io.h"
#include "lib/base/variables.h"
#include "lib/daemon/audit/audit.h"
#include "lib/wire/proxy.h"
#include "proxy/rewrite/forms.h"
#include "proxy/rewrite/rewriter.h"

#include <event2/event.h>
#include <string.h>
#include <sys/socket.h>

#define FIELDS(...) fields_of((const char *[]){__VA_ARGS__, NULL})

struct bench {
    struct proxy proxy;
    int audit[2];
    struct rewrite *rewrite;
    struct failure failure;
};

static http_fields fields_of(const char **texts)
{
    http_fields fields = {0};

    for (; *texts; texts += 2)
        VEC_PUSH(unit_arena(), &fields, (struct http_field){texts[0], texts[1]});
    return fields;
}

static void open_bench(struct bench *bench, const struct secret *secrets, size_t count)
{
    struct proxy *proxy = &bench->proxy;
    struct error err;

    *bench = (struct bench){.proxy = {.notices.socket = -1, .events = event_base_new()}};
    /* Only a proxy that intercepts TLS puts secrets into https requests. */
    proxy->tls = arena_alloc(unit_arena(), sizeof(*proxy->tls));
    CU_ASSERT_EQUAL(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, bench->audit), 0);
    audit_start(&proxy->audit, proxy->events, bench->audit[0]);
    for (size_t i = 0; i < count; i++) {
        struct secret secret = secrets[i];
        secret.source = "here:1";
        CU_ASSERT(
            host_rules_add(&secret.hosts, unit_arena(), "example.amazonaws.com:443", "", &err));
        VEC_PUSH(unit_arena(), &proxy->secrets, secret);
    }
    CU_ASSERT(rewriter_start(proxy, &err));
}

static void close_bench(struct bench *bench)
{
    rewrite_free(bench->rewrite);
    CU_ASSERT_EQUAL(bench->proxy.rewriter->held, 0);
    audit_stop(&bench->proxy.audit);
    event_base_free(bench->proxy.events);
    io_close(&bench->audit[0]);
    io_close(&bench->audit[1]);
    arena_free(&bench->proxy.arena);
}

/* The events since the last call: a secret's name, or "refused". */
static const char *audited(const struct bench *bench)
{
    const char *events = "";
    struct message message;

    while (message_receive(bench->audit[1], &message, MSG_DONTWAIT)) {
        string_list fields = {0};
        audit_take(&fields, unit_arena(), &message);
        events = arena_printf(unit_arena(), "%s%s;", events,
                              variables_get(&fields, "name") ?: variables_get(&fields, "verdict"));
    }
    return events;
}

static const char *show(const http_fields *fields, struct buffer *body)
{
    const char *text = "";

    VEC_EACH (field, fields)
        text = arena_printf(unit_arena(), "%s%s: %s\n", text, field->name, field->value);
    text = arena_printf(unit_arena(), "%s\n%.*s", text, (int)body->length,
                        body->length ? body->bytes : "");
    buffer_clear(body);
    return text;
}

/* Returns what the origin gets, or the refusal. */
static const char *ask(struct bench *bench, uint16_t port, const char *path, http_fields headers,
                       const char *body)
{
    struct http_message request = {.method = *body ? "POST" : "GET",
                                   .target = path,
                                   .headers = headers,
                                   .framing = *body ? FRAMING_LENGTH : FRAMING_NO_BODY,
                                   .has_length = *body,
                                   .length = strlen(body)};
    const char *host = "example.amazonaws.com";
    struct host_target target;
    struct buffer piece = {0};

    CU_ASSERT(host_target_parse(&target, host, strlen(host), port));
    rewrite_free(bench->rewrite);
    bench->rewrite = rewrite_new(&bench->proxy, &target, port != 80);
    if (!rewrite_request(bench->rewrite, &request, &bench->failure))
        return bench->failure.text;
    buffer_add(&piece, body, strlen(body));
    CU_ASSERT(!*body || rewrite_request_body(bench->rewrite, &piece, true, &bench->failure));
    CU_ASSERT_EQUAL(rewrite_request_head(bench->rewrite)->length, piece.length);
    return show(&rewrite_request_head(bench->rewrite)->headers, &piece);
}

/* Returns what the client gets, or the refusal. */
static const char *answer(struct bench *bench, http_fields headers, const char *body)
{
    struct http_message response = {.status = 200, .framing = FRAMING_CHUNKED, .headers = headers};
    const struct http_message *head = rewrite_response(bench->rewrite, &response, &bench->failure);
    struct buffer piece = {0};

    if (!head)
        return bench->failure.text;
    buffer_add(&piece, body, strlen(body));
    CU_ASSERT(rewrite_response_body(bench->rewrite, &piece, true, &bench->failure));
    return show(&head->headers, &piece);
}

TEST(roots_secret_goes_only_where_its_entry_says_and_each_use_is_audited_once)
{
    struct secret secret = {
        .name = "KEY", .placeholder = "fake", .value = "real-value", .roots = true};
    http_fields headers = FIELDS("authorization", "Bearer fake", "X-Key", "fake", "Note", "fake");
    struct bench bench;

    open_bench(&bench, &secret, 1);
    CHECK_TEXT(ask(&bench, 443, "/", headers, "fake"),
               "authorization: Bearer real-value\nX-Key: fake\nNote: fake\nAccept-Encoding: "
               "identity\n\nfake");
    CHECK_TEXT(audited(&bench), "KEY;");
    bench.proxy.secrets.items[0].body = true;
    VEC_PUSH(unit_arena(), &bench.proxy.secrets.items[0].headers, "x-key");
    CHECK_CONTAINS(ask(&bench, 443, "/", headers, "fake"),
                   "X-Key: real-value\nNote: fake\nAccept-Encoding: identity\n\nreal-value");
    CHECK_TEXT(audited(&bench), "KEY;");
    CU_ASSERT_PTR_NULL(strstr(ask(&bench, 8443, "/", headers, "fake"), "real"));
    CU_ASSERT_PTR_NULL(strstr(ask(&bench, 80, "/", headers, "fake"), "real"));
    CHECK_TEXT(audited(&bench), "");
    close_bench(&bench);
}

TEST(a_secret_comes_back_as_its_placeholder_whatever_request_it_answers)
{
    /* The account's own secret overlaps root's, to hide that from the search. */
    const struct secret secrets[] = {
        {.name = "OWN", .placeholder = "mine", .value = "<real"},
        {.name = "KEY", .placeholder = "fake", .value = "real-value", .roots = true}};
    struct bench bench;

    open_bench(&bench, secrets, COUNT_OF(secrets));
    ask(&bench, 80, "/", FIELDS("Accept-Encoding", "br"), "");
    CHECK_TEXT(
        answer(&bench, FIELDS("Location", "/?real-value", "real-value", "1"), "<real-value>"),
        "Location: /?fake\n\n<fake>");
    CHECK_CONTAINS(ask(&bench, 443, "/", FIELDS("Authorization", "basic eDpmYWtl"), ""),
                   "Basic eDpyZWFsLXZhbHVl\n");
    CHECK_TEXT(answer(&bench, FIELDS("A", "b"), "got eDpyZWFsLXZhbHVl"), "A: b\n\ngot eDpmYWtl");
    ask(&bench, 443, "/", FIELDS("A", "b"), "");
    CHECK_CONTAINS(answer(&bench, FIELDS("Content-Encoding", "br"), ""), "only gzip and deflate");
    close_bench(&bench);
}

static const char *encoded(const char *text)
{
    return forms_to_base64(unit_arena(), text, strlen(text));
}

static const char *answer_login(struct bench *bench, const char *login, const char *type,
                                const char *body)
{
    ask(bench, 443, "/", FIELDS("Authorization", TEXT("Basic %s", encoded(login))), "");
    return strstr(answer(bench, FIELDS("Content-Type", type), body), "\n\n") + 2;
}

TEST(a_guess_in_a_basic_login_does_not_change_how_a_secret_comes_back)
{
    for (int roots = 0; roots < 2; roots++) {
        struct secret secret = {.name = "KEY",
                                .placeholder = "fake-placeholder",
                                .value = "real-value",
                                .roots = roots};
        const char *stored = encoded("real-value:real-value");
        struct bench bench;

        open_bench(&bench, &secret, 1);
        const char *wrong = answer_login(&bench, "fake-placeholder:x", "text/plain", stored);
        CU_ASSERT_PTR_NULL(strstr(wrong, encoded("eal-value")));
        CHECK_TEXT(answer_login(&bench, "fake-placeholder:r", "text/plain", stored), wrong);
        close_bench(&bench);
    }
}

TEST(a_basic_login_comes_back_as_the_client_sent_it_whatever_its_secrets_length)
{
    const char *const whole = "abcdefghijklmnopqrstuvwxyz";

    for (int length = 3; length < 26; length++)
        for (int offset = 0; offset < 3; offset++) {
            struct secret secret = {.name = "KEY",
                                    .placeholder = "FAKE-PLACEHOLDER",
                                    .value = TEXT("%.*s", length, whole)};
            const char *login = TEXT("%.*s:%s", offset, "ME", secret.placeholder);
            const char *sent = encoded(TEXT("%.*s:%s", offset, "ME", secret.value));
            struct bench bench;

            open_bench(&bench, &secret, 1);
            CHECK_TEXT(
                answer_login(&bench, login, "text/plain", TEXT("%s %s", sent, encoded(login))),
                TEXT("%s %s", encoded(login), encoded(login)));
            CHECK_TEXT(answer_login(&bench, login, "application/x-protobuf", sent),
                       TEXT("%.*s", (int)strlen(sent), TEXT("%s****************", encoded(login))));
            close_bench(&bench);
        }
}

static const char *aws_login(const char *algorithm)
{
    return arena_printf(unit_arena(),
                        "%s Credential=fake-id/20150830/us-east-1/service/aws4_request, "
                        "SignedHeaders=host;x-amz-date, Signature=0",
                        algorithm);
}

static void open_aws_bench(struct bench *bench)
{
    const struct secret secrets[] = {
        {.name = "AWS_ACCESS_KEY_ID",
         .placeholder = "fake-id",
         .value = "AKIDEXAMPLE",
         .whole = true},
        {.name = "AWS_SECRET_ACCESS_KEY",
         .placeholder = "fake-key",
         .whole = true,
         .every_header = true,
         .value = "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY"},
        {.name = "OTHER", .placeholder = "fake-other", .value = "1-other-secret"}};

    open_bench(bench, secrets, COUNT_OF(secrets));
}

TEST(an_aws_request_is_signed_again_and_the_key_itself_is_never_sent)
{
    struct bench bench;

    open_aws_bench(&bench);
    const char *sent = ask(&bench, 443, "/",
                           FIELDS("Authorization", aws_login("AWS4-HMAC-SHA256"), "X-Amz-Date",
                                  "20150830T123600Z", "Note", "fake-key"),
                           "");
    /* The signature of AWS's own example, get-vanilla. */
    CHECK_CONTAINS(sent,
                   "Credential=AKIDEXAMPLE/20150830/us-east-1/service/aws4_request, "
                   "SignedHeaders=host;x-amz-date, "
                   "Signature=5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31\n");
    CHECK_CONTAINS(sent, "Note: fake-key\n");
    CHECK_TEXT(audited(&bench), "AWS_ACCESS_KEY_ID;AWS_SECRET_ACCESS_KEY;");
    close_bench(&bench);
}

TEST(an_aws_request_that_cannot_be_signed_again_is_refused_unless_it_is_to_pass)
{
    http_fields chunks = FIELDS("Authorization", aws_login("AWS4-HMAC-SHA256"),
                                "X-Amz-Content-Sha256", "STREAMING-AWS4-HMAC-SHA256-PAYLOAD");
    http_fields asymmetric = FIELDS("Authorization", aws_login("AWS4-ECDSA-P256-SHA256"));
    struct bench bench;

    open_aws_bench(&bench);
    CHECK_CONTAINS(ask(&bench, 443, "/", chunks, "x"), "credentials.sigv4.streaming");
    CHECK_CONTAINS(ask(&bench, 443, "/", asymmetric, ""), "credentials.sigv4.sigv4a");
    CHECK_CONTAINS(
        ask(&bench, 443, "/", FIELDS("Authorization", aws_login("AWS4-HMAC-SHA256")), ""),
        "one X-Amz-Date");
    CHECK_CONTAINS(
        ask(&bench, 443, "/", FIELDS("Authorization", "AWS4-HMAC-SHA256 Credential=fake-id"), ""),
        "malformed");
    CHECK_TEXT(audited(&bench), "refused;refused;refused;refused;");
    bench.proxy.policy.sigv4.streaming.text = bench.proxy.policy.sigv4.sigv4a.text = "passthrough";
    CHECK_CONTAINS(ask(&bench, 443, "/", chunks, "x"), "Credential=fake-id/");
    CHECK_CONTAINS(ask(&bench, 443, "/", asymmetric, ""), "Credential=fake-id/");
    CHECK_TEXT(audited(&bench), "");
    close_bench(&bench);
}

TEST(a_body_that_was_held_counts_against_the_limit_until_the_origin_answers)
{
    struct bench bench;

    open_aws_bench(&bench);
    ask(&bench, 443, "/",
        FIELDS("Authorization", aws_login("AWS4-HMAC-SHA256"), "X-Amz-Date", "20150830T123600Z"),
        "body");
    CU_ASSERT_EQUAL(bench.proxy.rewriter->held, strlen("body"));
    answer(&bench, FIELDS("A", "b"), "");
    CU_ASSERT_EQUAL(bench.proxy.rewriter->held, 0);
    close_bench(&bench);
}

TEST(a_signature_that_comes_back_swallows_no_part_of_a_secret)
{
    /* The signature of get-vanilla, whose last digit is the secret's first. */
    const char *signature = "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31";
    struct bench bench;

    open_aws_bench(&bench);
    ask(&bench, 443, "/",
        FIELDS("Authorization", aws_login("AWS4-HMAC-SHA256"), "X-Amz-Date", "20150830T123600Z"),
        "");
    CHECK_TEXT(answer(&bench, FIELDS("A", signature), TEXT("%s-other-secret", signature)),
               TEXT("A: 0\n\n%.63sfake-other", signature));
    close_bench(&bench);
}
