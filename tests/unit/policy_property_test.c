#include "lib/plan/snapshot.h"
#include "lib/plan/verdict.h"
#include "lib/policy/describe.h"
#include "lib/policy/hosts.h"
#include "lib/policy/merge/merge.h"
#include "lib/policy/schema/field.h"
#include "tests/unit/policy_random.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ROUNDS = 50
};

/* What a policy lets a command do: a bit for each of the random paths or hosts. */
struct powers {
    unsigned reads, writes, hosts;
    unsigned denied_reads; /* those that a denyRead refuses */
};

static void make_tree(void)
{
    VEC_EACH (path, &random_paths)
        unit_write(TEXT("%s/file", *path), "");
}

static void add(layer_list *layers, struct layer layer, const char *text)
{
    struct document document = {.name = "file", .text = text, .length = strlen(text)};
    struct error err;
    bool good = layer_parse(&layer, unit_arena(), &document, &(string_list){0}, &err);

    CHECK_TEXT(good ? "" : err.text, "");
    CU_ASSERT_FATAL(good);
    VEC_PUSH(unit_arena(), layers, layer);
}

static void add_random(layer_list *layers, enum scope scope, unsigned seed, unsigned order,
                       const char *more)
{
    struct layer layer = {.scope = scope, .dialect = seed % 5 ? DIALECT_CLAUDE : DIALECT_COPILOT};

    if (scope_is_project(scope)) {
        layer.folder = TEXT("%s/work", unit_folder());
        layer.bound_by = "not trusted";
    }
    add(layers, layer, random_settings(unit_arena(), seed, order, more));
}

static struct policy merged(const layer_list *layers, bool enrolled)
{
    struct policy policy;

    policy_merge(&policy, unit_arena(), layers,
                 &(struct policy_account){.enrolled = enrolled, .home = unit_folder()});
    return policy;
}

static bool plan_of(struct plan *plan, const struct policy *policy)
{
    struct caller caller = {.uid = geteuid(),
                            .folder = TEXT("%s/work", unit_folder()),
                            .self = "/usr/bin/env",
                            .programs = "/usr/libexec",
                            .dry_run = true};
    struct error err;

    VEC_PUSH(unit_arena(), &caller.environment, TEXT("HOME=%s", unit_folder()));
    bool good = plan_build(plan, unit_arena(), policy, &caller, &err);
    CHECK_TEXT(good || err.kind == ERROR_REFUSED ? "" : err.text, "");
    /* A hidden current folder is refused last, and another start would get the same steps. */
    return plan->steps.count > 0;
}

static struct verdict judge(const struct plan *plan, const char *name, bool writes)
{
    struct question question = {.path = TEXT("%s/%s/file", unit_folder(), name), .writes = writes};
    struct verdict verdict = {.reason = ""};
    struct error err;

    CU_ASSERT(plan_judge(&verdict, unit_arena(), plan, &question, &err));
    return verdict;
}

static unsigned hosts_of(const struct policy *policy)
{
    struct host_rules rules = {0};
    struct host_target target;
    struct in6_addr address;
    struct error err;
    unsigned allowed = 0;

    CU_ASSERT(host_rules_add_denials(&rules, unit_arena(), policy, &err) &&
              host_rules_add_allowances(&rules, unit_arena(), policy, &err));
    /* Each host, as if it led to a public address and to a private one. */
    for (size_t i = 0; i < 2 * random_hosts.count; i++) {
        const char *host = random_hosts.items[i / 2];
        CU_ASSERT(host_target_parse(&target, host, strlen(host), 443) &&
                  address_parse(&address, i % 2 ? "10.0.0.2" : "192.0.2.1"));
        if (host_rules_judge_address(&rules, &target, &address, &(address_list){0}).outcome ==
            HOST_ALLOWED)
            allowed |= 1U << i;
    }
    return allowed;
}

static struct powers powers_in(const struct policy *policy, const struct plan *plan)
{
    struct powers powers = {.hosts = hosts_of(policy)};

    for (size_t i = 0; plan && i < random_paths.count; i++) {
        struct verdict read = judge(plan, random_paths.items[i], false);
        powers.reads |= (unsigned)read.allowed << i;
        powers.denied_reads |= (unsigned)(!read.allowed && strstr(read.reason, "denyRead")) << i;
        powers.writes |= (unsigned)judge(plan, random_paths.items[i], true).allowed << i;
    }
    return powers;
}

static struct powers powers_of(const struct policy *policy)
{
    struct plan plan;

    return powers_in(policy, plan_of(&plan, policy) ? &plan : NULL);
}

static const char *describe(struct powers powers)
{
    return TEXT("reads %x, writes %x, hosts %x", powers.reads, powers.writes, powers.hosts);
}

/* Named one by one, so that a wrong row in the table of keys does not go unseen. */
static unsigned liberties(const struct policy *policy)
{
    const bool each[] = {
        !policy->enabled.on,
        !policy->fail_if_unavailable.on,
        policy->filesystem_disabled.on,
        policy->allow_git_config.on,
        policy->dev_tool_access.on,
        policy->workspace_writable.on,
        policy->allow_all_unix_sockets.on,
        policy->local_network.on,
        !policy->default_credentials.on,
        policy->plaintext_inject.on,
        policy->auth_git.on,
        policy->auth_gh.on,
        policy->allow_unsandboxed.on,
        policy->protect_depth.value < 2,
        policy->http_proxy_port.value || policy->socks_proxy_port.value,
        policy->parent_proxy.http.text || policy->parent_proxy.https.text,
        policy->masked_files.count || policy->masked_variables.count,
        policy->tls.extra_ca_certs.count || policy->tls.exclude_domains.count,
        strcmp(policy->shell.text, "/bin/bash") != 0,
    };
    unsigned all = 0;

    for (size_t i = 0; i < COUNT_OF(each); i++)
        all |= (unsigned)each[i] << i;
    return all;
}

struct pair {
    struct policy above, all;
};

static struct pair make_pair(unsigned seed, const char *lock, bool enrolled, bool projects_only)
{
    layer_list layers = {0};
    struct pair pair;

    add_random(&layers, SCOPE_MANAGED, seed * 10 + seed % 7, 0, "");
    add(&layers, (struct layer){.scope = SCOPE_MANAGED}, TEXT("{\"sandbox\": {%s}}", lock));
    pair.above = merged(&layers, enrolled);
    add_random(&layers, SCOPE_FLAG, seed * 11 + 1, 0, "");
    add_random(&layers, SCOPE_USER, seed * 13 + 2, 0, "'userSettings':'merge','enabled':false,");
    if (projects_only)
        pair.above = merged(&layers, enrolled);
    add_random(&layers, SCOPE_PROJECT, seed * 15 + 3, 0, "");
    add_random(&layers, SCOPE_LOCAL, seed * 20 + 4, 0, "");
    pair.all = merged(&layers, enrolled);
    return pair;
}

/* How many rounds gained something; the first is reported unless `expected`. */
static unsigned count_gains(const char *lock, bool enrolled, bool projects_only, bool expected)
{
    unsigned readable = 0;
    unsigned rounds = 0;

    make_tree();
    for (unsigned seed = 1; seed <= (expected ? ROUNDS / 5 : ROUNDS); seed++) {
        struct pair pair = make_pair(seed, lock, enrolled, projects_only);
        struct powers before = powers_of(&pair.above);
        struct powers after = powers_of(&pair.all);
        struct powers gained = {after.reads & ~before.reads, after.writes & ~before.writes,
                                after.hosts & ~before.hosts, 0};
        readable += after.reads != 0;
        unsigned freed = liberties(&pair.all) & ~liberties(&pair.above);
        if ((gained.reads || gained.writes || gained.hosts || freed) && !rounds++ && !expected)
            CHECK_TEXT(TEXT("seed %u gains %s, liberties %x", seed, describe(gained), freed), "");
    }
    /* A policy whose plan is refused gains no path, whatever it says. */
    CU_ASSERT(expected || readable > 0);
    return rounds;
}

TEST(with_no_lock_random_lower_scopes_do_widen)
{
    CU_ASSERT(count_gains("", false, false, true) > ROUNDS / 10);
}

TEST(no_lower_scope_widens_a_narrow_policy)
{
    CU_ASSERT(count_gains("\"userSettings\": \"narrow\"", false, false, false) == 0);
}

TEST(no_lower_scope_widens_an_enrolled_accounts_policy)
{
    CU_ASSERT(count_gains("", true, false, false) == 0);
}

TEST(no_project_that_is_not_trusted_widens_anything)
{
    CU_ASSERT(count_gains("", false, true, false) == 0);
}

TEST(no_lower_scope_gets_round_the_locks_on_hosts_and_reads)
{
    unsigned with_denials = 0;

    make_tree();
    for (unsigned seed = 1; seed <= ROUNDS; seed++) {
        struct pair pair = make_pair(seed,
                                     "\"network\": {\"allowManagedDomainsOnly\": true},"
                                     "\"filesystem\": {\"allowManagedReadPathsOnly\": true}",
                                     false, false);
        struct powers before = powers_of(&pair.above);
        struct powers after = powers_of(&pair.all);
        CHECK_TEXT(
            TEXT("%u: %x %x", seed, after.reads & before.denied_reads, after.hosts & ~before.hosts),
            TEXT("%u: 0 0", seed));
        CU_ASSERT(pair.all.http_proxy_port.value == pair.above.http_proxy_port.value);
        with_denials += before.denied_reads != 0;
    }
    CU_ASSERT(with_denials > 0);
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static string_list sorted_values(const struct policy *policy)
{
    string_list values = {0};
    const struct key *key;

    for (size_t i = 0; (key = key_at(i)); i++)
        for (size_t index = 0; key->stored && index < field_count(policy, key); index++) {
            struct setting setting = field_at(policy, key, index);
            const char *value = describe_value(unit_arena(), &setting);
            VEC_PUSH(unit_arena(), &values, TEXT("%s %s", key->name, value ? value : ""));
        }
    if (values.count)
        qsort(values.items, values.count, sizeof(*values.items), by_text);
    return values;
}

static void check_same(unsigned seed, const struct policy *one, const struct policy *other)
{
    string_list a = sorted_values(one);
    string_list b = sorted_values(other);
    size_t i = 0;

    while (i < a.count && i < b.count && !strcmp(a.items[i], b.items[i]))
        i++;
    CHECK_TEXT(TEXT("%u: %s", seed, i < a.count ? a.items[i] : ""),
               TEXT("%u: %s", seed, i < b.count ? b.items[i] : ""));
}

static struct policy in_order(unsigned seed, unsigned order)
{
    layer_list layers = {0};

    add_random(&layers, SCOPE_MANAGED, seed * 10 + seed % 7, order, "");
    add_random(&layers, SCOPE_USER, seed * 13 + 2, order, "");
    add_random(&layers, SCOPE_PROJECT, seed * 15 + 3, order, "");
    return merged(&layers, false);
}

TEST(the_order_of_keys_and_entries_in_a_file_does_not_matter)
{
    make_tree();
    CU_ASSERT(strcmp(random_settings(unit_arena(), 1, 1, ""),
                     random_settings(unit_arena(), 1, 2, "")) != 0);
    for (unsigned seed = 1; seed <= ROUNDS; seed++) {
        struct policy one = in_order(seed, 1);
        struct policy other = in_order(seed, seed + 1);
        check_same(seed, &one, &other);
        CHECK_TEXT(describe(powers_of(&one)), describe(powers_of(&other)));
    }
}

TEST(the_copy_inside_gives_the_same_settings_and_verdicts)
{
    make_tree();
    for (unsigned seed = 1; seed <= ROUNDS / 5; seed++) {
        struct policy policy = in_order(seed, 0);
        struct policy copy;
        struct plan plan;
        struct plan copied;
        struct error err;
        CU_ASSERT_FATAL(plan_of(&plan, &policy));
        const char *text = plan_step_at(&plan, SNAPSHOT_PATH)->text;
        CU_ASSERT_FATAL(snapshot_decode(&copy, &copied, unit_arena(), text, &err));
        check_same(seed, &policy, &copy);
        CHECK_TEXT(describe(powers_in(&copy, &copied)), describe(powers_in(&policy, &plan)));
        text = arena_strndup(unit_arena(), text, strlen(text) * seed / ROUNDS * 4);
        CU_ASSERT(!snapshot_decode(&copy, &copied, unit_arena(), text, &err));
    }
}
