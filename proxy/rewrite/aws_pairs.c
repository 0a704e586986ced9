#include "proxy/rewrite/aws.h"

#include "proxy/generation.h"

#include <limits.h>
#include <string.h>

static const struct policy_aws_pair standard = {.access_key_id = "AWS_ACCESS_KEY_ID",
                                                .secret_access_key = "AWS_SECRET_ACCESS_KEY",
                                                .session_token = "AWS_SESSION_TOKEN"};

static bool is_standard(const char *name)
{
    return name &&
           (!strcmp(name, standard.access_key_id) || !strcmp(name, standard.secret_access_key) ||
            !strcmp(name, standard.session_token));
}

static const struct secret *find_member(const struct proxy *proxy, const char *name,
                                        unsigned variant)
{
    if (!name)
        return NULL;
    VEC_EACH (mask, &proxy->policy.masked_variables)
        if (mask->headers_only && !strcmp(mask->target, name))
            return NULL;
    return secrets_find_variable(&proxy->secrets, name, variant);
}

/* Callers may have had several keys, each of which goes with its own id. */
static void add_pair(aws_pairs *pairs, struct proxy *proxy, const struct policy_aws_pair *names)
{
    struct aws_pair pair = {find_member(proxy, names->access_key_id, UINT_MAX),
                            find_member(proxy, names->secret_access_key, UINT_MAX), NULL};
    struct failure notice;

    VEC_EACH (id, &proxy->secrets) {
        if (!pair.key_id || strcmp(id->name, names->access_key_id) != 0 ||
            id != find_member(proxy, names->access_key_id, id->variant))
            continue;
        /* The newest id has the newest of the others, which may have changed without it. */
        unsigned variant = id == pair.key_id ? UINT_MAX : id->variant;
        struct aws_pair each = {id, find_member(proxy, names->secret_access_key, variant),
                                find_member(proxy, names->session_token, variant)};
        if (each.key)
            VEC_PUSH(generation_arena(proxy), pairs, each);
    }
    if (pair.key && !pair.key_id) {
        VEC_PUSH(generation_arena(proxy), pairs, pair);
        failure_set(&notice, FAILURE_BLOCKED,
                    "%s is masked (%s) but %s is not, so AWS requests can't be signed again; mask "
                    "both, each as a whole",
                    names->secret_access_key, pair.key->source, names->access_key_id);
        VEC_PUSH(generation_arena(proxy), &proxy->rewriter_warnings,
                 arena_strdup(generation_arena(proxy), notice.text));
    }
}

void aws_find_pairs(aws_pairs *pairs, struct proxy *proxy)
{
    bool automatic = true;

    VEC_EACH (names, &proxy->policy.aws_pairs) {
        add_pair(pairs, proxy, names);
        automatic &= !is_standard(names->access_key_id) && !is_standard(names->secret_access_key) &&
                     !is_standard(names->session_token);
    }
    if (automatic)
        add_pair(pairs, proxy, &standard);
}

bool aws_only_signs(const aws_pairs *pairs, const struct secret *secret)
{
    VEC_EACH (pair, pairs)
        if (secret->whole && !strcmp(pair->key->name, secret->name))
            return true;
    return false;
}
