/* sbxctl why: the rule that decides one read, write or connection. */
#include "ctl/command.h"
#include "ctl/context.h"
#include "ctl/explain/output.h"
#include "lib/approval/eligibility.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/host/address_sockets.h"
#include "lib/plan/verdict.h"
#include "lib/policy/hosts.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXIT_DENIED = 1,
    EXPLANATION_SIZE = 4096
};

static const struct {
    const char *start;
    uint16_t port;
} schemes[] = {{"https://", 443}, {"http://", 80}, {"wss://", 443},
               {"ws://", 80},     {"ssh://", 22},  {"git://", 9418}};

static int conclude(bool allowed, const char *action, const char *target, const char *reason)
{
    output_line("%s %s: %s: %s", action, target, allowed ? "allowed" : "refused", reason);
    return allowed ? EXIT_SUCCESS : EXIT_DENIED;
}

static int why_path(struct context *context, struct arena *arena, const char *action,
                    const char *target)
{
    struct verdict verdict;
    struct error err;

    if (context->inside && target[0] != '/' && !context_locate(context, arena, &err))
        return error_report(&err);
    /* The caller's shell would put the caller's home there. */
    if (context->user && path_within(target, "~"))
        target = path_join(arena, context->sources.account.home, path_below(target, "~"));
    struct question question = {.path = path_join(arena, context->here, target),
                                .writes = !strcmp(action, "write"),
                                .inside = context->inside};
    if (!context_plan(context, arena, &err))
        return err.kind == ERROR_REFUSED ? conclude(false, action, target, err.text)
                                         : error_report(&err);
    if (!plan_judge(&verdict, arena, &context->plan, &question, &err))
        return error_report(&err);
    return conclude(verdict.allowed, action, verdict.path, verdict.reason);
}

/* A URL, HOST:PORT, or a host alone, which stands for HTTPS. */
static bool parse_target(struct host_target *target, const char *text)
{
    uint16_t port = schemes[0].port;
    size_t length = strlen(text);

    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        if (strncasecmp(text, schemes[i].start, strlen(schemes[i].start)) != 0)
            continue;
        text += strlen(schemes[i].start);
        length = strcspn(text, "/?#");
        const char *at = memrchr(text, '@', length);
        length -= at ? (size_t)(at + 1 - text) : 0;
        text = at ? at + 1 : text;
        port = schemes[i].port;
        break;
    }
    return host_target_parse_authority(target, text, length, port) ||
           host_target_parse(target, text, length, port);
}

/* As the proxy does, it looks up only a name that is allowed. */
static address_list addresses_of(const struct context *context, struct arena *arena,
                                 const struct host_target *target)
{
    const struct policy *policy = &context->policy;
    struct in6_addr known[2];
    size_t count = host_target_addresses(known, target);
    struct addrinfo *found = NULL;
    address_list addresses = {0};

    for (size_t i = 0; i < count; i++)
        VEC_PUSH(arena, &addresses, known[i]);
    if (count || context->inside || policy->parent_proxy.http.text ||
        policy->parent_proxy.https.text ||
        getaddrinfo(target->name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found))
        return addresses;
    for (const struct addrinfo *each = found; each; each = each->ai_next)
        if (socket_address_read(each->ai_addr, &known[0], NULL))
            VEC_PUSH(arena, &addresses, known[0]);
    freeaddrinfo(found);
    return addresses;
}

static int why_host(const struct context *context, struct arena *arena,
                    const struct host_target *target)
{
    const struct policy *policy = &context->policy;
    char name[HOST_TARGET_TEXT_SIZE];
    char reason[EXPLANATION_SIZE];
    struct host_rules rules = {0};
    address_list own = {0};
    struct error err;

    if (!host_rules_add_denials(&rules, arena, policy, &err) ||
        !host_rules_add_allowances(&rules, arena, policy, &err) ||
        !(socket_address_list_own(&own, arena) ||
          error_set(&err, "cannot list this machine's addresses: %m")))
        return error_report(&err);
    if (approval_asks_unlisted(policy))
        rules.unlisted_remedy =
            arena_printf(arena, "it needs an approval, as network.unlisted is \"ask\" (%s)",
                         policy->unlisted.origin.source);
    if (approval_logs_unlisted(policy))
        host_rules_let_through(&rules);
    struct host_verdict verdict = host_rules_judge(&rules, target);
    address_list addresses =
        verdict.outcome == HOST_ALLOWED ? addresses_of(context, arena, target) : (address_list){0};
    VEC_EACH (address, &addresses) {
        verdict = host_rules_judge_address(&rules, target, address, &own);
        if (verdict.outcome == HOST_ALLOWED)
            break;
    }
    const struct policy_number *port =
        policy->http_proxy_port.value ? &policy->http_proxy_port : &policy->socks_proxy_port;
    if (port->value && verdict.outcome != HOST_ALLOWED)
        return conclude(true, "connect", host_target_format(name, target, 0),
                        arena_printf(arena, "it is up to the proxy on port %ld (%s)", port->value,
                                     port->origin.source));
    host_rules_explain(reason, sizeof(reason), &rules, target, &verdict);
    return conclude(verdict.outcome == HOST_ALLOWED, "connect", host_target_format(name, target, 0),
                    reason);
}

static int run(struct arena *arena, char **arguments)
{
    struct context context = {0};
    string_list words = {0};
    struct host_target host;
    struct error err;

    if (!context_parse_trial(&context, &words, arena, arguments) || words.count != 2)
        return EXIT_USAGE;
    const char *action = words.items[0];
    const char *target = words.items[1];
    bool connects = !strcmp(action, "connect");
    if (!target[0] || (!connects && strcmp(action, "read") != 0 && strcmp(action, "write") != 0))
        return EXIT_USAGE;
    if (connects && !parse_target(&host, target)) {
        log_line("\"%s\" is not a host, HOST:PORT or a URL", target);
        return EXIT_USAGE;
    }
    if (!context_read_policy(&context, arena, &err))
        return error_report(&err);
    if (!context.policy.enabled.on)
        return conclude(true, action, target,
                        arena_printf(arena, "commands are not confined: enabled is false (%s)",
                                     context.policy.enabled.origin.source));
    return connects ? why_host(&context, arena, &host) : why_path(&context, arena, action, target);
}

CTL_COMMAND(why,
            "[--user USER] [--group GROUP]... [--policy DIR] [OPTION...] read|write|connect TARGET "
            "[-- COMMAND]",
            "name the rule that decides; exit 1 if it refuses", run);
