#include "lib/ssh/key.h"

#include "lib/base/cursor.h"

#include <inttypes.h>
#include <resolv.h>
#include <sha2.h>
#include <string.h>
#include <strings.h>

#define CERTIFICATE_ENDING "-cert-v01@openssh.com"
#define BLANKS " \t\r"

/* How many strings the public key has, by the start of its certificate's type. */
static const struct {
    const char *type;
    int strings;
} key_types[] = {
    {"ssh-ed25519", 1}, {"ecdsa-", 2},   {"ssh-rsa", 2},
    {"sk-ssh-", 2},     {"sk-ecdsa", 3}, {"ssh-dss", 4},
};

static struct cursor take_string(struct cursor *from)
{
    return cursor_vector(from, sizeof(uint32_t));
}

static const char *take_text(struct cursor *from, struct arena *arena)
{
    struct cursor text = take_string(from);

    return arena_strndup(arena, (const char *)text.at, text.left);
}

static char *encode(struct arena *arena, struct cursor bytes)
{
    size_t size = bytes.left * 2 + 8;
    char *text = arena_alloc(arena, size);

    b64_ntop(bytes.at, bytes.left, text, size);
    return text;
}

static const char *fingerprint(struct arena *arena, struct cursor key)
{
    unsigned char sum[SHA256_DIGEST_LENGTH];
    SHA2_CTX state;

    SHA256Init(&state);
    SHA256Update(&state, key.at, key.left);
    SHA256Final(sum, &state);
    const char *text = encode(arena, (struct cursor){.at = sum, .left = sizeof(sum)});
    return arena_printf(arena, "SHA256:%.*s", (int)strcspn(text, "="), text);
}

static struct ssh_public_key describe(struct arena *arena, struct cursor key)
{
    struct cursor rest = key;

    return (struct ssh_public_key){take_text(&rest, arena), encode(arena, key),
                                   fingerprint(arena, key)};
}

/* A certificate has the fingerprint of its key, whose type is its own less "-cert-v01". */
static bool take_certified_key(struct ssh_key *key, struct cursor *rest, struct arena *arena)
{
    const char *type = key->key.type;
    const unsigned char *start = rest->at;
    int strings = 0;

    for (size_t i = 0; i < COUNT_OF(key_types); i++)
        if (!strncmp(type, key_types[i].type, strlen(key_types[i].type)))
            strings = key_types[i].strings;
    for (int i = 0; i < strings; i++)
        take_string(rest);
    if (!strings || rest->overrun)
        return false;
    type = arena_printf(arena, "%.*s%s", (int)(strlen(type) - strlen(CERTIFICATE_ENDING)), type,
                        strncmp(type, "sk-", 3) ? "" : "@openssh.com");
    uint32_t length = htonl((uint32_t)strlen(type));
    size_t size = sizeof(length) + strlen(type) + (size_t)(rest->at - start);
    unsigned char *plain = arena_alloc(arena, size);
    mempcpy(mempcpy(mempcpy(plain, &length, sizeof(length)), type, strlen(type)), start,
            (size_t)(rest->at - start));
    key->key.fingerprint = fingerprint(arena, (struct cursor){.at = plain, .left = size});
    return true;
}

static bool read_certificate(struct ssh_key *key, struct cursor rest, struct arena *arena)
{
    take_string(&rest); /* its type */
    take_string(&rest); /* a nonce */
    if (!take_certified_key(key, &rest, arena))
        return false;
    key->serial = arena_printf(arena, "%" PRIu64, cursor_number(&rest, sizeof(uint64_t)));
    cursor_take(&rest, sizeof(uint32_t)); /* whether it is a user's or a host's */
    key->id = take_text(&rest, arena);
    for (struct cursor names = take_string(&rest); names.left;)
        VEC_PUSH(arena, &key->principals, take_text(&names, arena));
    cursor_take(&rest, 2 * sizeof(uint64_t)); /* from when and until when it is valid */
    for (struct cursor options = take_string(&rest); options.left;) {
        const char *name = take_text(&options, arena);
        struct cursor value = take_string(&options);
        if (!strcmp(name, "force-command"))
            key->command = take_text(&value, arena);
    }
    take_string(&rest); /* extensions */
    take_string(&rest); /* reserved */
    struct cursor authority = take_string(&rest);
    if (!authority.overrun)
        key->authority = describe(arena, authority);
    return !authority.overrun;
}

bool ssh_key_parse(struct ssh_key *key, struct arena *arena, const char *base64)
{
    unsigned char *decoded = arena_alloc(arena, strlen(base64));
    int length = b64_pton(base64, decoded, strlen(base64));

    if (length <= 0)
        return false;
    struct cursor whole = {.at = decoded, .left = (size_t)length};
    *key = (struct ssh_key){.key = describe(arena, whole)};
    key->is_certificate = strstr(key->key.type, "-cert-") != NULL;
    return !key->is_certificate ||
           (strstr(key->key.type, CERTIFICATE_ENDING) && read_certificate(key, whole, arena));
}

/* Splits at the separators that stand outside double quotes. A backslash escapes only a quote. */
static string_list split(struct arena *arena, const char *text, const char *separators)
{
    string_list parts = {0};

    while (*(text += strspn(text, separators))) {
        const char *start = text;
        for (bool quoted = false; *text && (quoted || !strchr(separators, *text)); text++)
            if (text[0] == '\\' && text[1] == '"')
                text++;
            else if (*text == '"')
                quoted = !quoted;
        VEC_PUSH(arena, &parts, arena_strndup(arena, start, (size_t)(text - start)));
    }
    return parts;
}

/* The value of NAME="VALUE", "" for a bare NAME, or NULL. */
static const char *find_option(struct arena *arena, const string_list *options, const char *name)
{
    size_t length = strlen(name);

    VEC_EACH (option, options) {
        const char *at = *option + length;
        if (strncasecmp(*option, name, length) != 0 || (*at && strncmp(at, "=\"", 2) != 0))
            continue;
        char *value = arena_alloc(arena, strlen(at) + 1);
        char *end = value;
        for (at += *at ? 2 : 0; *at && *at != '"'; at++) {
            at += at[0] == '\\' && at[1] == '"';
            *end++ = *at;
        }
        return value;
    }
    return NULL;
}

static bool has_principal(const struct ssh_key *key, struct arena *arena, const char *list)
{
    string_list names = split(arena, list, ",");

    VEC_EACH (name, &names)
        if (string_list_has(&key->principals, *name))
            return true;
    return false;
}

bool ssh_key_is_named(struct ssh_authorization *found, struct arena *arena,
                      const struct ssh_key *key, enum ssh_list list, const char *line)
{
    const char *wanted = key->is_certificate ? key->authority.base64 : key->key.base64;
    /* Where the key or principal stands in a line with no options. */
    size_t place = list == SSH_KEYS ? 1 : 0;

    if (line[strspn(line, BLANKS)] == '#' || (list == SSH_KEYS && !strstr(line, wanted)))
        return false;
    if (list == SSH_PRINCIPALS)
        line = arena_strndup(arena, line, strcspn(line, "#"));
    string_list fields = split(arena, line, BLANKS);
    if (fields.count <= place)
        return false;
    bool has_options = fields.count > place + 1 &&
                       (list == SSH_PRINCIPALS || strcmp(fields.items[place], wanted) != 0);
    const char *named = fields.items[place + has_options];
    string_list options = split(arena, has_options ? fields.items[0] : "", ",");
    const char *principals = find_option(arena, &options, "principals");

    *found = (struct ssh_authorization){find_option(arena, &options, "command"),
                                        find_option(arena, &options, "from") ||
                                            find_option(arena, &options, "expiry-time")};
    if (list == SSH_PRINCIPALS)
        return string_list_has(&key->principals, named);
    return !strcmp(named, wanted) &&
           key->is_certificate == (find_option(arena, &options, "cert-authority") != NULL) &&
           (!principals || has_principal(key, arena, principals));
}
