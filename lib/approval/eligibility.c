#include "lib/approval/eligibility.h"

#include "lib/credentials/logins.h"
#include "lib/host/host_pattern.h"
#include "lib/host/host_target.h"
#include "lib/policy/parse/tree.h"

#include <string.h>

const char *approval_host_lock(const struct policy *policy)
{
    if (policy->managed_domains_only.on)
        return "network.allowManagedDomainsOnly";
    return policy->strict_allowlist.on ? "network.strictAllowlist" : NULL;
}

static bool unlisted_is(const struct policy *policy, const char *mode)
{
    return policy->unlisted.text && !strcmp(policy->unlisted.text, mode) &&
           !approval_host_lock(policy);
}

bool approval_asks_unlisted(const struct policy *policy)
{
    return unlisted_is(policy, "ask");
}

bool approval_logs_unlisted(const struct policy *policy)
{
    return unlisted_is(policy, "log");
}

bool approval_check_hosts(const struct policy *policy, struct arena *arena,
                          const string_list *hosts, struct error *err)
{
    struct host_pattern pattern;

    if (approval_host_lock(policy))
        return error_refuse(err, "--allow-host: under %s no host is asked about",
                            approval_host_lock(policy));
    if (!hosts->count || hosts->count > APPROVAL_HOST_LIMIT)
        return error_refuse(err, "--allow-host: a command can ask for 1 to %d hosts",
                            APPROVAL_HOST_LIMIT);
    VEC_EACH (host, hosts) {
        if (!host_pattern_parse(&pattern, arena, *host, err))
            return false;
        VEC_EACH (denial, &policy->denied_domains)
            if (host_text_covers(arena, denial->text, *host))
                return error_refuse(err,
                                    "--allow-host %s: network.deniedDomains \"%s\" (%s), which no "
                                    "approval lifts",
                                    *host, denial->text, denial->origin.source);
    }
    return true;
}

/* "*" opens no reserved address, as a pattern for that address does. */
bool approval_is_listed(const struct policy *policy, struct arena *arena, const char *host)
{
    VEC_EACH (entry, &policy->allowed_domains)
        if (entry->text[0] == '*' && entry->text[1] != '.'
                ? !strcmp(entry->text, host)
                : host_text_covers(arena, entry->text, host))
            return true;
    return false;
}

static bool overlap(struct arena *arena, const char *one, const char *other)
{
    struct host_pattern left;
    struct host_pattern right;
    struct error ignored;

    if (!host_pattern_parse(&left, arena, one, &ignored) ||
        !host_pattern_parse(&right, arena, other, &ignored))
        return true;
    if (!left.port || !right.port)
        left.port = right.port = 0;
    return host_pattern_covers(&left, &right) || host_pattern_covers(&right, &left);
}

static void add_secrets(string_list *names, struct arena *arena, const policy_masks *masks,
                        const string_list *hosts)
{
    VEC_EACH (mask, masks) {
        bool goes = hosts->count && !mask->inject_hosts.count;
        VEC_EACH (pattern, &mask->inject_hosts)
            VEC_EACH (host, hosts)
                goes = goes || overlap(arena, *pattern, *host);
        if (goes)
            VEC_PUSH(arena, names, mask->target);
    }
}

static bool gets_gh_token(struct arena *arena, const string_list *hosts)
{
    for (size_t i = 0; i < COUNT_OF(login_gh_hosts); i++)
        VEC_EACH (host, hosts)
            if (overlap(arena, arena_printf(arena, "%s:%d", login_gh_hosts[i], HTTPS_PORT), *host))
                return true;
    return false;
}

string_list approval_secrets_for(const struct policy *policy, struct arena *arena,
                                 const string_list *hosts)
{
    string_list names = {0};

    add_secrets(&names, arena, &policy->masked_variables, hosts);
    add_secrets(&names, arena, &policy->masked_files, hosts);
    /* auth.git needs no mention: it fetches logins only for hosts that are listed already. */
    if (policy->auth_gh.on && gets_gh_token(arena, hosts))
        VEC_PUSH(arena, &names, "auth.gh");
    return names;
}

bool approval_complete(struct approval_request *request, struct arena *arena,
                       const struct policy *policy, struct error *err)
{
    struct host_target target;

    if (request->kind == APPROVAL_CONNECTION) {
        if (request->port > UINT16_MAX ||
            !host_target_parse(&target, request->host, strlen(request->host),
                               (uint16_t)request->port))
            return error_set(err, "the proxy asked about something that is no host");
        request->host = arena_strdup(arena, target.name);
        approval_request_add_target(request, arena);
    }
    request->secrets = approval_secrets_for(policy, arena, &request->hosts);
    return true;
}

bool approval_check_syntax(struct arena *arena, const char *path, const char *text,
                           struct error *err)
{
    struct document document = {
        .name = path, .syntax = SYNTAX_CONF, .text = text, .length = strlen(text)};
    struct node root;

    return tree_parse(&root, arena, &document, err);
}
