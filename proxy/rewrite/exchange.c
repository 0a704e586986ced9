#include "proxy/rewrite/exchange.h"

#include "proxy/http/route.h"
#include "proxy/rewrite/rewriter.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum {
    QUOTED_PATH_LIMIT = 300,
    ALL_HELD_MIB = 256,
};

/* By the start of Content-Type. The first match counts. */
static const struct {
    const char *prefix;
    enum body_kind kind;
} body_kinds[] = {
    {"application/grpc-web-text", BODY_BINARY},
    {"application/grpc", BODY_GRPC},
    {"application/connect+", BODY_GRPC},
    {"application/proto", BODY_BINARY},
    {"application/x-protobuf", BODY_BINARY},
    {"application/x-git-", BODY_BINARY},
    {"application/vnd.amazon.eventstream", BODY_AWS_EVENTS},
};

enum body_kind exchange_body_kind(const struct http_message *message)
{
    const char *type = "";

    http_message_find(message, "Content-Type", &type);
    for (size_t i = 0; i < COUNT_OF(body_kinds); i++)
        if (!strncasecmp(type, body_kinds[i].prefix, strlen(body_kinds[i].prefix)))
            return body_kinds[i].kind;
    return BODY_TEXT;
}

const char *exchange_host(struct rewrite *rewrite)
{
    return http_site_format(arena_alloc(&rewrite->arena, HOST_TARGET_TEXT_SIZE),
                            &(struct http_site){rewrite->target, rewrite->secure});
}

const struct request_entry *exchange_exclusive_entry(const struct rewrite *rewrite)
{
    const struct proxy *proxy = rewrite->proxy;

    return requests_find_exclusive(&proxy->rewriter->requests, &proxy->rules, &rewrite->target);
}

const struct parent *exchange_parent(const struct rewrite *rewrite)
{
    return rewrite->secure ? NULL : upstream_choose(rewrite->proxy, &rewrite->target, true);
}

void exchange_set_header(http_fields *headers, struct arena *arena, const char *name,
                         const char *value)
{
    size_t kept = 0;

    for (size_t i = 0; i < headers->count; i++)
        if (strcasecmp(headers->items[i].name, name) != 0)
            headers->items[kept++] = headers->items[i];
    headers->count = kept;
    if (value)
        VEC_PUSH(arena, headers, (struct http_field){name, value});
}

bool exchange_charge(struct rewrite *rewrite, size_t length, struct failure *failure)
{
    struct rewriter *rewriter = rewrite->proxy->rewriter;

    if (rewriter->held + length > (size_t)ALL_HELD_MIB << 20)
        return exchange_refuse(
            rewrite, failure,
            "%d MiB of other bodies wait to be measured, signed or answered; send fewer at once",
            ALL_HELD_MIB);
    rewriter->held += length;
    rewrite->charged += length;
    return true;
}

void exchange_discharge(struct rewrite *rewrite)
{
    if (rewrite->charged)
        rewrite->proxy->rewriter->held -= rewrite->charged;
    rewrite->charged = 0;
}

void exchange_use(struct rewrite *rewrite, const struct secret *secret)
{
    VEC_EACH (audited, &rewrite->audited)
        if (!strcmp((*audited)->name, secret->name))
            return;
    /* A trailer can use a secret of a later generation, which the exchange does not hold. */
    struct secret *copy = arena_alloc(&rewrite->arena, sizeof(*copy));
    copy->name = arena_strdup(&rewrite->arena, secret->name);
    copy->slot = arena_strdup(&rewrite->arena, secret->slot ?: "");
    copy->source = arena_strdup(&rewrite->arena, secret->source);
    VEC_PUSH(&rewrite->arena, &rewrite->audited, copy);
    audit_secret_use(&rewrite->proxy->audit, secret->name, &rewrite->target);
}

void exchange_expect_echo(struct rewrite *rewrite, struct swap_pair pair)
{
    swap_add(pair.secret->roots ? &rewrite->echoes : &rewrite->own_echoes, &rewrite->arena, pair);
}

static void expect_cosmetic(struct rewrite *rewrite, const char *from, const char *to)
{
    struct swap_pair pair = swap_pair_of(from, to, NULL);

    pair.cosmetic = true;
    if (*from)
        swap_add(&rewrite->sent_echoes, &rewrite->arena, pair);
}

void exchange_expect_login(struct rewrite *rewrite, const char *sent, const char *shown)
{
    struct arena *arena = &rewrite->arena;

    /* The response decides whether lengths are kept. */
    for (int keep_length = 0; keep_length < 2; keep_length++) {
        const char *text = swap_preview(&rewrite->echoes, keep_length, arena, sent);
        expect_cosmetic(rewrite, swap_preview(&rewrite->own_echoes, keep_length, arena, text),
                        shown);
    }
    /* Either may be the start of this, which must stay as it is. */
    expect_cosmetic(rewrite, shown, shown);
}

bool exchange_refuse(struct rewrite *rewrite, struct failure *failure, const char *format, ...)
{
    const char *path = rewrite->request.target;
    size_t length = strcspn(path, "?");
    char reason[sizeof(failure->text)];
    va_list args;

    va_start(args, format);
    vsnprintf(reason, sizeof(reason), format, args);
    va_end(args);
    failure_set(failure, FAILURE_BLOCKED, "blocked %s %s://%s%.*s: %s", rewrite->request.method,
                rewrite->secure ? "https" : "http", exchange_host(rewrite),
                length < QUOTED_PATH_LIMIT ? (int)length : QUOTED_PATH_LIMIT, path, reason);
    failure_tell(failure, rewrite->proxy, &rewrite->target);
    audit_connection(&rewrite->proxy->audit, &rewrite->target, false, failure->text);
    return false;
}
