#include "proxy/control/policy.h"

#include "lib/approval/eligibility.h"
#include "lib/policy/hosts.h"
#include "lib/policy/merge/request_entries.h"

#include <string.h>

/* The session's policy repeats the managed entries. A lie about a scope gains it nothing. */
static bool is_own(const struct origin *origin)
{
    return origin->scope != SCOPE_MANAGED;
}

/* Whether the account has a say in whom the proxy trusts and where it sends what it holds. */
static bool may_route(const struct policy *managed, bool has_roots)
{
    return !managed->narrow_only && !has_roots;
}

static void add_masks(struct arena *arena, policy_masks *masks, const policy_masks *more)
{
    const policy_masks managed = *masks;

    VEC_EACH (mask, more) {
        bool wanted = is_own(&mask->origin);
        VEC_EACH (known, &managed)
            wanted &= strcmp(proxy_mask_name(known, arena), proxy_mask_name(mask, arena)) != 0;
        if (wanted)
            VEC_PUSH(arena, masks, *mask);
    }
}

/* For any value with an origin: the session's counts unless the managed policy sets one. */
#define TAKE_UNLESS_SET(field) \
    (joined->field = is_own(&joined->field.origin) ? session->field : joined->field)

static void take_routes(struct policy *joined, const struct policy *session)
{
    /* No other proxy: it would be dialled unjudged, and take over from the admin's rules. */
    TAKE_UNLESS_SET(plaintext_inject);
    TAKE_UNLESS_SET(sigv4.streaming);
    TAKE_UNLESS_SET(sigv4.presigned);
    TAKE_UNLESS_SET(sigv4.sigv4a);
}

static void take_own_credentials(struct policy *joined, const struct policy *session,
                                 struct arena *arena, bool has_roots)
{
    add_masks(arena, &joined->masked_variables, &session->masked_variables);
    add_masks(arena, &joined->masked_files, &session->masked_files);
    TAKE_UNLESS_SET(auth_git);
    TAKE_UNLESS_SET(auth_gh);
    if (!has_roots && !joined->aws_pairs.count)
        joined->aws_pairs = session->aws_pairs;
}

static policy_list own_entries(struct arena *arena, const policy_list *entries)
{
    policy_list own = {0};

    VEC_EACH (entry, entries)
        if (is_own(&entry->origin))
            VEC_PUSH(arena, &own, *entry);
    return own;
}

static bool may_add_hosts(const struct policy *managed)
{
    return !managed->narrow_only && !managed->managed_domains_only.on;
}

/* A preset's list belongs to its allowed host, so it yields to an account that may add hosts. */
static policy_request_list join_requests(struct arena *arena, const struct policy *managed,
                                         const struct policy *session)
{
    bool widens = may_add_hosts(managed);
    struct policy own = *session;
    policy_request_list joined = {0};

    own.allowed_domains = own_entries(arena, &session->allowed_domains);
    VEC_EACH (entry, &managed->requests)
        if (!widens || !request_entry_is_presets_list(entry) ||
            !request_entries_open_wholly(&own, arena, entry->host))
            VEC_PUSH(arena, &joined, *entry);
    VEC_EACH (entry, &session->requests)
        if (is_own(&entry->origin) && (widens || !request_entry_is_presets_list(entry)))
            VEC_PUSH(arena, &joined, *entry);
    return joined;
}

struct policy control_join_policies(struct arena *arena, const struct policy *managed,
                                    const struct policy *session, bool has_roots)
{
    struct policy joined = *managed;

    joined.requests = join_requests(arena, managed, session);
    joined.git_pushes.capacity = joined.git_pushes.count; /* so that a push copies the list */
    VEC_EACH (entry, &session->git_pushes)
        if (is_own(&entry->origin))
            VEC_PUSH(arena, &joined.git_pushes, *entry);
    /* Rules for requests need it, and any source may set those. */
    if (!joined.tls_terminate.on) {
        joined.tls_terminate = session->tls_terminate;
        joined.tls = session->tls;
    }
    if (!managed->narrow_only)
        take_own_credentials(&joined, session, arena, has_roots);
    if (may_route(managed, has_roots))
        take_routes(&joined, session);
    return joined;
}

bool control_session_may_give(const struct policy *managed, enum proxy_value kind, bool has_roots)
{
    switch (kind) {
    case VALUE_VARIABLE:
    case VALUE_FILE:
    case VALUE_GH:
    case VALUE_GH_LOGIN:
    case VALUE_GIT:
    case VALUE_SSH_KEY:
    case VALUE_PADDED:
    case VALUE_SAVING:
        return true;
    case VALUE_CA:
    case VALUE_CA_KEY:
        return !managed->tls_terminate.on;
    case VALUE_ROOTS:
        return !managed->tls_terminate.on && may_route(managed, has_roots);
    default:
        return false;
    }
}

bool control_join_rules(struct host_rules *rules, struct arena *arena,
                        const struct policy *authority, const struct policy *session,
                        struct error *err)
{
    bool widens = session && may_add_hosts(authority);
    const char *remedy = (widens ? session : authority)->unlisted_remedy;

    *rules = (struct host_rules){.unlisted_remedy = arena_strdup(arena, remedy ? remedy : "")};
    bool locked = approval_host_lock(authority) || (session && approval_host_lock(session));
    rules->asks = !locked && approval_asks_unlisted(widens ? session : authority);
    if (!locked && approval_logs_unlisted(widens ? session : authority))
        host_rules_let_through(rules);
    if (!host_rules_add_denials(rules, arena, authority, err) ||
        !host_rules_add_allowances(rules, arena, authority, err))
        return false;
    if (!session)
        return true;

    struct policy own = *session;
    own.denied_domains = own_entries(arena, &session->denied_domains);
    own.allowed_domains = own_entries(arena, &session->allowed_domains);
    return host_rules_add_denials(rules, arena, &own, err) &&
           (!widens || host_rules_add_allowances(rules, arena, &own, err));
}
