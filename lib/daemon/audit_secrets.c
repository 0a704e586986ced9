#include "lib/daemon/audit_secrets.h"

#include <ctype.h>
#include <string.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define VALUE_SIGNS ALPHANUMERIC "_-.~+/=%!@#^*"
#define MARK "[secret]"

enum {
    LEAST_VALUE = 6,
    LEAST_TOKEN = 16, /* after its prefix */
    LEAD_SIZE = 64,
};

/* How a name ends whose value is a secret: after "=" or ":", or as the next word of an option. */
static const char *const labels[] = {"token",      "secret",       "password", "passwd",
                                     "apikey",     "api_key",      "api-key",  "access_key",
                                     "secret_key", "authorization"};

/* Words between Authorization and its value. */
static const char *const schemes[] = {"bearer ", "basic ", "token "};

/* How services start their tokens. "eyJ" is a JWT. */
static const char *const prefixes[] = {"ghp_",        "gho_",     "ghs_",    "ghu_",     "ghr_",
                                       "github_pat_", "glpat-",   "sk-ant-", "sk-proj-", "xoxb-",
                                       "xoxp-",       "pypi-AgE", "eyJ"};

/* Takes the word off the end of the text that runs from `start` to `*end`, if it is there. */
static bool take_end(const char *start, const char **end, const char *word)
{
    size_t length = strlen(word);

    if ((size_t)(*end - start) < length || strncasecmp(*end - length, word, length) != 0)
        return false;
    *end -= length;
    return true;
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
    return false;
}

/* As in "://user:password@", or curl's "-u user:password". */
static size_t password_length(const char *start, const char *at)
{
    const char *user = at;

    if (!take_end(start, &user, ":"))
        return 0;
    while (user > start && at - user < LEAD_SIZE && strchr(ALPHANUMERIC "_-.%@", user[-1]))
        user--;
    size_t length = strspn(at, ALPHANUMERIC "_-.~+=%!^*");
    if (take_end(start, &user, "://"))
        return at[length] == '@' ? length : 0;
    return (take_end(start, &user, "-u ") || take_end(start, &user, "--user ")) &&
                   length >= LEAST_VALUE
               ? length
               : 0;
}

/* The length of the secret that starts at `at`, or 0. */
static size_t secret_length(const char *start, const char *at)
{
    if (at > start && isalnum((unsigned char)at[-1]))
        return 0;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        size_t prefix = strlen(prefixes[i]);
        size_t rest =
            strncmp(at, prefixes[i], prefix) ? 0 : strspn(at + prefix, ALPHANUMERIC "_-.");
        if (rest >= LEAST_TOKEN)
            return prefix + rest;
    }
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (!strncasecmp(at, schemes[i], strlen(schemes[i])))
            return 0;
    /* A path, a variable or the next option is no secret. */
    size_t length =
        isalnum((unsigned char)*at) && follows_label(start, at) ? strspn(at, VALUE_SIGNS) : 0;
    return length >= LEAST_VALUE ? length : password_length(start, at);
}

const char *audit_hide_secrets(struct arena *arena, const char *before, const char *text)
{
    const char *lead = *before == '-' ? arena_printf(arena, "%.*s ", LEAD_SIZE, before) : "";
    const char *whole = *lead ? arena_printf(arena, "%s%s", lead, text) : text;
    /* At worst "://:x@" becomes "://:[secret]@". */
    char *hidden = arena_alloc(arena, 3 * strlen(text) + sizeof(MARK));
    char *end = hidden;

    for (const char *at = whole + strlen(lead); *at;) {
        size_t length = secret_length(whole, at);
        if (length)
            end = stpcpy(end, MARK);
        else
            *end++ = *at;
        at += length ?: 1;
    }
    return hidden;
}
