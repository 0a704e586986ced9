#include "proxy/rewrite/inject.h"

#include "proxy/rewrite/exclusive.h"
#include "proxy/rewrite/forms.h"
#include "proxy/rewrite/rewriter.h"

#include <string.h>
#include <strings.h>

enum {
    FIELDS_LIMIT = 256 * 1024 /* bytes of values, after the swap */
};

static const char basic_scheme[] = "Basic ";

bool inject_may_go(const struct rewrite *rewrite, const struct secret *secret)
{
    const struct request_entry *exclusive = exchange_exclusive_entry(rewrite);

    /* A value of the account's choice could add a credential to a header that was judged. */
    return (!exclusive || exclusive_admits(exclusive, secret)) &&
           secret_goes_to(secret, &rewrite->target, rewrite->secure) &&
           !host_rules_only_let_through(&rewrite->proxy->rules, &rewrite->target) &&
           (!secret->path ||
            (rewrite->plain_path && secret_goes_to_path(secret, rewrite->plain_path))) &&
           !aws_only_signs(&rewrite->proxy->rewriter->aws, secret);
}

/* The origin's own refusal would not say why. */
static void explain_withheld(struct rewrite *rewrite, const struct secret *secret,
                             const char *header)
{
    struct failure notice;

    if (secret->withdrawn && !secret_has_host(secret, &rewrite->target))
        return;
    if (secret->withdrawn)
        failure_set(&notice, FAILURE_BLOCKED,
                    "%s got only the placeholder of %s: the secret was removed, or no longer goes "
                    "there (%s)",
                    rewrite->target.name, secret->name, secret->source);
    else if (secret->indistinct)
        failure_set(&notice, FAILURE_BLOCKED,
                    "%s got only the placeholder of %s: its value is too short or common to be "
                    "kept out of a response (%s)",
                    rewrite->target.name, secret->name, secret->source);
    else if (inject_may_go(rewrite, secret))
        failure_set(
            &notice, FAILURE_BLOCKED,
            "%s got only the placeholder of %s: the header %s is not in its \"headers\" (%s)",
            rewrite->target.name, secret->name, header, secret->source);
    else if (!rewrite->secure && !secret->plaintext)
        failure_set(&notice, FAILURE_BLOCKED,
                    "%s got only the placeholder of %s: use HTTPS, or see "
                    "credentials.allowPlaintextInject",
                    rewrite->target.name, secret->name);
    else
        return;
    failure_tell(&notice, rewrite->proxy, &rewrite->target);
}

/* A withdrawn value shares its placeholder with the one that has replaced it. */
static bool is_replaced(const struct rewrite *rewrite, const struct secret *secret)
{
    if (!secret->withdrawn)
        return false;
    VEC_EACH (other, &rewrite->proxy->secrets)
        if (!other->withdrawn && !strcmp(other->placeholder, secret->placeholder) &&
            secret_has_host(other, &rewrite->target))
            return true;
    return false;
}

static bool breaks_framing(const char *text)
{
    for (; *text; text++)
        if (((unsigned char)*text < ' ' && *text != '\t') || *text == 0x7f)
            return true;
    return false;
}

/* Returns the text with its secrets, or NULL. Adds to `forms` what a login of them needs. */
static const char *inject_text(struct rewrite *rewrite, const char *header, const char *text,
                               swap_pairs *forms, struct failure *failure)
{
    struct arena *arena = &rewrite->arena;
    struct swap swap = {0};

    VEC_EACH (secret, &rewrite->proxy->secrets) {
        if (!strstr(text, secret->placeholder))
            continue;
        if (inject_may_go(rewrite, secret) && secret_goes_in_header(secret, header))
            swap_add(&swap, arena,
                     swap_pair_of(secret->placeholder, forms_trim(arena, secret->value), secret));
        else if (!is_replaced(rewrite, secret))
            explain_withheld(rewrite, secret, header);
    }
    if (swap.pairs.count == 0)
        return text;
    text = swap_text(&swap, arena, text);
    for (const struct swap_pair *pair; (pair = swap_take_used(&swap));) {
        if (breaks_framing(pair->to)) {
            exchange_refuse(rewrite, failure,
                            "the secret of %s holds a line end or another control character, which "
                            "no header can carry; mask only the token, with \"extract\" (%s)",
                            pair->secret->name, pair->secret->source);
            return NULL;
        }
        if (forms)
            forms_list_for_login(forms, arena, pair->secret);
        exchange_use(rewrite, pair->secret);
    }
    if (!text)
        exchange_refuse(rewrite, failure, "its secrets make its headers too large");
    return text;
}

static const char *inject_field(struct rewrite *rewrite, const struct http_field *field,
                                struct failure *failure)
{
    struct arena *arena = &rewrite->arena;
    const char *encoded = NULL;
    const char *login = NULL;
    swap_pairs forms = {0};

    if (!strncasecmp(field->value, basic_scheme, strlen(basic_scheme))) {
        encoded = forms_trim(arena, field->value + strlen(basic_scheme));
        login = forms_from_base64(arena, encoded);
    }
    const char *real = inject_text(rewrite, field->name, login ? login : field->value,
                                   login ? &forms : NULL, failure);
    if (!real || !login)
        return real;
    if (real == login)
        return inject_text(rewrite, field->name, field->value, NULL, failure);
    const char *sent = forms_to_base64(arena, real, strlen(real));
    VEC_EACH (form, &forms)
        exchange_expect_echo(rewrite, *form);
    exchange_expect_login(rewrite, sent, encoded);
    return forms_trim(arena, arena_printf(arena, "%s%s", basic_scheme, sent));
}

bool inject_fields(struct rewrite *rewrite, http_fields *fields, struct failure *failure)
{
    size_t size = 0;

    VEC_EACH (field, fields) {
        const char *value = inject_field(rewrite, field, failure);
        if (!value)
            return false;
        field->value = value;
        size += strlen(value);
        if (size > FIELDS_LIMIT)
            return exchange_refuse(rewrite, failure, "its secrets make its headers too large");
    }
    return true;
}

void inject_prepare_body(struct rewrite *rewrite)
{
    const struct http_message *request = &rewrite->request;
    enum body_kind kind = exchange_body_kind(request);
    const char *coding = "identity";

    http_message_find(request, "Content-Encoding", &coding);
    if (request->framing == FRAMING_NO_BODY || strcasecmp(coding, "identity") != 0)
        return;
    VEC_EACH (secret, &rewrite->proxy->secrets) {
        if (!secret->body || !inject_may_go(rewrite, secret))
            continue;
        struct swap_pair pair = swap_pair_of(secret->placeholder, secret->value, secret);
        if (kind == BODY_TEXT || pair.from_length == pair.to_length)
            swap_add(&rewrite->body, &rewrite->arena, pair);
    }
    if (kind == BODY_GRPC && rewrite->body.pairs.count)
        rewrite->body_frames.kind = FRAMES_GRPC_REQUEST;
}

bool inject_body(struct rewrite *rewrite, struct buffer *piece, bool last, struct failure *failure)
{
    const char *problem = NULL;

    if (rewrite->body_frames.kind)
        problem = frames_feed(&rewrite->body_frames, &rewrite->body, piece, last);
    else if (!swap_feed(&rewrite->body, piece, last))
        problem = "its secrets make its body grow too fast";
    if (problem)
        return exchange_refuse(rewrite, failure, "%s", problem);
    for (const struct swap_pair *pair; (pair = swap_take_used(&rewrite->body));)
        exchange_use(rewrite, pair->secret);
    return true;
}
