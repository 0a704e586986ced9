#include "proxy/control/setup.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/wire/blob.h"
#include "proxy/generation.h"
#include "proxy/listener.h"
#include "proxy/net/buffer.h"
#include "proxy/tls/tls.h"

#include <event2/event.h>
#include <stdio.h>
#include <string.h>

enum {
    VALUE_COUNT_LIMIT = 4096,
    VALUE_BYTES_LIMIT = 128 << 20,
};

static bool reject(const struct message *message, struct error *err)
{
    return error_set(err, "the proxy got a malformed or untimely message of type %u",
                     message->type);
}

void setup_init(struct setup *setup, struct proxy *proxy, int authority, int session)
{
    *setup = (struct setup){
        .proxy = proxy, .authority = authority, .session = session, .settlement.trust.earlier = -1};
    proxy->notices.socket = authority;
    proxy->commands.events = proxy->events;
    proxy->commands.authority = authority;
}

int setup_shell(const struct setup *setup)
{
    return setup->delegated ? setup->session : setup->authority;
}

static void clear_batch(struct batch *batch)
{
    arena_free(&batch->arena);
    *batch = (struct batch){0};
}

static bool take_policy(struct batch *draft, const struct message *message, struct error *err)
{
    clear_batch(draft);
    draft->policy = blob_read(&draft->arena, message->fd, PROXY_BLOB_LIMIT, NULL);
    return (draft->policy && message_complete(message)) || reject(message, err);
}

static bool take_value(struct batch *draft, bool is_trusted, struct message *message,
                       struct error *err)
{
    struct given_value value = {.kind = message_get_number(message)};
    bool is_daemons = value.kind == VALUE_STORED || value.kind == VALUE_HANDED ||
                      value.kind == VALUE_SSH_STORED || value.kind == VALUE_REPLACED;

    value.name = arena_strdup(&draft->arena, message_get_text(message));
    value.bytes = blob_read(&draft->arena, message->fd, PROXY_FILE_LIMIT, &value.length);
    if (!value.bytes || !message_complete(message) || value.kind >= VALUE_KINDS ||
        (is_daemons && !is_trusted))
        return reject(message, err);
    draft->value_bytes += value.length;
    if (draft->values.count == VALUE_COUNT_LIMIT || draft->value_bytes > VALUE_BYTES_LIMIT)
        return error_set(err, "the masks take in over 4096 values or 128 MiB; deny some instead");
    VEC_PUSH(&draft->arena, &draft->values, value);
    return true;
}

/* A value's place in this list decides its placeholder, which running commands hold. */
static bool take_seen(struct setup *setup, struct message *message, struct error *err)
{
    struct arena *arena = &setup->proxy->arena;
    struct given_value value = {.kind = message_get_number(message)};

    value.name = arena_strdup(arena, message_get_text(message));
    value.bytes = blob_read(arena, message->fd, PROXY_VARIABLE_LIMIT, &value.length);
    if (!value.bytes || !message_complete(message) ||
        (value.kind != VALUE_VARIABLE && value.kind != VALUE_GH) ||
        setup->settlement.seen.count == PROXY_SEEN_LIMIT)
        return reject(message, err);
    VEC_PUSH(arena, &setup->settlement.seen, value);
    return true;
}

static const char *digest_answer(const struct setup *setup, struct arena *arena)
{
    const struct masks *masks = &setup->settlement.masks;
    struct digest digest;

    digest_start(&digest);
    digest_text(&digest, masks->refusal);
    digest_text(&digest, setup->proxy->tls ? tls_ca_pem(setup->proxy->tls) : NULL);
    VEC_EACH (warning, &masks->warnings)
        digest_text(&digest, *warning);
    VEC_EACH (answer, &masks->answers) {
        digest_text(&digest, answer->name);
        digest_text(&digest, answer->text);
    }
    return digest_name(&digest, arena, sizeof(setup->answered) - 1);
}

/* A placeholder has the length of the first value in its slot, which may be gone by now. */
static bool send_padded(const struct setup *setup)
{
    struct buffer all = {0};

    VEC_EACH (secret, &setup->proxy->secrets)
        if (!secret->withdrawn || secret->lapsed) {
            buffer_add(&all, secret->placeholder, strlen(secret->placeholder));
            buffer_add(&all, " ", 1);
        }
    buffer_add(&all, "", 1);
    bool sent = all.length == 1 || proxy_send_text(setup_shell(setup), PROXY_PADDED, all.bytes);
    buffer_clear(&all);
    return sent;
}

static bool send_answer(const struct setup *setup)
{
    const struct masks *masks = &setup->settlement.masks;
    const struct tls *tls = setup->proxy->tls;
    bool own_ca = tls && tls == setup->settlement.trust.own;
    AUTO_CLOSE int kept = own_ca ? trust_keep(tls) : -1;
    int shell = setup_shell(setup);
    bool good = (!own_ca || kept >= 0) && send_padded(setup);
    struct message message;

    VEC_EACH (warning, &masks->warnings) {
        message_start(&message, PROXY_WARNING);
        message_put_text(&message, *warning);
        good = good && (message.broken || message_send(shell, &message, 0));
    }
    VEC_EACH (one, &masks->answers)
        good = good && proxy_send_masked(shell, one->kind, one->name, one->text);
    message_start(&message, PROXY_READY);
    message_put_number(&message, setup->question);
    message_put_text(&message, masks->refusal ?: "");
    message.fd = kept;
    return good && (!tls || proxy_send_masked(shell, VALUE_CA, "", tls_ca_pem(tls))) &&
           message_send(shell, &message, 0);
}

/* Answers the shell's question as soon as that is possible, and later says when the answer is old.
 */
static bool inform_shell(struct setup *setup, struct error *err)
{
    struct arena arena = {0};
    bool good = true;

    if (setup->settlement.masks.is_incomplete || (!setup->question && !*setup->answered))
        return true;
    const char *digest = digest_answer(setup, &arena);
    if (setup->question) {
        good = send_answer(setup) || error_set(err, "the proxy cannot answer the shell: %m");
        snprintf(setup->answered, sizeof(setup->answered), "%s", digest);
        setup->question = 0;
    } else if (strcmp(setup->answered, digest) != 0 &&
               message_post(setup_shell(setup), PROXY_CHANGED, "")) {
        *setup->answered = '\0';
    }
    arena_free(&arena);
    return good;
}

bool setup_refresh(struct setup *setup, struct error *err)
{
    const given_values *values = &setup->settlement.shell.values;

    lingering_update(&setup->settlement.lingering, values, values, clock_now());
    return settle(&setup->settlement, setup->proxy, err) && inform_shell(setup, err);
}

/* Puts the draft in the place of `current`, and returns whether they differ. */
static bool commit(struct batch *current, struct batch *draft)
{
    bool differs = !current->policy || strcmp(current->policy, draft->policy) != 0 ||
                   !values_all_equal(&current->values, &draft->values);

    if (differs) {
        arena_free(&current->arena);
        *current = *draft;
        draft->arena = (struct arena){0};
    }
    clear_batch(draft);
    return differs;
}

static bool take_delegate(struct setup *setup, struct batch *draft, struct error *err)
{
    if (!setup->delegated) {
        setup->delegated = true;
        setup->proxy->notices.socket = setup->session;
    }
    return !commit(&setup->settlement.daemon, draft) || !setup->settlement.shell.policy ||
           setup_refresh(setup, err);
}

/* The first seed stays, as running commands have placeholders that follow from it. */
static bool take_mask(struct setup *setup, struct batch *draft, struct message *message,
                      struct error *err)
{
    struct settlement *settlement = &setup->settlement;
    const char *seed = message_get_text(message);
    bool is_seeded = *seed && !settlement->seed;

    setup->question = message_get_number(message);
    if (!message_complete(message))
        return reject(message, err);
    if (is_seeded)
        settlement->seed = arena_strdup(&setup->proxy->arena, seed);
    if (!settlement->trust.own && settlement->trust.earlier < 0)
        settlement->trust.earlier = io_take(&message->fd);
    if (!values_all_equal(&settlement->shell.values, &draft->values))
        lingering_update(&settlement->lingering, &settlement->shell.values, &draft->values,
                         clock_now());
    return commit(&settlement->shell, draft) || is_seeded ? setup_refresh(setup, err)
                                                          : inform_shell(setup, err);
}

static bool take_listener(struct setup *setup, struct message *message, struct error *err)
{
    uint32_t kind = message_get_number(message);

    if (!message_complete(message) || message->fd < 0)
        return reject(message, err);
    VEC_PUSH(&setup->proxy->arena, &setup->listeners,
             (struct offered_listener){kind, io_take(&message->fd)});
    return true;
}

static bool take_serve(struct setup *setup, struct error *err)
{
    VEC_EACH (listener, &setup->listeners)
        if (!listener_add(setup->proxy, listener->kind, listener->fd, err))
            return false;
    setup->listeners.count = 0;
    setup->settlement.is_serving = true;
    return !settle_wants_ledger(&setup->settlement, setup->proxy) || setup->proxy->follows_ledger ||
           setup_refresh(setup, err);
}

static void close_pipe(evutil_socket_t fd, short what, void *data)
{
    (void)what;
    (void)data;
    io_close(&fd);
}

/* epoll reports descriptors in the order in which they became ready, so the pipe comes last. */
static bool take_catch_up(const struct setup *setup, struct message *message)
{
    if (event_base_once(setup->proxy->events, message->fd, EV_WRITE, close_pipe, NULL,
                        &(struct timeval){.tv_sec = 1}) == 0)
        message->fd = -1;
    return true;
}

bool setup_take(struct setup *setup, int socket, struct message *message, struct error *err)
{
    bool is_authority = socket == setup->authority;
    bool is_shell = socket == setup_shell(setup);
    bool is_settled = setup->settlement.shell.policy;
    bool is_bare = message->fd < 0 && message_complete(message);
    struct batch *draft = &setup->drafts[!is_authority];

    if (message->type == PROXY_POLICY)
        return take_policy(draft, message, err);
    if (message->type == PROXY_VALUE && draft->policy)
        return take_value(draft, is_authority, message, err);
    if (message->type == PROXY_DELEGATE && draft->policy && is_bare && is_authority &&
        (setup->delegated || !is_settled))
        return take_delegate(setup, draft, err);
    if (message->type == PROXY_MASK && draft->policy && is_shell)
        return take_mask(setup, draft, message, err);
    if (message->type == PROXY_LISTENER && is_shell)
        return take_listener(setup, message, err);
    if (message->type == PROXY_SERVE && is_shell && is_bare && is_settled)
        return take_serve(setup, err);
    if (message->type == PROXY_SEEN && is_shell && !is_settled)
        return take_seen(setup, message, err);
    if (message->type == PROXY_CATCH_UP && message->fd >= 0)
        return take_catch_up(setup, message);
    if (message->type != PROXY_COMMAND)
        return reject(message, err);
    notices_forget(&setup->proxy->notices);
    return true;
}

void setup_clear(struct setup *setup)
{
    struct settlement *settlement = &setup->settlement;

    commands_stop(&setup->proxy->commands);
    commands_sweep(&setup->proxy->commands);
    clear_batch(&setup->drafts[0]);
    clear_batch(&setup->drafts[1]);
    clear_batch(&settlement->daemon);
    clear_batch(&settlement->shell);
    arena_free(&settlement->trust.arena);
    arena_free(&settlement->lingering.arena);
    io_close(&settlement->trust.earlier);
    generation_release(setup->proxy->generation);
    setup->proxy->generation = NULL;
}
