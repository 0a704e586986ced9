#include "proxy/rewrite/rewrite.h"

#include "proxy/git/push_rules.h"
#include "proxy/memory.h"
#include "proxy/rewrite/compressed.h"
#include "proxy/rewrite/echo.h"
#include "proxy/rewrite/exclusive.h"
#include "proxy/rewrite/inject.h"
#include "proxy/rewrite/push.h"
#include "proxy/rewrite/rewriter.h"
#include "proxy/tunnel/obstacle.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MIB = 1024 * 1024,
    /* Some servers take no chunked request, so a body up to this size gets its new length. */
    MEASURED_LIMIT = 1 * MIB,
    HASHED_LIMIT = 64 * MIB,
};

static const struct request_entry *find_entry(const struct proxy *proxy,
                                              const struct host_target *target)
{
    if (!proxy->rewriter)
        return NULL;
    const request_entries *entries = &proxy->rewriter->requests;
    return requests_find(entries, &proxy->rules, target)
               ?: requests_find_exclusive(entries, &proxy->rules, target);
}

enum rewrite_need rewrite_need_of(const struct proxy *proxy, const struct host_target *target)
{
    if (find_entry(proxy, target) || push_guards(proxy, target))
        return REWRITE_REQUIRED;
    VEC_EACH (secret, &proxy->secrets)
        if (secret_has_host(secret, target))
            return REWRITE_WANTED;
    return REWRITE_NEEDLESS;
}

static bool refuse_tunnel(struct proxy *proxy, const struct host_target *target, bool is_ssh,
                          const char *cause, struct failure *failure)
{
    const struct request_entry *entry = find_entry(proxy, target);
    struct arena arena = {0};
    const char *rule =
        entry ? requests_name(entry, &arena) : push_rules_name(&proxy->policy.git_pushes, &arena);

    failure_refuse_because(failure, proxy, target,
                           arena_printf(&arena, "%s must see each request, but %s%s", rule, cause,
                                        entry ? "" : push_remedy(proxy, target, is_ssh, &arena)));
    arena_free(&arena);
    return false;
}

bool rewrite_permits_tunnel(struct proxy *proxy, const struct host_target *target,
                            const char *cause, struct failure *failure)
{
    return rewrite_need_of(proxy, target) != REWRITE_REQUIRED ||
           refuse_tunnel(proxy, target, false, cause, failure);
}

bool rewrite_awaits_greeting(const struct proxy *proxy, const struct host_target *target)
{
    return !find_entry(proxy, target) && push_guards(proxy, target);
}

bool rewrite_permits_greeting(struct proxy *proxy, const struct host_target *target, bool is_ssh,
                              struct failure *failure)
{
    const char *cause = "the server speaks first, so this is neither TLS nor HTTP";

    return rewrite_need_of(proxy, target) != REWRITE_REQUIRED ||
           (!find_entry(proxy, target) && push_permits_greeting(proxy, target, is_ssh)) ||
           refuse_tunnel(proxy, target, is_ssh, cause, failure);
}

const char *rewrite_objects_to_address(const struct proxy *proxy, const struct host_target *target,
                                       const struct in6_addr *address, struct arena *arena)
{
    const struct request_entry *entry =
        proxy->rewriter ? requests_find_evaded(&proxy->rewriter->requests, target, address) : NULL;

    return entry ? arena_printf(arena, "it resolves to an address under %s; use that address",
                                requests_name(entry, arena))
                 : NULL;
}

struct rewrite *rewrite_new(struct proxy *proxy, const struct host_target *target, bool secure)
{
    struct rewrite *rewrite = memory_new(sizeof(*rewrite));

    rewrite->proxy = proxy;
    rewrite->target = *target;
    rewrite->secure = secure;
    return rewrite;
}

void rewrite_free(struct rewrite *rewrite)
{
    if (!rewrite)
        return;
    exchange_discharge(rewrite);
    push_end(rewrite);
    buffer_clear(&rewrite->held);
    swap_clear(&rewrite->body);
    swap_clear(&rewrite->echoes);
    frames_clear(&rewrite->body_frames);
    frames_clear(&rewrite->frames);
    leak_check_clear(&rewrite->leak_check);
    compressed_free(rewrite->compressed);
    arena_free(&rewrite->response_arena);
    arena_free(&rewrite->arena);
    free(rewrite);
}

static http_fields copy_fields(struct rewrite *rewrite, const http_fields *fields)
{
    http_fields copy = {0};

    VEC_EACH (field, fields)
        VEC_PUSH(&rewrite->arena, &copy, *field);
    return copy;
}

static bool refuse_unhashable(struct rewrite *rewrite, struct failure *failure)
{
    return exchange_refuse(rewrite, failure,
                           "its body is over %d MiB, too large to hash for an AWS signature; send "
                           "its hash or UNSIGNED-PAYLOAD as X-Amz-Content-Sha256",
                           HASHED_LIMIT / MIB);
}

static bool plan_body(struct rewrite *rewrite, struct failure *failure)
{
    struct http_message *request = &rewrite->request;
    bool hashed = rewrite->signing && aws_needs_body(rewrite->signing);

    /* A body whose hash the client has declared must stay as it is. */
    if (request->framing == FRAMING_NO_BODY || (rewrite->signing && !hashed))
        return true;
    if (hashed && request->has_length && request->length > HASHED_LIMIT)
        return refuse_unhashable(rewrite, failure);
    /* A secret in a push could change the refs that were judged. */
    if (!rewrite->push)
        inject_prepare_body(rewrite);
    bool resized = request->framing == FRAMING_LENGTH && swap_changes_length(&rewrite->body);
    rewrite->holding = hashed || (resized && request->length <= MEASURED_LIMIT);
    if (rewrite->holding) {
        exchange_set_header(&request->headers, &rewrite->arena, "Expect", NULL);
    } else if (resized) {
        request->framing = FRAMING_CHUNKED;
        request->has_length = false;
    }
    return true;
}

static bool put_secrets_in(struct rewrite *rewrite, struct failure *failure)
{
    struct http_message *request = &rewrite->request;
    struct request_path path;

    request->headers = copy_fields(rewrite, &request->headers);
    if (!request_path_parse(&path, &rewrite->arena, request->target))
        rewrite->plain_path =
            arena_strndup(&rewrite->arena, request->target, strcspn(request->target, "?"));
    /*
     * A request that names an https:// URL is read even where the host's tunnels are not. Such a
     * host gets no secret, as it could give it back through one of those.
     */
    rewrite->injecting = !rewrite->secure || !intercept_obstacle(rewrite->proxy, &rewrite->target);
    if (rewrite->injecting && !aws_inspect(rewrite, failure))
        return false;
    echo_prepare_request(rewrite);
    if (rewrite->injecting &&
        !(inject_fields(rewrite, &request->headers, failure) && plan_body(rewrite, failure)))
        return false;
    if (rewrite->signing && !rewrite->holding)
        aws_sign(rewrite);
    return true;
}

/* Whether rules name this host, so that none of its requests may go unseen. */
static bool has_rules(const struct rewrite *rewrite)
{
    return find_entry(rewrite->proxy, &rewrite->target) ||
           push_rules_name_host(&rewrite->proxy->policy.git_pushes, &rewrite->target);
}

/* A server that leaves a body unread would take it for the next request, which nobody has seen. */
static bool must_be_last(const struct rewrite *rewrite)
{
    const struct http_message *request = &rewrite->request;

    return request->framing != FRAMING_NO_BODY &&
           (has_rules(rewrite) || ((rewrite->watching || rewrite->proxy->policy.git_pushes.count) &&
                                   !http_message_expects_body(request)));
}

/* Returns NULL, or why an exclusive host must not get these headers or trailers. */
static const char *judge_credentials(struct rewrite *rewrite, const http_fields *fields)
{
    const struct proxy *proxy = rewrite->proxy;
    const struct request_entry *entry = proxy->rewriter ? exchange_exclusive_entry(rewrite) : NULL;

    rewrite->exclusive = entry;
    return entry
               ? exclusive_judge(&proxy->rewriter->requests, entry, &proxy->secrets,
                                 &rewrite->target, rewrite->request.target, fields, &rewrite->arena)
               : NULL;
}

bool rewrite_request(struct rewrite *rewrite, const struct http_message *request,
                     struct failure *failure)
{
    struct proxy *proxy = rewrite->proxy;

    rewrite->request = *request;
    if (!proxy->rewriter)
        return true;
    const struct parent *parent = exchange_parent(rewrite);
    if (parent && parent->authorization && http_message_has_method(request, "TRACE"))
        return exchange_refuse(rewrite, failure, "its answer would show the password of %s",
                               parent->name);
    const char *refusal = requests_judge(&proxy->rewriter->requests, &proxy->rules,
                                         &rewrite->target, &rewrite->request, &rewrite->arena);
    refusal = refusal ?: judge_credentials(rewrite, &request->headers);
    if (refusal)
        return exchange_refuse(rewrite, failure, "%s", refusal);
    if (!push_begin(rewrite, failure))
        return false;
    echo_watch(rewrite);
    /* Any other protocol could carry requests and responses that nobody sees. */
    if (request->upgrade && strcasecmp(request->upgrade, "websocket") != 0 &&
        (rewrite->watching || has_rules(rewrite)))
        rewrite->request.upgrade = NULL;
    if (must_be_last(rewrite)) {
        rewrite->request.keep_alive = false;
        rewrite->request.upgrade = NULL;
    }
    return !rewrite->watching || put_secrets_in(rewrite, failure);
}

const struct http_message *rewrite_request_head(const struct rewrite *rewrite)
{
    return rewrite->holding || push_withholds_head(rewrite) ? NULL : &rewrite->request;
}

static bool hold(struct rewrite *rewrite, struct buffer *piece, struct failure *failure)
{
    if (rewrite->held.length + piece->length > HASHED_LIMIT)
        return rewrite->signing
                   ? refuse_unhashable(rewrite, failure)
                   : exchange_refuse(rewrite, failure, "its secrets make its body too large");
    if (!exchange_charge(rewrite, piece->length, failure))
        return false;
    buffer_move(&rewrite->held, piece);
    return true;
}

bool rewrite_request_body(struct rewrite *rewrite, struct buffer *piece, bool last,
                          struct failure *failure)
{
    if (!push_take_body(rewrite, piece, last, failure) ||
        !inject_body(rewrite, piece, last, failure) ||
        (rewrite->holding && !hold(rewrite, piece, failure))) {
        buffer_clear(piece);
        return false;
    }
    if (rewrite->holding && last) {
        if (rewrite->request.framing == FRAMING_LENGTH)
            rewrite->request.length = rewrite->held.length;
        if (rewrite->signing)
            aws_sign(rewrite);
        rewrite->holding = false;
        buffer_move(piece, &rewrite->held);
    }
    return true;
}

const http_fields *rewrite_request_trailers(struct rewrite *rewrite, const http_fields *trailers,
                                            struct failure *failure)
{
    const struct request_entry *entry = find_entry(rewrite->proxy, &rewrite->target);
    const char *refusal = entry ? requests_judge_trailers(entry, trailers, &rewrite->arena) : NULL;

    refusal = refusal ?: judge_credentials(rewrite, trailers);
    if (refusal) {
        exchange_refuse(rewrite, failure, "%s", refusal);
        return NULL;
    }
    if (!rewrite->injecting)
        return trailers;
    rewrite->request_trailers = copy_fields(rewrite, trailers);
    return inject_fields(rewrite, &rewrite->request_trailers, failure) ? &rewrite->request_trailers
                                                                       : NULL;
}
