#include "proxy/rewrite/echo.h"

#include "proxy/rewrite/compressed.h"
#include "proxy/rewrite/forms.h"
#include "proxy/rewrite/rewriter.h"
#include "proxy/upstream/handshake.h"

#include <string.h>
#include <strings.h>
#include <sys/param.h>

enum {
    STATUS_PARTIAL = 206,
    STATUS_UNSATISFIED = 416,
    SIGNATURE_DIGITS = 64, /* a signature is made after the range is set */
};

/* Where there are several, the last of these counts, as it does for Azure and Apache. */
static const char *const range_headers[] = {"Request-Range", "Range", "X-Ms-Range"};

/* What went to a host over HTTPS may come back from it over plain HTTP. */
void echo_watch(struct rewrite *rewrite)
{
    const struct secret *judged = NULL;
    bool known = false;

    rewrite->echoes.then = &rewrite->own_echoes;
    rewrite->own_echoes.then = &rewrite->sent_echoes;
    for (struct swap *swap = &rewrite->echoes; swap; swap = swap->then)
        swap->discreet = true;
    VEC_EACH (pair, &rewrite->proxy->rewriter->echoes) {
        if (pair->secret != judged)
            known = secret_is_meant_for(judged = pair->secret, &rewrite->target);
        if (!known)
            continue;
        exchange_expect_echo(rewrite, *pair);
        rewrite->watching = true;
    }
}

static bool is_in_bytes(const char *range)
{
    return !strncasecmp(range, "bytes", strlen("bytes"));
}

/* PUT and its like use Range for what they send, and some APIs count pages in other units. */
static void widen_range(struct rewrite *rewrite)
{
    struct http_message *request = &rewrite->request;
    const char *asked = NULL;
    const char *name = NULL;

    for (size_t i = 0; i < COUNT_OF(range_headers); i++) {
        if (http_message_find(request, range_headers[i], &asked))
            name = range_headers[i];
        exchange_set_header(&request->headers, &rewrite->arena, range_headers[i], NULL);
    }
    if (!name)
        return;
    if (is_in_bytes(asked) && !http_message_has_method(request, "HEAD") &&
        !http_message_has_method(request, "PUT") && !http_message_has_method(request, "PATCH")) {
        size_t longest = forms_longest_in_login(swap_longest(&rewrite->echoes));
        asked = range_widen(&rewrite->range, &rewrite->arena, asked,
                            MAX(longest, (size_t)SIGNATURE_DIGITS) - 1);
        rewrite->widened = asked;
    }
    exchange_set_header(&request->headers, &rewrite->arena, name, asked);
    rewrite->ranged = asked;
}

/* The range must be wider all the same, or a secret could be read in parts. */
static void warn_if_signed(struct rewrite *rewrite)
{
    const char *login = "";

    http_message_find(&rewrite->request, "Authorization", &login);
    const char *names = strstr(login, "SignedHeaders=");
    if (rewrite->widened && !rewrite->signing && names && strstr(names, ";range"))
        notices_send(&rewrite->proxy->notices,
                     arena_printf(&rewrite->arena,
                                  "%s may get a masked secret, so a Range for it is widened, which "
                                  "spoils an AWS signature by a key that is not masked; mask that "
                                  "key too, or narrow injectHosts",
                                  exchange_host(rewrite)));
}

void echo_prepare_request(struct rewrite *rewrite)
{
    struct http_message *request = &rewrite->request;
    struct arena *arena = &rewrite->arena;

    exchange_set_header(&request->headers, arena, "Accept-Encoding", "identity");
    exchange_set_header(&request->headers, arena, "Sec-WebSocket-Extensions", NULL);
    exchange_set_header(&request->headers, arena, "Connect-Accept-Encoding", NULL);
    if (http_message_find(request, "Grpc-Accept-Encoding", NULL))
        exchange_set_header(&request->headers, arena, "Grpc-Accept-Encoding", "identity");
    widen_range(rewrite);
    warn_if_signed(rewrite);
}

static bool withhold(struct rewrite *rewrite, struct failure *failure, const char *problem)
{
    char host[HOST_TARGET_TEXT_SIZE];

    failure_set(failure, FAILURE_ORIGIN,
                "withheld a response from %s, a host that gets a secret: %s",
                host_target_format(host, &rewrite->target, 0), problem);
    notices_send(&rewrite->proxy->notices, failure->text);
    return false;
}

static bool holds_secret(struct rewrite *rewrite, const char *name)
{
    const char *shown = swap_text(&rewrite->echoes, &rewrite->response_arena, name);

    return !shown || strcmp(shown, name) != 0;
}

static http_fields clean_fields(struct rewrite *rewrite, const http_fields *fields)
{
    struct arena *arena = &rewrite->response_arena;
    http_fields clean = {0};

    VEC_EACH (field, fields) {
        const char *value = swap_text(&rewrite->echoes, arena, field->value);
        if (value && !holds_secret(rewrite, field->name))
            VEC_PUSH(arena, &clean, (struct http_field){field->name, value});
    }
    return clean;
}

/* Returns NULL, or why the body can't be searched. */
static const char *narrow_range(struct rewrite *rewrite, const struct http_message *original)
{
    struct http_message *response = &rewrite->response;
    const char *content_range = "";

    http_message_find(original, "Content-Range", &content_range);
    enum range_answer answer =
        range_narrow(&rewrite->range, &rewrite->response_arena, &content_range);
    if (answer == RANGE_UNUSABLE)
        return "it is not the range that was asked for";
    response->status = STATUS_PARTIAL;
    if (answer == RANGE_UNSATISFIED) {
        response->status = STATUS_UNSATISFIED;
        response->reason = "Range Not Satisfiable";
    }
    exchange_set_header(&response->headers, &rewrite->response_arena, "Content-Range",
                        content_range);
    /* These speak of the wider body. */
    exchange_set_header(&response->headers, &rewrite->response_arena, "Content-Digest", NULL);
    exchange_set_header(&response->headers, &rewrite->response_arena, "Content-MD5", NULL);
    response->length = rewrite->range.keep;
    rewrite->cutting = true;
    return NULL;
}

/* Some servers send a range with status 200. */
static bool is_byte_range(const struct rewrite *rewrite, const struct http_message *response)
{
    const char *range = "";
    const char *type = "";

    http_message_find(response, "Content-Range", &range);
    http_message_find(response, "Content-Type", &type);
    if (!rewrite->ranged || response->status / 100 != 2)
        return false;
    return is_in_bytes(range) || strcasestr(type, "byteranges") ||
           (rewrite->widened && response->status == STATUS_PARTIAL);
}

static const char *prepare_body(struct rewrite *rewrite, const struct http_message *original)
{
    struct http_message *response = &rewrite->response;
    enum body_kind kind = exchange_body_kind(original);
    bool in_bytes = is_byte_range(rewrite, original);
    bool partial = in_bytes || response->status == STATUS_PARTIAL;
    const char *coding = "";
    size_t codings = http_message_find(original, "Content-Encoding", &coding);

    if (codings > 1 || (*coding && strcasecmp(coding, "identity") != 0)) {
        if (partial)
            return "a range of a compressed body can't be searched for it";
        rewrite->compressed = codings == 1 ? compressed_new(coding) : NULL;
        return rewrite->compressed ? NULL
                                   : "only gzip and deflate can be searched for it, and this "
                                     "has another Content-Encoding";
    }
    if (partial || kind != BODY_TEXT)
        swap_keep_length(&rewrite->echoes);
    if (in_bytes)
        return rewrite->widened ? narrow_range(rewrite, original)
                                : "it is a range of bytes whose edges can't be searched for it";
    if (kind == BODY_GRPC)
        rewrite->frames.kind = FRAMES_GRPC_RESPONSE;
    if (kind == BODY_AWS_EVENTS && !original->has_length)
        rewrite->frames.kind = FRAMES_AWS_EVENTS;
    if (swap_changes_length(&rewrite->echoes)) {
        response->has_length = false;
        if (response->framing == FRAMING_LENGTH)
            response->framing = FRAMING_CHUNKED;
    }
    return NULL;
}

/* A client would send them back, and be refused: no cookie can be told from someone's login. */
static const struct http_message *without_cookies(struct rewrite *rewrite,
                                                  const struct http_message *response)
{
    struct http_message *copy = arena_alloc(&rewrite->response_arena, sizeof(*copy));

    *copy = *response;
    copy->headers = (http_fields){0};
    VEC_EACH (field, &response->headers)
        if (strcasecmp(field->name, "Set-Cookie") != 0)
            VEC_PUSH(&rewrite->response_arena, &copy->headers, *field);
    return copy;
}

const struct http_message *rewrite_response(struct rewrite *rewrite,
                                            const struct http_message *response,
                                            struct failure *failure)
{
    struct http_message *clean = &rewrite->response;
    const char *problem = NULL;
    const struct parent *parent = exchange_parent(rewrite);

    /* The client has no password to give, and would take the demand for ours. */
    if (parent && response->status == STATUS_PROXY_AUTHENTICATION) {
        upstream_fail(failure, rewrite->proxy, &rewrite->target,
                      upstream_explain(rewrite->proxy, parent, response->status, &rewrite->arena));
        return NULL;
    }
    arena_free(&rewrite->response_arena);
    if (rewrite->exclusive)
        response = without_cookies(rewrite, response);
    if (!rewrite->watching)
        return response;
    if (response->status >= STATUS_FIRST_FINAL)
        exchange_discharge(rewrite);
    *clean = *response;
    clean->headers = clean_fields(rewrite, &response->headers);
    if (response->reason && holds_secret(rewrite, response->reason))
        clean->reason = "";
    if (response->upgrade)
        clean->upgrade = strcasecmp(response->upgrade, "websocket") ? NULL : "websocket";
    if (response->status == STATUS_SWITCHING) {
        rewrite->frames.kind = FRAMES_WEBSOCKET;
        swap_keep_length(&rewrite->echoes);
        problem = clean->upgrade ? NULL : "it switches to another protocol than WebSocket";
    } else if (response->framing != FRAMING_NO_BODY) {
        problem = prepare_body(rewrite, response);
    }
    if (rewrite->compressed || rewrite->frames.kind) {
        rewrite->leak_check.may_wait = rewrite->compressed || response->has_length;
        leak_check_post(&rewrite->leak_check, &rewrite->arena, &rewrite->echoes);
    }
    return !problem || withhold(rewrite, failure, problem) ? clean : NULL;
}

bool rewrite_response_body(struct rewrite *rewrite, struct buffer *piece, bool last,
                           struct failure *failure)
{
    const char *problem = NULL;

    if (!rewrite->watching)
        return true;
    if (rewrite->compressed)
        problem = compressed_feed(rewrite->compressed, &rewrite->echoes, piece, last);
    else if (rewrite->frames.kind)
        problem = frames_feed(&rewrite->frames, &rewrite->echoes, piece, last);
    else if (!swap_feed(&rewrite->echoes, piece, last))
        problem = "it holds the secret too often";
    if (!problem)
        problem = leak_check_feed(&rewrite->leak_check, piece, last);
    if (rewrite->cutting) {
        range_cut(&rewrite->range, piece);
        if (last && rewrite->range.keep)
            problem = "it is shorter than its Content-Range";
    }
    if (!problem)
        return true;
    buffer_clear(piece);
    return withhold(rewrite, failure, problem);
}

const http_fields *rewrite_response_trailers(struct rewrite *rewrite, const http_fields *trailers)
{
    if (!rewrite->watching)
        return trailers;
    rewrite->response_trailers = clean_fields(rewrite, trailers);
    return &rewrite->response_trailers;
}
