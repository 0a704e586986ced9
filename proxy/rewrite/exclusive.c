#include "proxy/rewrite/exclusive.h"

#include "lib/host/percent.h"
#include "proxy/rewrite/forms.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Names are compared in lower case and without punctuation, as servers read "_" for "-". */

/* A header is a credential if its name ends so, as X-Goog-Api-Key and X-Auth-Token do. */
static const char *const header_endings[] = {
    "authorization", "authentication", "auth",        "key", "token", "secret",
    "password",      "credential",     "credentials", "jwt", NULL,
};

static const char *const harmless_headers[] = {
    "secwebsocketkey",     /* a nonce */
    "idempotencykey",      /* Anthropic's and OpenAI's libraries send one with each retry */
    "xidempotencykey",     /* the same, in its older spelling */
    "copilotsessiontoken", /* Copilot's choice of a model, which counts only beside a login */
    "proxyauthorization",  /* goes no further than this proxy */
    NULL,
};

/* Whole names, since pageToken and its like are no credentials. */
static const char *const parameters[] = {
    "key",
    "apikey",
    "xapikey",
    "xgoogapikey",
    "subscriptionkey",
    "token",
    "accesstoken",
    "authtoken",
    "bearertoken",
    "oauthtoken",
    "auth",
    "authorization",
    "jwt",
    "password",
    "clientsecret",
    "sig",
    "awsaccesskeyid",
    "xamzcredential",
    "xgoogcredential", /* presigned URLs */
    "httpheaders",     /* Google's APIs take any header from this one */
    NULL,
};

static const char *const schemes[] = {"bearer", "token", "key", "apikey", NULL};

/* What clients put in the half of a Basic login that the key leaves free. */
static const char *const login_fillers[] = {
    "", "x", "api", "apikey", "git", "oauth2", "token", "user", "xaccesstoken", "xoauthbasic", NULL,
};

/* A subprotocol with one of these in its name announces a credential. */
static const char *const protocol_words[] = {"key", "token", "bearer", "auth", "secret", NULL};

enum {
    LONGEST_PROTOCOL_NAME = 24 /* a longer word is taken for a bare key */
};

struct check {
    struct arena *arena;
    const struct request_entry *entry;
    const secret_list *secrets;
    const struct host_target *target;
    const struct secret *accounts; /* a placeholder that was met, whose value the account chose */
};

bool exclusive_admits(const struct request_entry *entry, const struct secret *secret)
{
    return !secret->accounts || entry->scope != SCOPE_MANAGED;
}

static const char *plain_name(struct arena *arena, const char *name, size_t length)
{
    char *plain = arena_alloc(arena, length + 1);

    for (size_t i = 0, kept = 0; i < length; i++)
        if (isalnum((unsigned char)name[i]))
            plain[kept++] = (char)tolower((unsigned char)name[i]);
    return plain;
}

static bool is_listed(const char *const *list, const char *name)
{
    while (*list && strcmp(*list, name) != 0)
        list++;
    return *list;
}

/* A mask may leave a token's start to show, for a client that tells its kind by that. */
static bool stands_for(const char *text, const struct secret *secret)
{
    size_t shown = secret->prefix ? strlen(secret->prefix) : 0;

    return !strcmp(text, secret->placeholder) || (shown && !strncmp(text, secret->prefix, shown) &&
                                                  !strcmp(text + shown, secret->placeholder));
}

/* An empty text is no credential at all. */
static bool is_ours(struct check *check, const char *text)
{
    VEC_EACH (secret, check->secrets) {
        if (!stands_for(text, secret) || !secret_is_meant_for(secret, check->target))
            continue;
        if (exclusive_admits(check->entry, secret))
            return true;
        check->accounts = secret;
    }
    return !*text;
}

static bool is_our_login_half(struct check *check, const char *half)
{
    return is_ours(check, half) ||
           is_listed(login_fillers, plain_name(check->arena, half, strlen(half)));
}

static bool is_our_login(struct check *check, const char *encoded)
{
    const char *login = forms_from_base64(check->arena, encoded);
    const char *colon = login ? strchr(login, ':') : NULL;

    return colon &&
           is_our_login_half(check, arena_strndup(check->arena, login, (size_t)(colon - login))) &&
           is_our_login_half(check, colon + 1);
}

/* The key's id says whose account it is. */
static bool is_our_aws_signature(struct check *check, const char *parts)
{
    static const char label[] = "Credential=";

    if (strncmp(parts, label, strlen(label)) != 0)
        return false;
    const char *id = parts + strlen(label);
    return !strcasestr(id, "Credential") &&
           is_ours(check, arena_strndup(check->arena, id, strcspn(id, "/")));
}

/* A placeholder alone, or after the name of a scheme. */
static bool is_our_value(struct check *check, const char *value)
{
    size_t length = strcspn(value, " \t");
    const char *scheme = plain_name(check->arena, value, length);
    const char *rest = forms_trim(check->arena, value + length);

    if (!strcmp(scheme, "basic"))
        return is_our_login(check, rest);
    if (!strcmp(scheme, "aws4hmacsha256"))
        return is_our_aws_signature(check, rest);
    return is_ours(check, is_listed(schemes, scheme) ? rest : value);
}

static bool are_our_cookies(struct check *check, const char *value)
{
    char *rest = arena_strdup(check->arena, value);

    for (const char *cookie; (cookie = strtok_r(rest, ";, \t", &rest));) {
        const char *equals = strchr(cookie, '=');
        if (!is_ours(check, equals ? equals + 1 : cookie))
            return false;
    }
    return true;
}

/*
 * Browsers can set no header on a WebSocket, so APIs take a key among its subprotocols: after a
 * label and a dot, as in "openai-insecure-api-key.KEY", or as the next one, as in "token, KEY".
 */
static bool are_our_protocols(struct check *check, const char *value)
{
    char *rest = arena_strdup(check->arena, value);

    for (const char *name; (name = strtok_r(rest, ", \t", &rest));) {
        const char *announced = NULL;
        if (is_ours(check, name))
            continue;
        for (const char *const *word = protocol_words; *word && !announced; word++)
            announced = strcasestr(name, *word);
        if (strcspn(name, ".") > LONGEST_PROTOCOL_NAME)
            return false;
        if (!announced)
            continue;
        const char *dot = strchr(announced, '.');
        const char *key = dot ? dot + 1 : strtok_r(rest, ", \t", &rest);
        if (!key || !is_ours(check, key))
            return false;
    }
    return true;
}

static bool ends_with(const char *text, const char *ending)
{
    return strlen(text) >= strlen(ending) && !strcmp(text + strlen(text) - strlen(ending), ending);
}

static bool is_credential_header(const char *name, const string_list *named)
{
    VEC_EACH (header, named)
        if (!strcmp(name, *header))
            return true;
    for (const char *const *ending = header_endings; *ending; ending++)
        if (ends_with(name, *ending))
            return !is_listed(harmless_headers, name);
    return false;
}

static const char *find_foreign_field(struct check *check, const http_fields *fields,
                                      const string_list *named)
{
    VEC_EACH (field, fields) {
        const char *name = plain_name(check->arena, field->name, strlen(field->name));
        bool passes;
        if (!strcmp(name, "cookie"))
            passes = are_our_cookies(check, field->value);
        else if (!strcmp(name, "secwebsocketprotocol"))
            passes = are_our_protocols(check, field->value);
        else
            passes = !is_credential_header(name, named) || is_our_value(check, field->value);
        if (!passes)
            return arena_printf(check->arena, "the header %.100s", field->name);
    }
    return NULL;
}

static const char *find_foreign_parameter(struct check *check, const char *path)
{
    const char *query = strchr(path, '?');
    char *rest = arena_strdup(check->arena, query ? query + 1 : "");

    for (const char *parameter; (parameter = strtok_r(rest, "&;", &rest));) {
        size_t length = strcspn(parameter, "=");
        const char *value = parameter + length + (parameter[length] == '=');
        const char *name = percent_decode(check->arena, parameter, &length);
        /* Rails and PHP read "key[0]" as "key". */
        const char *index = memchr(name, '[', length);
        name = plain_name(check->arena, name, index ? (size_t)(index - name) : length);
        if (is_listed(parameters, name) && !is_ours(check, value))
            return arena_printf(check->arena, "the parameter %s", name);
    }
    return NULL;
}

const char *exclusive_judge(const request_entries *entries, const struct request_entry *entry,
                            const secret_list *secrets, const struct host_target *target,
                            const char *path, const http_fields *fields, struct arena *arena)
{
    struct check check = {.arena = arena, .entry = entry, .secrets = secrets, .target = target};
    string_list named = requests_key_headers(entries, target, arena);

    VEC_EACH (header, &named)
        *header = plain_name(arena, *header, strlen(*header));
    const char *place =
        find_foreign_field(&check, fields, &named) ?: find_foreign_parameter(&check, path);
    if (!place)
        return NULL;
    if (check.accounts)
        return arena_printf(arena,
                            "%s holds %s, whose value is the account's own, and %s admits only "
                            "root's; ask an admin to store one with sbxctl secret set",
                            place, check.accounts->name, requests_name(entry, arena));
    return arena_printf(arena,
                        "%s holds a credential that is not this sandbox's, and %s admits no "
                        "other; send a masked one, or none",
                        place, requests_name(entry, arena));
}
