#include "proxy/http/answer.h"

static const struct {
    unsigned status;
    const char *label; /* for X-Proxy-Error */
} answers[] = {
    [FAILURE_UNLISTED] = {403, "blocked-by-allowlist"},
    [FAILURE_BLOCKED] = {403, "blocked-by-sandbox-runtime"},
    [FAILURE_MALFORMED] = {400, "bad-request"},
    [FAILURE_OVERSIZED] = {431, "bad-request"},
    [FAILURE_LOOKUP] = {502, "lookup-failed"},
    [FAILURE_CONNECT] = {502, "connect-failed"},
    [FAILURE_ORIGIN] = {502, "bad-response"},
    [FAILURE_TLS] = {502, "tls-failed"},
    [FAILURE_BUSY] = {503, "too-many-tunnels"},
};

void http_answer_failure(struct http_end *client, const struct failure *failure)
{
    const struct buffer *report = failure->git_report;
    /* git reads the answer to a push only if its status is 200. */
    unsigned status = report ? 200 : answers[failure->kind].status;
    struct http_field fields[] = {
        {"X-Proxy-Error", answers[failure->kind].label},
        {"Content-Type",
         report ? "application/x-git-receive-pack-result" : "text/plain; charset=utf-8"},
    };
    bool has_body = !http_message_has_method(client->message, "HEAD");
    struct buffer body = {0};

    client->own_status = status;
    if (report)
        buffer_add(&body, report->bytes, report->length);
    else
        buffer_printf(&body, "sbxsh: %s\n", failure->text);
    client->calls->write_head(client, &(struct http_message){
                                          .status = status,
                                          .reason = http_status_reason(status),
                                          .is_ours = true,
                                          .framing = has_body ? FRAMING_LENGTH : FRAMING_NO_BODY,
                                          .has_length = true,
                                          .length = body.length,
                                          .headers = {.items = fields, .count = COUNT_OF(fields)},
                                      });
    if (has_body)
        client->calls->write_body(client, &body);
    client->calls->write_end(client, &(http_fields){0});
    buffer_clear(&body);
}

void http_answer_continue(struct http_end *client)
{
    client->calls->write_head(
        client, &(struct http_message){.status = STATUS_CONTINUE,
                                       .reason = http_status_reason(STATUS_CONTINUE)});
}
