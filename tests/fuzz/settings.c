/* The readers of settings, and the policy's own encoding. */
#include "tests/fuzz/fuzz.h"

#include "lib/host/request_rule.h"
#include "lib/plan/snapshot.h"
#include "lib/policy/encoding.h"
#include "lib/policy/hosts.h"
#include "lib/policy/merge/merge.h"

static const struct policy_account account = {.name = "agent", .home = "/home/agent"};

/* What the proxy takes for granted. */
static void check_values(struct arena *arena, const struct policy *policy)
{
    struct host_rules rules = {0};
    struct request_rule rule;
    struct error err;

    REQUIRE(host_rules_add_denials(&rules, arena, policy, &err));
    REQUIRE(host_rules_add_allowances(&rules, arena, policy, &err));
    VEC_EACH (mask, &policy->masked_variables)
        VEC_EACH (host, &mask->inject_hosts)
            REQUIRE(host_rules_add(&rules.allowed, arena, *host, "", &err));
    VEC_EACH (entry, &policy->requests) {
        REQUIRE(host_rules_add(&rules.allowed, arena, entry->host, "", &err));
        VEC_EACH (text, &entry->allow)
            REQUIRE(request_rule_parse(&rule, arena, *text, &err));
    }
}

static void check_policy(struct arena *arena, const struct policy *policy)
{
    const char *text = policy_encode(arena, policy, POLICY_WITH_PASSWORDS);
    struct policy decoded;
    struct error err;

    check_values(arena, policy);
    REQUIRE(policy_decode(&decoded, arena, text, &err));
    REQUIRE_SAME(policy_encode(arena, &decoded, POLICY_WITH_PASSWORDS), text);
}

static bool load(struct policy *policy, struct input *input, struct layer layer, enum syntax syntax)
{
    const char *text = input_text(input);
    struct document document = {
        .name = "file", .syntax = syntax, .text = text, .length = strlen(text)};
    layer_list layers = {0};
    struct error err;

    if (!layer_parse(&layer, input->arena, &document, &(string_list){0}, &err)) {
        REQUIRE(!strncmp(err.text, "file", strlen("file")));
        return false;
    }
    VEC_PUSH(input->arena, &layers, layer);
    policy_merge(policy, input->arena, &layers, &account);
    return true;
}

/*
 * A file is refused by its name, or gives a policy that other processes read back unchanged. A
 * project's file opens no host and no path, and masks nothing.
 */
static void read_settings(struct input *input, enum syntax syntax, enum dialect dialect)
{
    struct layer layer = {.scope = input_byte(input) % SCOPE_MANAGED + 1, .dialect = dialect};
    struct policy policy;

    if (scope_is_project(layer.scope)) {
        layer.folder = "/home/agent/work";
        layer.bound_by = "it is not trusted";
    }
    if (!load(&policy, input, layer, syntax))
        return;
    check_policy(input->arena, &policy);
    if (!layer.bound_by)
        return;
    REQUIRE(policy.enabled.on && !policy.allowed_domains.count && !policy.allow_write.count);
    REQUIRE(!policy.masked_variables.count && !policy.masked_files.count);
    REQUIRE(!policy.parent_proxy.http.text && !policy.parent_proxy.https.text);
    REQUIRE(!policy.http_proxy_port.value && !policy.excluded_commands.count);
}

FUZZ(json)
{
    read_settings(input, SYNTAX_JSON, input_byte(input) & 1 ? DIALECT_COPILOT : DIALECT_CLAUDE);
}

FUZZ(conf)
{
    read_settings(input, SYNTAX_CONF, DIALECT_SBXSH);
}

/* A damaged policy or snapshot is refused, or is as valid as one from a file. */
FUZZ(encoding)
{
    bool is_snapshot = input_byte(input) & 1;
    struct step steps[] = {{.path = "/"}, {.kind = STEP_HIDE, .path = "/home/agent/.ssh"}};
    struct plan plan = {.steps = {steps, COUNT_OF(steps), COUNT_OF(steps)}};
    struct arena *arena = input->arena;
    struct policy policy;
    struct error err;

    if (!load(&policy, input, (struct layer){.scope = SCOPE_MANAGED}, SYNTAX_JSON))
        return;
    const char *text =
        input_damage(input, is_snapshot ? snapshot_encode(arena, &policy, &plan)
                                        : policy_encode(arena, &policy, POLICY_WITH_PASSWORDS));
    if (is_snapshot ? !snapshot_decode(&policy, &plan, arena, text, &err)
                    : !policy_decode(&policy, arena, text, &err))
        return;
    check_policy(arena, &policy);
    VEC_EACH (step, &plan.steps)
        REQUIRE(step->path[0] == '/' && step->parent < plan.steps.count);
}
