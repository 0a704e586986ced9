#include "lib/daemon/audit/secrets.h"

#include "lib/base/text.h"
#include "lib/credentials/names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define VALUE_SIGNS ALPHANUMERIC "_-.~+/=%!@#^*$?"
#define MARK "[secret]"

enum {
    LEAST_VALUE = 6,
    LEAST_TOKEN = 16, /* after its prefix */
    LEAST_RANDOM = 30,
    LEAD_SIZE = 64,
};

/* How a name ends whose value is a secret: after "=" or ":", or as the next word of an option. */
static const char *const labels[] = {"token",      "secret",     "password",     "passwd",
                                     "apikey",     "api_key",    "api-key",      "access_key",
                                     "secret_key", "secret-key", "access-key",   "private_key",
                                     "passphrase", "cookie",     "authorization"};

/* Words between Authorization and its value. */
static const char *const schemes[] = {"bearer ", "basic ", "token "};

/* How services start their tokens. "eyJ" is a JWT. */
static const char *const prefixes[] = {
    "ghp_",     "gho_",      "ghs_",     "ghu_",  "ghr_",        "github_pat_",
    "glpat-",   "sk-ant-",   "sk-proj-", "xoxb-", "xoxp-",       "pypi-AgE",
    "sk_live_", "AIza",      "eyJ",      "xapp-", "sk-svcacct-", "sk-or-v1-",
    "rk_live_", "dckr_pat_", "dop_v1_",  "ya29.", "hvs.",        "AGE-SECRET-KEY-"};

/* These start ordinary names too, so only a long run of letters and digits may follow. */
static const char *const short_prefixes[] = {"sk-", "hf_", "npm_", "gsk_", "xai-"};

/* A pass over a text, which follows its quotes as a shell would. */
struct scan {
    const char *start;
    const char *value;   /* if the text is one argument: where the rest of it may be one value */
    char quote;          /* that is open, or 0 */
    const char *quoted;  /* the first byte after that */
    const char *escaped; /* the byte after the last backslash */
    bool in_key;         /* within the armour of a private key */
};

/* Takes the word off the end of the text that runs from `start` to `*end`, if it is there. */
static bool take_end(const char *start, const char **end, const char *word)
{
    size_t length = strlen(word);

    if ((size_t)(*end - start) < length ||
        (length && ((*end)[-1] | ' ') != (word[length - 1] | ' ')) ||
        strncasecmp(*end - length, word, length) != 0)
        return false;
    *end -= length;
    return true;
}

/* As in "STRIPE_KEY=", by the rules for a caller's variables. `sign` is the name's end. */
static bool assigns_secret(const char *start, const char *sign, const char *value)
{
    char name[LEAD_SIZE + 1];
    char lead[LEAD_SIZE];
    const char *first = sign;

    while (first > start && sign - first < LEAD_SIZE &&
           (isalnum((unsigned char)first[-1]) || first[-1] == '_'))
        first--;
    if (*sign != '=' || !isupper((unsigned char)*first))
        return false;
    *(char *)mempcpy(name, first, (size_t)(sign - first)) = '\0';
    snprintf(lead, sizeof(lead), "%.*s", LEAD_SIZE - 1, value);
    lead[strcspn(lead, " \t\n'\"")] = '\0';
    return credential_name_is_secret(name, lead);
}

static bool follows_label(const char *start, const char *at)
{
    const char *sign = at;

    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (take_end(start, &sign, schemes[i]) && sign - start > 1 && sign[-2] == ':')
            at = sign;
        else
            sign = at;
    while (sign > start && at - sign < 4 && strchr("=: \"'", sign[-1]))
        sign--;
    for (size_t i = 0; sign < at && i < COUNT_OF(labels); i++) {
        const char *name = sign;
        if (!take_end(start, &name, labels[i]))
            continue;
        while (name > start && sign - name < LEAD_SIZE && name[-1] != ' ')
            name--;
        size_t gap = (size_t)(at - sign);
        /* After "TOKEN= " a command follows, and no value. */
        return memchr(sign, ':', gap) || (memchr(sign, '=', gap) ? at[-1] != ' ' : *name == '-');
    }
    return sign < at && at[-1] != ' ' && assigns_secret(start, sign, at);
}

/* Whether the text ends in one of curl's options for a login, which may follow others: "-su ". */
static bool ends_in_login_option(const char *start, const char *end)
{
    if (take_end(start, &end, "--user ") || take_end(start, &end, "--proxy-user "))
        return true;
    if (!take_end(start, &end, "u "))
        return false;
    const char *first = end;
    while (first > start && end - first < LEAD_SIZE && isalpha((unsigned char)first[-1]))
        first--;
    return take_end(start, &first, "-") && (first == start || first[-1] == ' ');
}

/* As in "://user:password@", or curl's "-u user:password". */
static size_t password_length(const struct scan *scan, const char *at)
{
    const char *start = scan->start;
    const char *user = at;

    if (!take_end(start, &user, ":"))
        return 0;
    while (user > start && at - user < LEAD_SIZE && strchr(ALPHANUMERIC "_-.%@", user[-1]))
        user--;
    bool in_url = take_end(start, &user, "://");
    take_end(start, &user, (char[]){scan->quote, '\0'});
    if (!in_url && !ends_in_login_option(start, user))
        return 0;
    /* Only in a URL does a slash end it, and only for a shell an operator. */
    const char *ends = scan->value || scan->quote == '\'' ? "/ \t\n'\"" : "/ \t\n'\";|&<>()`";
    size_t length = strcspn(at, ends + !in_url);
    if (!in_url)
        return length >= LEAST_VALUE ? length : 0;
    const char *host = memrchr(at, '@', length);
    return host ? (size_t)(host - at) : 0;
}

/* Of a value that follows its label. What a shell would run or expand is no part of it. */
static size_t value_length(const struct scan *scan, const char *at)
{
    /* Nor is a path or the next option, unless it is assigned or quoted. */
    if (strchr("/-", *at) && at[-1] != '=' && at != scan->quoted)
        return 0;
    if (at == scan->value)
        return strlen(at);
    if (scan->quote && at == scan->quoted)
        return strcspn(at, scan->quote == '"' ? "\"\n$`" : "'\n");
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (!strncasecmp(at, schemes[i], strlen(schemes[i])))
            return 0;
    size_t length = strchr("$=~.", *at) ? 0 : strspn(at, VALUE_SIGNS);
    length -= length && at[length - 1] == '$' && at[length] == '(';
    return length >= LEAST_VALUE ? length : 0;
}

/* Of a service's token, or a line of a private key. */
static size_t token_length(const struct scan *scan, const char *at)
{
    size_t length = scan->in_key ? strspn(at, ALPHANUMERIC "+/=") : 0;

    if (length >= LEAST_TOKEN)
        return length;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (*at == *prefixes[i] && text_starts_with(at, prefixes[i]) &&
            (length = strspn(at + strlen(prefixes[i]), ALPHANUMERIC "_-.")) >= LEAST_TOKEN)
            return strlen(prefixes[i]) + length;
    for (size_t i = 0; i < COUNT_OF(short_prefixes); i++)
        if (*at == *short_prefixes[i] && text_starts_with(at, short_prefixes[i]) &&
            (length = strspn(at + strlen(short_prefixes[i]), ALPHANUMERIC)) >= LEAST_RANDOM)
            return strlen(short_prefixes[i]) + length;
    return 0;
}

/* The length of the secret that starts at `at`, or 0. */
static size_t secret_length(const struct scan *scan, const char *at)
{
    if (at > scan->start && isalnum((unsigned char)at[-1]))
        return 0;
    size_t length = follows_label(scan->start, at) ? value_length(scan, at) : 0;
    return length ?: token_length(scan, at) ?: password_length(scan, at);
}

static void follow_quotes(struct scan *scan, const char *at)
{
    if (at == scan->escaped)
        return;
    if (*at == '\\' && scan->quote != '\'')
        scan->escaped = at + 1;
    else if (*at == scan->quote)
        scan->quote = 0;
    else if (!scan->quote && (*at == '\'' || *at == '"'))
        *scan = (struct scan){scan->start, scan->value, *at, at + 1, NULL, scan->in_key};
}

/* An argument is one value, or NAME=VALUE, unless it may be the string of a shell's -c. */
static const char *value_in(const char *before, const char *argument)
{
    size_t name = strspn(argument, ALPHANUMERIC "_-.");

    if (!*before || (before[0] == '-' && before[1] != '-' && strchr(before, 'c')))
        return NULL;
    return argument[name] == '=' && follows_label(argument, argument + name + 1)
               ? argument + name + 1
               : argument;
}

const char *audit_hide_secrets(struct arena *arena, const char *before, const char *text)
{
    const char *lead = *before == '-' ? arena_printf(arena, "%.*s ", LEAD_SIZE, before) : "";
    const char *whole = *lead ? arena_printf(arena, "%s%s", lead, text) : text;
    struct scan scan = {.start = whole, .value = value_in(before, whole + strlen(lead))};
    const char *copied = whole + strlen(lead);
    char *hidden = NULL;
    char *end = NULL;

    for (const char *at = copied; *at;) {
        size_t length = secret_length(&scan, at);
        if (!length) {
            follow_quotes(&scan, at);
            scan.in_key ^= *at == 'P' && text_starts_with(at, "PRIVATE KEY-----");
            at++;
            continue;
        }
        /* At worst "://:x@" becomes "://:[secret]@". */
        if (!hidden)
            end = hidden = arena_alloc(arena, 3 * strlen(text) + sizeof(MARK));
        end = stpcpy(mempcpy(end, copied, (size_t)(at - copied)), MARK);
        copied = at += length;
    }
    if (hidden)
        stpcpy(end, copied);
    return hidden ?: text;
}
