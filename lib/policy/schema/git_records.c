#include "lib/policy/schema/git_records.h"

#include "lib/host/push_rule.h"

#include <string.h>

#define FIELD(key, kind, type, member) \
    .name = (key), .shape = (kind), .stored = true, .field = offsetof(struct type, member)
#define PUSH(key, kind, member) FIELD(key, kind, policy_git_push, member)
#define SSH_KEY(key, kind, member) FIELD(key, kind, policy_ssh_key, member)

enum {
    SSH_PORT = 22
};

static bool check_push(const void *record, struct error *err)
{
    const struct policy_git_push *push = record;
    struct repository_pattern pattern;
    struct arena scratch = {0};
    bool good = true;

    VEC_EACH (text, &push->repositories)
        good = good && repository_pattern_parse(&pattern, &scratch, *text, err);
    VEC_EACH (text, &push->refs)
        good = good && ref_pattern_check(*text, err);
    arena_free(&scratch);
    return good;
}

const char *ssh_destination_host(const char *destination)
{
    const char *at = strchr(destination, '@');

    return at ? at + 1 : destination;
}

const char *ssh_key_name(const struct policy_ssh_key *key)
{
    return key->secret ? key->secret : key->path;
}

bool ssh_destination_parse(struct host_target *target, const char *destination)
{
    const char *host = ssh_destination_host(destination);
    const char *end = host[0] == '[' ? strstr(host, "]:") : NULL;

    if (!end)
        return host_target_parse(target, host, strlen(host), SSH_PORT);
    int port = host_parse_number(end + 2, strlen(end + 2), UINT16_MAX);
    return port > 0 &&
           host_target_parse(target, host + 1, (size_t)(end - host - 1), (uint16_t)port);
}

/* ssh-add gives ">" a meaning, and takes a user's name for a pattern. Neither gets through. */
static bool is_destination(const char *text)
{
    const char *host = ssh_destination_host(text);
    size_t user = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-");
    struct host_target target;

    return (host == text || (user && text + user + 1 == host)) &&
           ssh_destination_parse(&target, text);
}

static bool check_ssh_key(const void *record, struct error *err)
{
    const struct policy_ssh_key *key = record;

    if (!key->secret == !key->path)
        return error_set(err, "a key needs either secret or path");
    if (!key->hosts.count && !key->sign)
        return error_set(err, "a key needs hosts to log in to, or sign = true");
    if (key->hosts.count && key->sign)
        return error_set(err, "a key with sign = true takes no hosts; to use it for both, give it "
                              "a second entry");
    VEC_EACH (host, &key->hosts)
        if (!is_destination(*host))
            return error_set(err,
                             "\"%.200s\" is not a destination; write \"git@github.com\", or "
                             "\"git@[host]:2222\" for another port",
                             *host);
    return true;
}

static const struct key push_fields[] = {
    {PUSH("repositories", SHAPE_LIST, repositories), .required = true},
    {PUSH("refs", SHAPE_LIST, refs), .required = true},
    {PUSH("delete", SHAPE_SWITCH, deletes)},
    {0},
};

static const struct key ssh_key_fields[] = {
    {SSH_KEY("secret", SHAPE_TEXT, secret), .form = FORM_VARIABLE},
    {SSH_KEY("path", SHAPE_TEXT, path), .form = FORM_ROOT},
    {SSH_KEY("hosts", SHAPE_LIST, hosts)},
    {SSH_KEY("sign", SHAPE_SWITCH, sign)},
    {0},
};

const struct record_type record_git_push = {sizeof(struct policy_git_push), push_fields,
                                            check_push};
const struct record_type record_ssh_key = {sizeof(struct policy_ssh_key), ssh_key_fields,
                                           check_ssh_key};
