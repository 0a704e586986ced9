#include "proxy/http/exchange.h"

#include "proxy/http/answer.h"
#include "proxy/rewrite/rewrite.h"

enum {
    ATTEMPT_LIMIT = 3,
    KEPT_LIMIT = 64 * 1024, /* a larger body is sent only once */
};

static const http_fields no_fields;

static bool start_rewrite(struct http_exchange *exchange, struct failure *failure)
{
    const struct http_message *request = &exchange->route->request;
    enum rotation_state state =
        rotation_admit(&exchange->rotation, exchange->rewrite, request, failure);

    exchange->waits = state == ROTATION_WAITING;
    return exchange->waits ||
           (state == ROTATION_READY && rewrite_request(exchange->rewrite, request, failure));
}

static void wake_owner(void *origins)
{
    origins_wake(origins);
}

bool http_exchange_begin(struct http_exchange *exchange, struct proxy *proxy,
                         struct http_end *client, const struct http_route *route,
                         struct origins *origins, struct failure *failure)
{
    const struct http_site *site = &route->site;
    /* The rules may have changed since the connection to the origin was made. */
    struct host_verdict verdict = host_rules_judge(&proxy->rules, &site->target);

    *exchange = (struct http_exchange){.client = client,
                                       .origins = origins,
                                       .audit = &proxy->audit,
                                       .route = route,
                                       .trailers = &no_fields,
                                       .rotation.waiter = {.wake = wake_owner, .owner = origins},
                                       .can_repeat = true};
    /* An unlisted host is reached only by a dial, which asks. */
    if (verdict.outcome != HOST_ALLOWED && !approvals_is_due(proxy, &site->target)) {
        failure_refuse(failure, proxy, &site->target, &verdict);
        return false;
    }
    exchange->rewrite = rewrite_new(proxy, &site->target, site->is_secure);
    return start_rewrite(exchange, failure);
}

static void release_origin(struct http_exchange *exchange)
{
    if (exchange->origin)
        exchange->origin->calls->release(exchange->origin);
    exchange->origin = NULL;
}

static void put_on_record(const struct http_exchange *exchange, unsigned status)
{
    const struct http_route *route = exchange->route;

    audit_http(exchange->audit, &route->site.target, route->request.method, route->request.target,
               status);
}

void http_exchange_end(struct http_exchange *exchange)
{
    if (exchange->route && !exchange->answering)
        put_on_record(exchange, exchange->client->own_status);
    if (exchange->origin && exchange->origin->reset_code)
        exchange->client->reset_code = exchange->origin->reset_code;
    rewrite_free(exchange->rewrite);
    release_origin(exchange);
    rotation_clear(&exchange->rotation);
    buffer_clear(&exchange->kept);
    *exchange = (struct http_exchange){0};
}

static enum exchange_state fail(const struct http_exchange *exchange)
{
    if (!exchange->answering)
        return EXCHANGE_FAILED;
    return exchange->response_done ? EXCHANGE_DONE : EXCHANGE_BROKEN;
}

static enum exchange_state blame_origin(const struct http_exchange *exchange, const char *problem,
                                        struct failure *failure)
{
    char host[HOST_TARGET_TEXT_SIZE];

    failure_set(failure, FAILURE_ORIGIN, "bad response from %s: %s",
                host_target_format(host, &exchange->route->site.target, 0), problem);
    return EXCHANGE_FAILED;
}

static void forget_request(struct http_exchange *exchange)
{
    exchange->can_repeat = false;
    buffer_clear(&exchange->kept);
}

static void send_piece(struct http_exchange *exchange, struct buffer *piece)
{
    struct http_end *origin = exchange->origin;

    if (exchange->kept.length + piece->length > KEPT_LIMIT)
        forget_request(exchange);
    if (exchange->can_repeat)
        buffer_add(&exchange->kept, piece->bytes, piece->length);
    origin->calls->write_body(origin, piece);
    if (exchange->request_done)
        origin->calls->write_end(origin, exchange->trailers);
}

static bool rewrite_piece(struct http_exchange *exchange, struct buffer *piece,
                          struct failure *failure)
{
    const struct http_message *request = exchange->client->message;

    if (exchange->switched || request->framing == FRAMING_NO_BODY)
        return true;
    if (!rewrite_request_body(exchange->rewrite, piece, exchange->request_done, failure))
        return false;
    if (exchange->request_done)
        exchange->trailers =
            rewrite_request_trailers(exchange->rewrite, &request->trailers, failure);
    return exchange->trailers;
}

static bool wants_request(const struct http_exchange *exchange)
{
    const struct http_end *origin = exchange->origin;

    if (exchange->request_done)
        return false;
    if (!origin)
        return !rewrite_request_head(exchange->rewrite);
    /* The origin may answer before it reads, and the client must be known to be done by then. */
    return origin->calls->has_room(origin) ||
           (!exchange->switched && exchange->client->message->framing == FRAMING_NO_BODY);
}

static enum exchange_state relay_request(struct http_exchange *exchange, struct failure *failure)
{
    while (wants_request(exchange)) {
        struct buffer piece = {0};
        enum end_result result = exchange->client->calls->read_body(exchange->client, &piece);

        if (result == END_WAITING && piece.length == 0)
            break;
        exchange->request_done = result == END_DONE || result == END_CUT;
        if (result == END_BROKEN)
            failure_set(failure, FAILURE_MALFORMED,
                        "bad request: its body is malformed or cut short");
        if (result == END_BROKEN || !rewrite_piece(exchange, &piece, failure)) {
            buffer_clear(&piece);
            return fail(exchange);
        }
        if (exchange->origin)
            send_piece(exchange, &piece);
        else
            buffer_move(&exchange->kept, &piece);
    }
    return EXCHANGE_RUNNING;
}

/* While the rewrite needs the whole body first, no origin can ask the client for it. */
static enum exchange_state collect_request(struct http_exchange *exchange, struct failure *failure)
{
    if (!exchange->continued && !rewrite_request_head(exchange->rewrite) &&
        http_message_lists(&exchange->route->request, "Expect", "100-continue")) {
        exchange->continued = true;
        http_answer_continue(exchange->client);
    }
    return relay_request(exchange, failure);
}

static enum exchange_state find_origin(struct http_exchange *exchange, struct failure *failure)
{
    enum exchange_state state = collect_request(exchange, failure);
    const struct http_message *head = rewrite_request_head(exchange->rewrite);
    struct buffer body = {0};

    if (state != EXCHANGE_RUNNING || !head)
        return state;
    if (!origins_take(exchange->origins, &exchange->route->site, &exchange->origin, failure))
        return EXCHANGE_FAILED;
    if (!exchange->origin)
        return EXCHANGE_RUNNING;
    /* It speaks HTTP/1 after all, so it may have acted on the first attempt. */
    if (exchange->needs_http_2 && !exchange->origin->is_http_2)
        return blame_origin(exchange, "it gave no answer in HTTP", failure);
    exchange->attempts++;
    exchange->origin->calls->write_head(exchange->origin, head);
    buffer_move(&body, &exchange->kept);
    send_piece(exchange, &body);
    return EXCHANGE_RUNNING;
}

static enum exchange_state try_again(struct http_exchange *exchange, enum end_result result,
                                     struct failure *failure)
{
    bool is_unheard = result == END_UNHEARD || result == END_TOO_LATE;
    bool is_safe = is_unheard || result == END_FOREIGN ||
                   (result == END_STALE && http_message_is_idempotent(&exchange->route->request));

    /* Each such connection serves someone, so this request's turn will come. */
    if (result == END_TOO_LATE)
        exchange->attempts--;
    if (!is_safe || !exchange->can_repeat || exchange->attempts == ATTEMPT_LIMIT) {
        /* The origin's own reset tells the client that it may ask again. */
        if (is_unheard && exchange->client->is_http_2)
            return EXCHANGE_BROKEN;
        blame_origin(exchange, exchange->origin->problem, failure);
        return result == END_STALE ? EXCHANGE_STALE : EXCHANGE_FAILED;
    }
    exchange->needs_http_2 |= result == END_FOREIGN;
    release_origin(exchange);
    return EXCHANGE_RUNNING;
}

static enum exchange_state pass_on_head(struct http_exchange *exchange, struct failure *failure)
{
    const struct http_message *response = exchange->origin->message;
    bool switching = response->status == STATUS_SWITCHING;

    forget_request(exchange);
    if (switching && !(rewrite_request_head(exchange->rewrite)->upgrade && response->upgrade &&
                       exchange->request_done))
        return blame_origin(exchange, "it switched protocols unasked", failure);
    if (response->status == STATUS_CONTINUE && exchange->continued)
        return EXCHANGE_RUNNING;
    const struct http_message *head = rewrite_response(exchange->rewrite, response, failure);
    if (!head)
        return EXCHANGE_FAILED;
    exchange->client->calls->write_head(exchange->client, head);
    exchange->answering = switching || response->status >= STATUS_FIRST_FINAL;
    if (exchange->answering)
        put_on_record(exchange, response->status);
    if (switching) {
        exchange->switched = true;
        exchange->request_done = false;
        return relay_request(exchange, failure);
    }
    return EXCHANGE_RUNNING;
}

/* Passes on interim responses, up to and with the head of the final one. */
static enum exchange_state relay_heads(struct http_exchange *exchange, struct failure *failure)
{
    enum exchange_state state = EXCHANGE_RUNNING;

    while (state == EXCHANGE_RUNNING && !exchange->answering &&
           exchange->client->calls->has_room(exchange->client)) {
        enum end_result result = exchange->origin->calls->read_head(exchange->origin);
        if (result == END_WAITING)
            break;
        if (result != END_DONE)
            return try_again(exchange, result, failure);
        state = pass_on_head(exchange, failure);
    }
    return state;
}

static enum exchange_state relay_response(struct http_exchange *exchange, struct failure *failure)
{
    struct http_end *client = exchange->client;
    struct http_end *origin = exchange->origin;
    bool has_body = exchange->switched || origin->message->framing != FRAMING_NO_BODY;

    while (!exchange->response_done && (!has_body || client->calls->has_room(client))) {
        struct buffer piece = {0};
        enum end_result result = origin->calls->read_body(origin, &piece);

        if (result == END_WAITING && piece.length == 0)
            break;
        bool last = result == END_DONE || result == END_CUT;
        if (has_body && !rewrite_response_body(exchange->rewrite, &piece, last, failure)) {
            buffer_clear(&piece);
            return EXCHANGE_BROKEN;
        }
        client->calls->write_body(client, &piece);
        if (result == END_BROKEN)
            return EXCHANGE_BROKEN;
        if (result == END_CUT)
            client->calls->write_cut(client);
        else if (last)
            client->calls->write_end(
                client, rewrite_response_trailers(exchange->rewrite, &origin->message->trailers));
        exchange->response_done = last;
    }
    return EXCHANGE_RUNNING;
}

/* Once nothing more can be moved: whether there is anything left to wait for. */
static enum exchange_state conclude(struct http_exchange *exchange)
{
    struct http_end *origin = exchange->origin;
    enum end_state origin_state = origin->calls->state(origin);

    if (exchange->response_done)
        return exchange->request_done || origin_state == END_GONE ||
                       (origin_state == END_SILENT && !exchange->switched)
                   ? EXCHANGE_DONE
                   : EXCHANGE_RUNNING;
    /* A client that left and one that only stopped sending look alike; the origin decides. */
    if (exchange->request_done && exchange->client->calls->state(exchange->client) == END_SILENT &&
        !origin->calls->fall_silent(origin))
        return EXCHANGE_BROKEN;
    return EXCHANGE_RUNNING;
}

enum exchange_state http_exchange_advance(struct http_exchange *exchange, struct failure *failure)
{
    enum exchange_state state = EXCHANGE_RUNNING;

    if (!exchange->response_done && exchange->client->calls->state(exchange->client) == END_GONE)
        return EXCHANGE_BROKEN;
    if (exchange->waits && !start_rewrite(exchange, failure))
        return EXCHANGE_FAILED;
    if (exchange->waits ||
        (exchange->origin && rotation_pauses(&exchange->rotation, exchange->rewrite)))
        return EXCHANGE_RUNNING;
    if (!rotation_follow(&exchange->rotation, exchange->rewrite, failure))
        return fail(exchange);
    do {
        if (!exchange->origin)
            state = find_origin(exchange, failure);
        if (!exchange->origin)
            return state;
        if (state == EXCHANGE_RUNNING)
            state = relay_request(exchange, failure);
        if (state == EXCHANGE_RUNNING)
            state = relay_heads(exchange, failure);
    } while (!exchange->origin);
    if (state == EXCHANGE_RUNNING && exchange->answering)
        state = relay_response(exchange, failure);
    return state == EXCHANGE_RUNNING ? conclude(exchange) : state;
}
