#include "lib/policy/describe.h"
#include "lib/policy/import/claude.h"
#include "lib/policy/merge/merger.h"
#include "lib/policy/merge/request_entries.h"
#include "lib/policy/schema/field.h"

#include <fnmatch.h>
#include <string.h>

enum {
    NOTICE_LIMIT = 20
};

static const struct policy_text *denial_of(const struct policy *policy, const char *variable)
{
    VEC_EACH (name, &policy->denied_variables)
        if (!strcmp(name->text, variable))
            return name;
    VEC_EACH (pattern, &policy->scrub)
        if (fnmatch(pattern->text, variable, 0) == 0)
            return pattern;
    return NULL;
}

/* For files the plan decides this, as one file may have many names. */
static void drop_denied_masks(struct merger *merger)
{
    struct policy *policy = merger->policy;
    const struct key *key = key_find(KEY_MASKED_VARIABLES);

    for (size_t i = policy->masked_variables.count; i-- > 0;) {
        const struct policy_text *denial =
            denial_of(policy, policy->masked_variables.items[i].target);
        struct setting mask = field_at(policy, key, i);
        if (!denial)
            continue;
        merger_remark(merger, &mask, false,
                      arena_printf(merger->arena, "is ignored: \"%s\" is denied (%s)", denial->text,
                                   denial->origin.source));
        field_remove(policy, key, i);
    }
}

/* Without root's store, the variable of that name holds the private key. */
static void deny_ssh_secrets(struct merger *merger)
{
    struct policy *policy = merger->policy;

    VEC_EACH (key, &policy->ssh_keys)
        if (key->secret && !policy->enrolled)
            VEC_PUSH(merger->arena, &policy->denied_variables,
                     (struct policy_text){key->secret, key->origin});
}

/* These have no use without it, and Copilot has no such key. */
static void imply_termination(struct policy *policy)
{
    const struct origin *needs = policy->requests.count ? &policy->requests.items[0].origin : NULL;

    if (policy->git_pushes.count)
        needs = &policy->git_pushes.items[0].origin;
    if (policy->auth_git.on || policy->auth_gh.on)
        needs = policy->auth_git.on ? &policy->auth_git.origin : &policy->auth_gh.origin;
    VEC_EACH (mask, &policy->masked_variables)
        if (mask->headers_only)
            needs = &mask->origin;
    if (needs && !policy->tls_terminate.on)
        policy->tls_terminate = (struct policy_switch){true, *needs};
}

static void check_disabled(struct merger *merger)
{
    struct policy *policy = merger->policy;

    if (!policy->filesystem_disabled.on)
        return;
    struct setting disabled = field_at(policy, key_find(FILESYSTEM "disabled"), 0);
    if (policy->scrub_all.on) {
        merger_remark(merger, &disabled, false, "is ignored: " SCRUB_VARIABLE " is set");
        policy->filesystem_disabled = (struct policy_switch){false, policy->scrub_all.origin};
    } else if (policy->deny_read.count || policy->deny_write.count || policy->denied_files.count ||
               policy->denied_paths.count || policy->read_only.count ||
               policy->user_files_hidden.on || policy->reads_need_grant.on) {
        merger_remark(merger, &disabled, true,
                      "turns off denyRead, denyWrite, credentials.files and all other file rules");
    }
}

static void check_forwarding(struct merger *merger)
{
    const struct policy *policy = merger->policy;

    if (!policy->ssh_forwarding.on || !policy->enrolled || policy->login_account)
        return;
    struct setting forwarding = field_at(policy, key_find(NETWORK "sshForwarding"), 0);
    merger_remark(merger, &forwarding, false,
                  "has no effect: sshd is not confined for an account that keeps its shell");
}

static const char *unlisted_remedy(const struct merger *merger)
{
    const struct policy *policy = merger->policy;
    const char *label = key_label(key_find(NETWORK "allowedDomains"));

    if (policy->narrow_only || policy->managed_domains_only.on)
        return "ask an admin to add it to network.allowedDomains";
    VEC_EACH (remark, &policy->remarks)
        if (scope_is_project(remark->origin.scope) && remark->key == label)
            return "add it to network.allowedDomains in your own settings, or name it with "
                   "--allow-host; the project's list does not count (see sbxctl check)";
    return "add it to network.allowedDomains, or name it with --allow-host";
}

static bool repeats(const struct policy_remark *remark, const struct policy_remark *last)
{
    return last && remark->key && remark->key == last->key &&
           remark->origin.scope == last->origin.scope && !strcmp(remark->text, last->text);
}

/* A list that is dropped earns one line, not one for each entry. */
static void write_notices(struct merger *merger)
{
    struct policy *policy = merger->policy;
    const struct policy_remark *last = NULL;

    for (size_t i = 0; i < policy->remarks.count; i++) {
        struct policy_remark line = policy->remarks.items[i];
        if (!line.urgent || repeats(&line, last))
            continue;
        if (policy->notices.count == NOTICE_LIMIT) {
            VEC_PUSH(merger->arena, &policy->notices, "there is more; see sbxctl check");
            return;
        }
        last = &policy->remarks.items[i];
        bool many = i + 1 < policy->remarks.count && repeats(last + 1, last);
        if (many || (line.value && line.value[0] != '"'))
            line.value = NULL;
        VEC_PUSH(merger->arena, &policy->notices, describe_remark(merger->arena, &line));
    }
}

void merger_finalize(struct merger *merger)
{
    struct policy *policy = merger->policy;

    policy->narrow_only = strcmp(policy->user_settings.text, "merge") != 0;
    if (policy->login_account && !policy->workspaces.count)
        VEC_PUSH(merger->arena, &policy->workspaces,
                 (struct policy_text){"~/work", {.source = "the default for a login account"}});
    if (policy->login_account && policy->private_home.origin.scope == SCOPE_DEFAULT)
        policy->private_home =
            (struct policy_switch){true, {.source = "the default for a login account"}};
    request_entries_settle_presets(policy, merger->arena);
    deny_ssh_secrets(merger);
    fields_drop_duplicates(policy, merger->arena);
    drop_denied_masks(merger);
    imply_termination(policy);
    check_disabled(merger);
    check_forwarding(merger);
    policy->unlisted_remedy = unlisted_remedy(merger);
    write_notices(merger);
}
