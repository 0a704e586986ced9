#include "lib/policy/merge/lint_git.h"

#include "lib/host/host_pattern.h"
#include "lib/host/push_rule.h"
#include "lib/policy/schema/git_records.h"

#include <string.h>

struct adviser {
    struct arena *arena;
    const struct policy *policy;
    policy_remarks remarks;
};

static void advise(struct adviser *adviser, const struct policy_git_push *entry, const char *text)
{
    VEC_PUSH(adviser->arena, &adviser->remarks,
             (struct policy_remark){.origin = entry->origin, .key = "git.push", .text = text});
}

static const char *with_port(const struct adviser *adviser, const char *name, int port)
{
    return arena_printf(adviser->arena, "%s:%d", name, port);
}

static bool is_reachable(const struct adviser *adviser, const char *host)
{
    VEC_EACH (denial, &adviser->policy->denied_domains)
        if (host_text_covers(adviser->arena, denial->text, host))
            return false;
    VEC_EACH (entry, &adviser->policy->allowed_domains)
        if (host_text_overlaps(adviser->arena, entry->text, host))
            return true;
    return false;
}

static bool has_request_rules(const struct adviser *adviser, const char *host)
{
    VEC_EACH (entry, &adviser->policy->requests)
        if (!entry->exclusive_to && host_text_covers(adviser->arena, entry->host, host))
            return true;
    return false;
}

static void advise_on_ssh(struct adviser *adviser, const struct policy_git_push *entry,
                          const char *name)
{
    const char *host = with_port(adviser, name, 22);

    if (is_reachable(adviser, host) && !has_request_rules(adviser, host))
        advise(adviser, entry,
               arena_printf(adviser->arena,
                            "does not hold for a push over ssh, and %s is allowed; add it to "
                            "network.deniedDomains, or protect the branches on the server",
                            host));
}

/* GitHub and Bitbucket have a host for their API. GitLab, Gitea and others keep it below /api. */
static void advise_on_api(struct adviser *adviser, const struct policy_git_push *entry,
                          const char *name)
{
    bool has_own_host = !strcmp(name, "github.com") || !strcmp(name, "bitbucket.org");
    const char *const apis[] = {arena_printf(adviser->arena, "api.%s", name),
                                has_own_host ? NULL : name};

    for (size_t i = 0; i < COUNT_OF(apis) && apis[i]; i++) {
        const char *host = with_port(adviser, apis[i], 443);
        if (is_reachable(adviser, host) && !has_request_rules(adviser, host))
            advise(adviser, entry,
                   arena_printf(adviser->arena,
                                "does not hold for an API at %s, through which a token can merge "
                                "and move refs; limit that host by network.requests, or protect "
                                "the branches on the server",
                                apis[i]));
    }
}

/* The pattern's host, without its port. */
static const char *name_of(struct arena *arena, const char *repository)
{
    struct repository_pattern pattern;
    struct host_pattern host;
    struct error err;

    if (!repository_pattern_parse(&pattern, arena, repository, &err) ||
        !host_pattern_parse(&host, arena, pattern.host, &err))
        return "";
    return host.port ? arena_strndup(arena, pattern.host,
                                     (size_t)(strrchr(pattern.host, ':') - pattern.host))
                     : pattern.host;
}

static void advise_on_hosts(struct adviser *adviser)
{
    string_list names = {0};

    VEC_EACH (entry, &adviser->policy->git_pushes)
        VEC_EACH (repository, &entry->repositories) {
            const char *name = name_of(adviser->arena, *repository);
            if (string_list_has(&names, name))
                continue;
            VEC_PUSH(adviser->arena, &names, name);
            advise_on_ssh(adviser, entry, name);
            advise_on_api(adviser, entry, name);
        }
}

/* The proxy lets other protocols through to a port that is named, and can't tell what they carry.
 */
static void advise_on_ports(struct adviser *adviser, const struct policy_git_push *entry)
{
    struct host_pattern host;
    struct error err;

    VEC_EACH (allowed, &adviser->policy->allowed_domains)
        if (host_pattern_parse(&host, adviser->arena, allowed->text, &err) && host.port &&
            host.port != 80 && host.port != 443 && is_reachable(adviser, allowed->text) &&
            !has_request_rules(adviser, allowed->text))
            advise(adviser, entry,
                   arena_printf(
                       adviser->arena,
                       "does not hold for ssh or other traffic that is not HTTP to %s (%s); make "
                       "sure that no git server takes pushes that way",
                       allowed->text, allowed->origin.source));
}

static void advise_on_destinations(struct adviser *adviser, const struct policy_ssh_key *key)
{
    char host[HOST_TARGET_TEXT_SIZE];
    struct host_target target;

    VEC_EACH (destination, &key->hosts)
        if (ssh_destination_parse(&target, *destination) &&
            !is_reachable(adviser, host_target_format(host, &target, 0)))
            VEC_PUSH(
                adviser->arena, &adviser->remarks,
                (struct policy_remark){.origin = key->origin,
                                       .key = "credentials.sshKeys",
                                       .text = arena_printf(adviser->arena,
                                                            "can't log in to %s, as %s is not in "
                                                            "network.allowedDomains, or is denied",
                                                            *destination, host)});
}

policy_remarks policy_advise_on_git(struct arena *arena, const struct policy *policy)
{
    struct adviser adviser = {.arena = arena, .policy = policy};
    const struct policy_git_push *first = policy->git_pushes.items;

    VEC_EACH (key, &policy->ssh_keys)
        advise_on_destinations(&adviser, key);
    if (!policy->git_pushes.count)
        return adviser.remarks;
    advise_on_hosts(&adviser);
    advise_on_ports(&adviser, first);
    VEC_EACH (key, &policy->ssh_keys)
        VEC_EACH (destination, &key->hosts)
            advise(&adviser, first,
                   arena_printf(arena,
                                "does not hold for a push over ssh with the key %s to %s (%s); "
                                "make that key read-only on the server",
                                ssh_key_name(key), *destination, key->origin.source));
    VEC_EACH (host, &policy->tls.exclude_domains)
        advise(&adviser, first,
               arena_printf(arena,
                            "can't read pushes to %s, which network.tlsTerminate.excludeDomains "
                            "lists (%s)",
                            host->text, host->origin.source));
    return adviser.remarks;
}
