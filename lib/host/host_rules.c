#include "lib/host/host_rules.h"

#include "lib/host/address_reserved.h"

#include <stdio.h>
#include <string.h>

bool host_rules_add(host_rule_list *list, struct arena *arena, const char *text, const char *source,
                    struct error *err)
{
    struct host_rule rule = {.text = arena_strdup(arena, text),
                             .source = arena_strdup(arena, source)};

    if (!host_pattern_parse(&rule.pattern, arena, text, err))
        return false;
    VEC_PUSH(arena, list, rule);
    return true;
}

static bool range_holds(const struct host_pattern *pattern, struct in6_addr address)
{
    return address_within(&address, &pattern->address, pattern->prefix_bits);
}

/* A rule for any of localhost, 127.0.0.1 and ::1 is a rule for all three. */
static bool matches_host(const struct host_pattern *pattern, const struct host_target *target,
                         bool is_localhost)
{
    switch (pattern->kind) {
    case PATTERN_ANY:
        return true;
    case PATTERN_NAME:
        return !strcmp(pattern->name, is_localhost ? "localhost" : target->name);
    case PATTERN_SUBDOMAINS:
        return host_target_is_below(target, pattern->name);
    case PATTERN_ADDRESSES:
        if (is_localhost)
            return range_holds(pattern, address_localhost(AF_INET)) ||
                   range_holds(pattern, address_localhost(AF_INET6));
        return target->is_address && range_holds(pattern, target->address);
    }
    return false;
}

/* The first rule that names the target, or failing that the first "*" for its port. */
static const struct host_rule *find(const host_rule_list *list, const struct host_target *target)
{
    bool is_localhost = host_target_is_localhost(target);
    const struct host_rule *any = NULL;

    VEC_EACH (rule, list) {
        if ((rule->pattern.port && rule->pattern.port != target->port) ||
            !matches_host(&rule->pattern, target, is_localhost))
            continue;
        if (rule->pattern.kind != PATTERN_ANY)
            return rule;
        if (!any)
            any = rule;
    }
    return any;
}

static bool is_explicit(const struct host_rule *rule)
{
    return rule && rule->pattern.kind != PATTERN_ANY;
}

static const struct host_rule *find_address(const host_rule_list *list,
                                            const struct in6_addr *address, uint16_t port)
{
    struct host_target target;

    host_target_from_address(&target, address, port);
    return find(list, &target);
}

static bool may_be_private(const struct host_rules *rules, const struct host_target *target)
{
    VEC_EACH (rule, &rules->allowed)
        if (!rule->public_only && find(&(host_rule_list){rule, 1, 1}, target))
            return true;
    return false;
}

void host_rules_let_through(struct host_rules *rules)
{
    rules->approval =
        (struct host_rule){.pattern.kind = PATTERN_ANY, .text = HOST_LET_THROUGH_REASON};
}

bool host_rules_only_let_through(const struct host_rules *rules, const struct host_target *target)
{
    return !rules->asks && rules->approval.text &&
           host_rules_judge(rules, target).rule == &rules->approval;
}

struct host_rules host_rules_approving(const struct host_rules *rules, const char *approval)
{
    struct host_rules approving = *rules;

    if (rules->asks)
        approving.approval = (struct host_rule){.pattern.kind = PATTERN_ANY, .text = approval};
    return approving;
}

struct host_verdict host_rules_judge(const struct host_rules *rules,
                                     const struct host_target *target)
{
    const struct host_rule *rule = find(&rules->denied, target);

    if (rule)
        return (struct host_verdict){.outcome = HOST_DENIED, .rule = rule};
    rule = find(&rules->allowed, target);
    if (!rule && rules->approval.text)
        rule = &rules->approval;
    return (struct host_verdict){.outcome = rule ? HOST_ALLOWED : HOST_UNLISTED, .rule = rule};
}

struct host_verdict host_rules_judge_any_port(const struct host_rules *rules,
                                              const struct host_target *target)
{
    struct host_verdict verdict = host_rules_judge(rules, target);
    struct host_target trial = *target;

    VEC_EACH (rule, &rules->allowed) {
        if (verdict.outcome == HOST_ALLOWED || !matches_host(&rule->pattern, target, false))
            continue;
        trial.port = rule->pattern.port;
        verdict = host_rules_judge(rules, &trial);
    }
    return verdict;
}

struct host_verdict host_rules_judge_address(const struct host_rules *rules,
                                             const struct host_target *target,
                                             const struct in6_addr *address,
                                             const address_list *own)
{
    struct host_verdict verdict = host_rules_judge(rules, target);
    struct host_verdict refusal = {.by_address = true, .address = *address};
    struct in6_addr readings[2] = {*address};
    size_t count = address_embedded(&readings[1], address) ? 2 : 1;

    if (verdict.outcome != HOST_ALLOWED)
        return verdict;
    for (size_t i = 0; i < count; i++) {
        refusal.rule = find_address(&rules->denied, &readings[i], target->port);
        if (refusal.rule) {
            refusal.outcome = HOST_DENIED;
            return refusal;
        }
    }
    /* Whoever lists a name below localhost knows where it leads. */
    if (is_explicit(verdict.rule) && host_target_is_below(target, "localhost") &&
        address_is_localhost(address))
        return verdict;
    for (size_t i = 0; i < count; i++) {
        if (is_explicit(find_address(&rules->allowed, &readings[i], target->port)))
            return verdict;
        refusal.reserved_as = address_reserved_as(&readings[i], own);
        if (!refusal.reserved_as && verdict.rule->public_only && address_is_private(&readings[i]) &&
            !may_be_private(rules, target))
            refusal.reserved_as = "a private address, and allowLocalNetwork is not on";
        if (refusal.reserved_as) {
            refusal.outcome = HOST_RESERVED;
            return refusal;
        }
    }
    return verdict;
}

void host_rules_explain(char *text, size_t size, const struct host_rules *rules,
                        const struct host_target *target, const struct host_verdict *verdict)
{
    const char *remedy = rules->unlisted_remedy ? rules->unlisted_remedy : "";
    char lead[sizeof("it resolves to , ") + HOST_NAME_LIMIT] = "";
    char needed[HOST_TARGET_TEXT_SIZE];
    struct host_target dialled;

    host_target_from_address(&dialled, &verdict->address, target->port);
    if (verdict->by_address && !target->is_address)
        snprintf(lead, sizeof(lead), "it resolves to %s, ", dialled.name);
    switch (verdict->outcome) {
    case HOST_UNLISTED:
        snprintf(text, size, HOST_UNLISTED_REASON "%s%s", *remedy ? "; " : "", remedy);
        break;
    case HOST_DENIED:
        snprintf(text, size, "%s%snetwork.deniedDomains \"%s\" (%s)%s%s", lead, *lead ? "in " : "",
                 verdict->rule->text, verdict->rule->source, verdict->rule->reason ? ": " : "",
                 verdict->rule->reason ? verdict->rule->reason : "");
        break;
    case HOST_RESERVED:
        snprintf(text, size, "%s%s; that takes \"%s\" in network.allowedDomains", lead,
                 verdict->reserved_as, host_target_format(needed, &dialled, 0));
        break;
    case HOST_ALLOWED:
        if (verdict->rule == &rules->approval)
            snprintf(text, size, "%s", verdict->rule->text);
        else
            snprintf(text, size, "network.allowedDomains \"%s\" (%s)", verdict->rule->text,
                     verdict->rule->source);
        break;
    }
}
