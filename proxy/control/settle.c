#include "proxy/control/settle.h"

#include "lib/policy/encoding.h"
#include "proxy/control/policy.h"
#include "proxy/generation.h"
#include "proxy/mask/history.h"
#include "proxy/mask/ledger.h"
#include "proxy/net/connection_table.h"
#include "proxy/rewrite/rewriter.h"
#include "proxy/upstream/upstream.h"

#include <string.h>

static bool gives_roots(const struct batch *daemon, const struct policy *managed)
{
    bool gives = values_find(&daemon->values, VALUE_STORED, NULL) ||
                 values_find(&daemon->values, VALUE_REPLACED, NULL);

    VEC_EACH (mask, &managed->masked_variables)
        gives |= mask->command.count != 0;
    VEC_EACH (mask, &managed->masked_files)
        gives |= mask->command.count != 0;
    return gives;
}

/* Returns the warnings about values that do not count. */
static string_list join_values(const struct settlement *settlement, struct proxy *proxy,
                               const struct policy *managed)
{
    struct arena *arena = generation_arena(proxy);
    string_list warnings = {0};

    proxy->values = (given_values){0};
    VEC_EACH (value, &settlement->daemon.values)
        VEC_PUSH(arena, &proxy->values, *value);
    VEC_EACH (value, &settlement->shell.values)
        if (!managed || control_session_may_give(managed, value->kind, settlement->has_roots))
            VEC_PUSH(arena, &proxy->values, *value);
        else
            VEC_PUSH(arena, &warnings,
                     arena_printf(arena,
                                  "%s is ignored: here only managed policy says whom the proxy "
                                  "trusts",
                                  value->name));
    VEC_EACH (each, &settlement->lingering.values)
        VEC_PUSH(arena, &proxy->values, each->value);
    return warnings;
}

static bool join(struct settlement *settlement, struct proxy *proxy, string_list *warnings,
                 struct error *err)
{
    struct arena *arena = generation_arena(proxy);
    struct policy shell;
    struct policy managed;

    if (!policy_decode(&shell, arena, settlement->shell.policy, err))
        return false;
    if (!settlement->daemon.policy) {
        proxy->policy = shell;
        *warnings = join_values(settlement, proxy, NULL);
        return control_join_rules(&proxy->rules, arena, &shell, NULL, err);
    }
    if (!policy_decode(&managed, arena, settlement->daemon.policy, err))
        return false;
    settlement->has_roots |= gives_roots(&settlement->daemon, &managed);
    proxy->policy = control_join_policies(arena, &managed, &shell, settlement->has_roots);
    *warnings = join_values(settlement, proxy, &managed);
    return control_join_rules(&proxy->rules, arena, &managed, &shell, err);
}

/* Connections point to a parent for as long as they last, so it is made anew only if it differs. */
static bool follow_parents(struct settlement *settlement, struct proxy *proxy, struct error *err)
{
    const struct policy *policy = &proxy->policy;
    const char *parents = arena_printf(
        generation_arena(proxy), "%s\n%s\n%s", policy->parent_proxy.http.text ?: "",
        policy->parent_proxy.https.text ?: "", policy->parent_proxy.no_proxy.text ?: "");
    bool is_current = settlement->parents && !strcmp(settlement->parents, parents);

    settlement->parents = parents;
    return is_current || upstream_start(proxy, err);
}

bool settle_wants_ledger(const struct settlement *settlement, const struct proxy *proxy)
{
    return proxy->ledger && settlement->seed && settlement->is_serving;
}

/* The values are in the ledger before any request can carry them. */
static void follow_ledger(const struct settlement *settlement, struct proxy *proxy,
                          const secret_list *earlier)
{
    secret_list known = ledger_read(proxy->ledger, generation_arena(proxy));

    ledger_add(proxy->ledger, &proxy->secrets, proxy->follows_ledger ? earlier : &(secret_list){0});
    mask_earlier_values(proxy, settlement->seed, &known);
    proxy->follows_ledger = true;
}

static void mask(struct settlement *settlement, struct proxy *proxy, const string_list *warnings)
{
    struct arena *arena = generation_arena(proxy);
    const secret_list earlier = proxy->secrets;

    proxy->secrets = (secret_list){0};
    settlement->masks = settlement->seed
                            ? mask_entries(proxy, settlement->seed, &earlier, &settlement->seen)
                            : (struct masks){0};
    VEC_EACH (warning, warnings)
        VEC_PUSH(arena, &settlement->masks.warnings, *warning);
    history_carry(&proxy->secrets, arena, &earlier);
    if (settle_wants_ledger(settlement, proxy))
        follow_ledger(settlement, proxy, &earlier);
    else
        proxy->follows_ledger = false;
    commands_sweep(&proxy->commands);
}

bool settle(struct settlement *settlement, struct proxy *proxy, struct error *err)
{
    struct generation *before = generation_begin(proxy);
    const struct host_rules old_rules = proxy->rules;
    string_list warnings = {0};

    bool good = join(settlement, proxy, &warnings, err) &&
                trust_update(&settlement->trust, proxy, err) &&
                follow_parents(settlement, proxy, err);
    if (good) {
        mask(settlement, proxy, &warnings);
        proxy->rewriter_warnings = settlement->masks.warnings;
        good = rewriter_start(proxy, err);
        settlement->masks.warnings = proxy->rewriter_warnings;
    }
    if (good) {
        connection_table_review(proxy, &old_rules);
        approvals_review(proxy);
    }
    generation_release(before);
    return good;
}
