#include "proxy/control/setup.h"

#include "lib/base/io.h"
#include "lib/policy/encoding.h"
#include "lib/wire/blob.h"
#include "proxy/control/policy.h"
#include "proxy/listener.h"
#include "proxy/mask/entries.h"
#include "proxy/mask/trust.h"
#include "proxy/net/connection_table.h"
#include "proxy/rewrite/rewriter.h"
#include "proxy/tls/tls.h"
#include "proxy/upstream/upstream.h"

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

static bool has_roots(const struct setup *setup)
{
    return values_find(&setup->values, VALUE_STORED, NULL) != NULL;
}

int setup_shell(const struct setup *setup)
{
    return setup->delegated ? setup->session : setup->authority;
}

/* The policy of whoever is speaking now. */
static const struct policy **speakers_policy(struct setup *setup)
{
    return setup->delegated ? &setup->session_policy : &setup->authority_policy;
}

static bool read_policy(struct setup *setup, const struct policy **slot,
                        const struct message *message, struct error *err)
{
    struct proxy *proxy = setup->proxy;
    struct arena *later = &setup->later[slot == &setup->session_policy];
    struct arena replaced = *later;
    struct arena *arena = setup->complete ? later : &proxy->arena;
    const struct host_rules before = proxy->rules;
    struct arena scratch = {0};

    *later = (struct arena){0};
    struct policy *policy = arena_alloc(arena, sizeof(*policy));
    const char *text = blob_read(&scratch, message->fd, PROXY_BLOB_LIMIT, NULL);
    bool good = text && message_complete(message) ? policy_decode(policy, arena, text, err)
                                                  : reject(message, err);

    *slot = policy;
    good = good && control_join_rules(&proxy->rules, arena, setup->authority_policy,
                                      setup->session_policy, err);
    if (setup->complete)
        good = good && control_join_requests(&proxy->rewriter->requests, arena,
                                             setup->authority_policy, setup->session_policy, err);
    if (good)
        connection_table_review(proxy, &before);
    else
        proxy->rules = (struct host_rules){0};
    approvals_review(proxy);
    arena_free(&scratch);
    /* After a failure the proxy ends, and until then the old request rules may still stand. */
    if (good)
        arena_free(&replaced);
    return good;
}

static bool take_value(struct setup *setup, struct message *message, struct error *err)
{
    struct proxy *proxy = setup->proxy;
    struct given_value value = {.kind = message_get_number(message)};

    value.name = arena_strdup(&proxy->arena, message_get_text(message));
    value.bytes = blob_read(&proxy->arena, message->fd, PROXY_FILE_LIMIT, &value.length);
    if (!value.bytes || !message_complete(message) || value.kind >= VALUE_KINDS ||
        (setup->delegated && value.kind < VALUE_VARIABLE))
        return reject(message, err);
    setup->value_bytes += value.length;
    if (setup->values.count == VALUE_COUNT_LIMIT || setup->value_bytes > VALUE_BYTES_LIMIT)
        return error_set(err, "the masks take in over 4096 values or 128 MiB; deny some instead");
    if (!setup->delegated ||
        control_session_may_give(setup->authority_policy, value.kind, has_roots(setup)))
        VEC_PUSH(&proxy->arena, &setup->values, value);
    else
        notices_send(&proxy->notices,
                     arena_printf(&proxy->arena,
                                  "%s is ignored: here only managed policy says whom the proxy "
                                  "trusts",
                                  value.name));
    return true;
}

static void settle_policy(struct setup *setup)
{
    struct proxy *proxy = setup->proxy;

    proxy->policy = setup->delegated
                        ? control_join_policies(&proxy->arena, setup->authority_policy,
                                                setup->session_policy, has_roots(setup))
                        : *setup->authority_policy;
}

static bool answer(const struct setup *setup, const mask_answers *answers)
{
    const struct proxy *proxy = setup->proxy;
    int shell = setup_shell(setup);
    bool own_ca = proxy->tls && !values_find(&setup->values, VALUE_CA_KEY, NULL);
    AUTO_CLOSE int kept = own_ca ? trust_keep(proxy) : -1;
    struct message ready;

    if (own_ca && kept < 0)
        return false;
    VEC_EACH (one, answers)
        if (!proxy_send_masked(shell, one->kind, one->name, one->text))
            return false;
    message_start(&ready, PROXY_READY);
    ready.fd = kept;
    return (!proxy->tls || proxy_send_masked(shell, VALUE_CA, "", tls_ca_pem(proxy->tls))) &&
           message_send(shell, &ready, 0);
}

static bool take_mask(struct setup *setup, struct message *message, struct error *err)
{
    struct proxy *proxy = setup->proxy;
    const char *seed = message_get_text(message);
    mask_answers answers = {0};

    if (!message_complete(message))
        return reject(message, err);
    setup->masked = true;
    settle_policy(setup);
    return trust_start(proxy, &setup->values, message->fd, err) &&
           mask_entries(proxy, &setup->values, seed, &answers, err) &&
           (answer(setup, &answers) || error_set(err, "the proxy cannot answer the shell: %m"));
}

static bool take_listener(struct setup *setup, struct message *message, struct error *err)
{
    uint32_t kind = message_get_number(message);

    if (!message_complete(message) || message->fd < 0)
        return reject(message, err);
    return listener_add(setup->proxy, kind, io_take(&message->fd), err);
}

static bool take_serve(struct setup *setup, struct error *err)
{
    setup->complete = true;
    if (!setup->masked) {
        /* No command has a placeholder, so no value is of use. */
        settle_policy(setup);
        if (!trust_start(setup->proxy, &setup->values, -1, err))
            return false;
    }
    return rewriter_start(setup->proxy, err) && upstream_start(setup->proxy, err);
}

static bool delegate(struct setup *setup)
{
    setup->delegated = true;
    setup->proxy->notices.socket = setup->session;
    audit_start(&setup->proxy->audit, setup->proxy->events, setup->authority);
    return true;
}

bool setup_take(struct setup *setup, struct message *message, struct error *err)
{
    bool bare = message->fd < 0 && message_complete(message);

    if (!*speakers_policy(setup))
        return message->type == PROXY_POLICY
                   ? read_policy(setup, speakers_policy(setup), message, err)
                   : reject(message, err);
    if (message->type == PROXY_VALUE && !setup->masked)
        return take_value(setup, message, err);
    if (message->type == PROXY_DELEGATE && bare && !setup->masked && !setup->delegated)
        return delegate(setup);
    if (message->type == PROXY_MASK && !setup->masked)
        return take_mask(setup, message, err);
    if (message->type == PROXY_LISTENER)
        return take_listener(setup, message, err);
    if (message->type == PROXY_SERVE && bare)
        return take_serve(setup, err);
    return reject(message, err);
}

bool setup_take_update(struct setup *setup, int socket, struct message *message, struct error *err)
{
    bool is_authority = socket == setup->authority;

    if (message->type == PROXY_POLICY)
        return read_policy(setup, is_authority ? &setup->authority_policy : &setup->session_policy,
                           message, err);
    if (message->type != PROXY_COMMAND)
        return reject(message, err);
    notices_forget(&setup->proxy->notices);
    return true;
}
