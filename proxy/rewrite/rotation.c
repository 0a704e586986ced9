#include "proxy/rewrite/rotation.h"

#include "proxy/generation.h"
#include "proxy/mask/ledger.h"
#include "proxy/rewrite/forms.h"
#include "proxy/rewrite/inject.h"
#include "proxy/rewrite/rewriter.h"

#include <string.h>
#include <strings.h>

static bool holds_placeholder(struct rewrite *rewrite, const char *text, const char *name)
{
    static const char basic[] = "Basic ";
    const char *login = NULL;

    if (!strncasecmp(text, basic, strlen(basic)))
        login =
            forms_from_base64(&rewrite->arena, forms_trim(&rewrite->arena, text + strlen(basic)));
    VEC_EACH (secret, &rewrite->proxy->secrets)
        if (!strcmp(secret->name, name) && strstr(login ?: text, secret->placeholder))
            return true;
    return false;
}

static bool names_secret(struct rewrite *rewrite, const char *name)
{
    VEC_EACH (field, &rewrite->request.headers)
        if (holds_placeholder(rewrite, field->value, name))
            return true;
    return false;
}

/* Neither a body nor an AWS signature shows in the head which secrets it takes. */
static bool might_need(const struct rewrite *rewrite, const struct secret *secret)
{
    const char *login = "";

    http_message_find(&rewrite->request, "Authorization", &login);
    return (secret->body && rewrite->request.framing != FRAMING_NO_BODY) ||
           !strncmp(login, "AWS4-", strlen("AWS4-"));
}

static enum rotation_state await_command(struct rotation *rotation, struct rewrite *rewrite,
                                         const struct secret *secret, struct failure *failure)
{
    struct secret_command *command = commands_find(&rewrite->proxy->commands, secret->name);
    bool is_named = names_secret(rewrite, secret->name);

    if (!command || (!is_named && (command->cause[0] || !might_need(rewrite, secret))))
        return ROTATION_READY;
    /* A request waits for one run, and no more. */
    if (command->ended <= rotation->endings) {
        commands_hurry(command);
        if (command->run)
            return ROTATION_WAITING;
    }
    if (!is_named)
        return ROTATION_READY;
    exchange_refuse(rewrite, failure,
                    "%s has no value, or one that has expired, as its command (%s) failed: %s",
                    secret->name, secret->source,
                    command->cause[0] ? command->cause : "its value expired at once");
    return ROTATION_REFUSED;
}

/* A response may hold a value that another session has just sent to the host. */
static bool is_behind(const struct rotation *rotation, struct proxy *proxy)
{
    /* Once for each wait, so that busy neighbours hold up nothing for long. */
    if (!rotation->waiter.event && proxy->follows_ledger && ledger_has_news(proxy->ledger))
        commands_announce_change(&proxy->commands);
    return proxy->commands.is_change_due;
}

bool rotation_pauses(struct rotation *rotation, struct rewrite *rewrite)
{
    bool pauses = is_behind(rotation, rewrite->proxy);

    if (pauses)
        commands_wait(&rewrite->proxy->commands, &rotation->waiter);
    else
        commands_stop_waiting(&rotation->waiter);
    return pauses;
}

enum rotation_state rotation_admit(struct rotation *rotation, struct rewrite *rewrite,
                                   const struct http_message *request, struct failure *failure)
{
    struct proxy *proxy = rewrite->proxy;

    if (!rotation->waiter.event)
        rotation->endings = proxy->commands.endings;
    enum rotation_state state = is_behind(rotation, proxy) ? ROTATION_WAITING : ROTATION_READY;
    rewrite->request = *request;
    VEC_EACH (secret, &proxy->secrets)
        if (state == ROTATION_READY && secret->lapsed && (rewrite->secure || secret->plaintext) &&
            secret_has_host(secret, &rewrite->target))
            state = await_command(rotation, rewrite, secret, failure);
    if (state == ROTATION_WAITING) {
        commands_wait(&proxy->commands, &rotation->waiter);
        return state;
    }
    commands_stop_waiting(&rotation->waiter);
    rotation->generation = generation_hold(proxy->generation);
    rotation->followed = proxy->generation ? proxy->generation->number : 0;
    return state;
}

/* A value that has only expired does not end a download that it began. */
static bool is_revoked(const struct rewrite *rewrite, const struct secret *used)
{
    VEC_EACH (secret, &rewrite->proxy->secrets)
        if (!strcmp(secret->name, used->name) &&
            (secret->lapsed ? secret_has_host(secret, &rewrite->target)
                            : !strcmp(secret->slot, used->slot) &&
                                  secret_goes_to(secret, &rewrite->target, rewrite->secure)))
            return false;
    return true;
}

static const struct secret *find_revoked(const struct rewrite *rewrite)
{
    if (rewrite->signing && is_revoked(rewrite, aws_signing_key(rewrite->signing)))
        return aws_signing_key(rewrite->signing);
    VEC_EACH (used, &rewrite->audited)
        if (is_revoked(rewrite, *used))
            return *used;
    return NULL;
}

/* Where the length is promised, a placeholder stays if the new value has another length. */
static void renew_body_pairs(struct rewrite *rewrite)
{
    bool may_resize = exchange_body_kind(&rewrite->request) == BODY_TEXT &&
                      (rewrite->holding || rewrite->request.framing == FRAMING_CHUNKED);

    VEC_EACH (pair, &rewrite->body.pairs) {
        const char *text = pair->from;
        VEC_EACH (secret, &rewrite->proxy->secrets)
            if (!strcmp(secret->placeholder, pair->from) && secret->body &&
                inject_may_go(rewrite, secret) &&
                (may_resize || strlen(secret->value) == pair->from_length))
                text = arena_strdup(&rewrite->arena, secret->value);
        pair->cosmetic = text == pair->from;
        pair->to = text;
        pair->to_length = strlen(text);
    }
}

static bool is_expected(const struct rewrite *rewrite, const struct swap_pair *echo)
{
    const struct swap *swap = echo->secret->roots ? &rewrite->echoes : &rewrite->own_echoes;

    VEC_EACH (pair, &swap->pairs)
        if (!strcmp(pair->from, echo->from))
            return true;
    return false;
}

/* Returns false if it is too late for the response to be searched for a new value. */
static bool expect_new_echoes(struct rewrite *rewrite)
{
    struct arena *arena = &rewrite->arena;
    size_t longest = swap_longest(&rewrite->echoes);
    struct swap added = {0};

    VEC_EACH (echo, &rewrite->proxy->rewriter->echoes) {
        if (!secret_is_meant_for(echo->secret, &rewrite->target) || is_expected(rewrite, echo))
            continue;
        /* The pair must outlast its generation. Of its secret, only `roots` is read. */
        struct secret *secret = arena_alloc(arena, sizeof(*secret));
        secret->roots = echo->secret->roots;
        struct swap_pair pair =
            swap_pair_of(arena_strdup(arena, echo->from), arena_strdup(arena, echo->to), secret);
        exchange_expect_echo(rewrite, pair);
        swap_add(&added, arena, pair);
    }
    if (!added.pairs.count)
        return true;
    if (rewrite->response.status >= STATUS_FIRST_FINAL && rewrite->response.has_length)
        swap_keep_length(&rewrite->echoes);
    if (rewrite->compressed || rewrite->frames.kind)
        leak_check_post(&rewrite->leak_check, arena, &added);
    return rewrite->watching && !(rewrite->widened && swap_longest(&added) > longest);
}

bool rotation_follow(struct rotation *rotation, struct rewrite *rewrite, struct failure *failure)
{
    const struct generation *current = rewrite->proxy->generation;

    if (!current || current->number == rotation->followed)
        return true;
    rotation->followed = current->number;
    const struct secret *revoked = find_revoked(rewrite);
    if (revoked)
        return exchange_refuse(rewrite, failure,
                               "its secret %s was removed, or no longer goes there (%s)",
                               revoked->name, revoked->source);
    renew_body_pairs(rewrite);
    return expect_new_echoes(rewrite) ||
           exchange_refuse(rewrite, failure,
                           "its host has a new secret, which this response could give away; send "
                           "it again");
}

void rotation_clear(struct rotation *rotation)
{
    commands_stop_waiting(&rotation->waiter);
    generation_release(rotation->generation);
    rotation->generation = NULL;
}
