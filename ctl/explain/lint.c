#include "ctl/explain/lint.h"

#include "ctl/enroll/marker.h"
#include "lib/approval/eligibility.h"
#include "lib/base/path.h"
#include "lib/credentials/extract.h"
#include "lib/daemon/enrolment.h"
#include "lib/daemon/store.h"
#include "lib/host/host_pattern.h"
#include "lib/policy/describe.h"
#include "lib/policy/merge/lint.h"
#include "lib/policy/schema/field.h"
#include "lib/policy/schema/spelling.h"

#include <fnmatch.h>
#include <glob.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#define NOT_STORED "has no stored secret; run sbxctl secret set"
#define WILDCARDS "*?["

/* Beside policy.conf, a file of such a name was meant as policy. Others may be a CA or a script. */
#define POLICY_NAMES "@(*.conf|*.json|policy.*|managed-settings*)"
/* What editors, package managers and Ansible leave, and the usual ways to switch a file off. */
#define LEFTOVER_NAMES "@(*~|*.bak|*.orig|*.old|*.off|*.disabled|*.dpkg-*|*.ucf-*|README*|*.md)"

void lint_warn(struct lint *lint, const char *warning)
{
    if (!string_list_has(&lint->warnings, warning))
        VEC_PUSH(lint->arena, &lint->warnings, warning);
}

static void remark(policy_remarks *remarks, struct arena *arena, const struct origin *origin,
                   const char *key, const char *value, const char *text)
{
    VEC_PUSH(arena, remarks,
             (struct policy_remark){.origin = *origin,
                                    .key = key,
                                    .value = arena_printf(arena, "\"%s\"", value),
                                    .text = text});
}

static void judge_patterns(struct lint *lint, const policy_masks *masks)
{
    VEC_EACH (mask, masks) {
        const char *problem = NULL;
        if (mask->extract)
            pcre2_code_free(extract_compile(lint->arena, mask->extract, true, &problem));
        if (problem)
            lint_warn(lint, arena_printf(lint->arena, "%s: %s will be denied, not masked: %s",
                                         mask->origin.source, mask->target, problem));
    }
}

static void advise_on_hosts(policy_remarks *advice, struct arena *arena,
                            const struct policy *policy)
{
    const char *lock = approval_host_lock(policy);

    if (lock && strcmp(policy->unlisted.text, "deny") != 0)
        remark(advice, arena, &policy->unlisted.origin, "network.unlisted", policy->unlisted.text,
               arena_printf(arena, "has no effect: %s refuses every unlisted host", lock));
    VEC_EACH (allowed, &policy->allowed_domains) {
        struct arena scratch = {0};
        VEC_EACH (denied, &policy->denied_domains)
            if (allowed->origin.dialect != DIALECT_PRESET &&
                host_text_covers(&scratch, denied->text, allowed->text))
                remark(advice, arena, &allowed->origin, "network.allowedDomains", allowed->text,
                       arena_printf(arena, "has no effect: network.deniedDomains has \"%s\" (%s)",
                                    denied->text, denied->origin.source));
        arena_free(&scratch);
    }
}

/* Unlike the policy's own remarks, advice may hold for one account and not for another. */
static policy_remarks advise(struct arena *arena, const struct policy *policy)
{
    policy_remarks advice = policy_advise(arena, policy);

    advise_on_hosts(&advice, arena, policy);
    return advice;
}

static void judge_for_all(struct lint *lint, const struct policy *policy)
{
    VEC_EACH (each, &policy->remarks)
        lint_warn(lint, describe_remark(lint->arena, each));
    judge_patterns(lint, &policy->masked_variables);
    judge_patterns(lint, &policy->masked_files);
}

/* Users and groups */

static const char *guess_group(struct arena *arena, const char *name)
{
    const char *guess = NULL;

    setgrent();
    for (const struct group *group; !guess && (group = getgrent());)
        if (spelling_distance(name, group->gr_name) >= 0)
            guess = arena_printf(arena, "; did you mean %s?", group->gr_name);
    endgrent();
    return guess ?: "";
}

/* A directory may answer to any case of a name, while entries are matched letter by letter. */
static void judge_name(struct lint *lint, const struct origin *origin, const char *key,
                       const char *name, bool is_group)
{
    const struct group *group = is_group ? getgrnam(name) : NULL;
    const struct passwd *user = is_group ? NULL : getpwnam(name);
    const char *found = group ? group->gr_name : user ? user->pw_name : NULL;
    bool assumed = is_group
                       ? !strcmp(name, LOGIN_GROUP) || string_list_has(&lint->assumed_groups, name)
                       : !strcmp(name, lint->assumed_user ?: "") ||
                             (lint->lone_file && !strpbrk(name, WILDCARDS));
    const char *why;

    if (found ? !strcmp(found, name) : assumed && *name)
        return;
    if (found)
        why = arena_printf(lint->arena, "the name is spelt %s", found);
    else if (strpbrk(name, WILDCARDS))
        why = "a name is no pattern; list each one, or name a group";
    else if (is_group)
        why = arena_printf(lint->arena, "this machine has no such group%s",
                           guess_group(lint->arena, name));
    else
        why = "this machine has no such user";
    lint_warn(lint, arena_printf(lint->arena, "%s: %s \"%s\" matches nobody: %s", origin->source,
                                 key, name, why));
}

void lint_entries(struct lint *lint, const account_rule_list *entries)
{
    VEC_EACH (entry, entries) {
        if (!entry->users.count && !entry->groups.count)
            lint_warn(lint, arena_printf(lint->arena, "%s: the entry names no user and no group",
                                         entry->origin.source));
        VEC_EACH (user, &entry->users)
            judge_name(lint, &entry->origin, "users", *user, false);
        VEC_EACH (group, &entry->groups)
            judge_name(lint, &entry->origin, "groups", *group, true);
    }
}

static void judge_approvers(struct lint *lint, const struct policy *policy)
{
    const struct policy_text *user = &policy->approver_user;

    VEC_EACH (group, &policy->approver_groups)
        judge_name(lint, &group->origin, "approverGroups", group->text, true);
    if (user->text)
        judge_name(lint, &user->origin, "approverUser", user->text, false);
}

/* Files */

static bool was_read(const policy_documents *documents, struct arena *arena, const char *folder,
                     const char *path)
{
    const char *installed = path_join(arena, POLICY_FOLDER, path_below(path, folder));

    VEC_EACH (document, documents)
        if (path_within(document->name, path) || path_within(document->name, installed))
            return true;
    return false;
}

static void judge_folder(struct lint *lint, const policy_documents *documents, const char *top,
                         const char *folder, const char *names)
{
    glob_t found;

    if (glob(arena_printf(lint->arena, "%s/*", folder), GLOB_NOESCAPE, NULL, &found) != 0)
        return;
    for (char **path = found.gl_pathv; *path; path++) {
        const char *name = path_name(*path);
        if (strcmp(name, "policy.d") != 0 &&
            fnmatch(names, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0 &&
            fnmatch(LEFTOVER_NAMES, name, FNM_EXTMATCH) != 0 &&
            !was_read(documents, lint->arena, top, *path))
            lint_warn(lint, arena_printf(lint->arena,
                                         "%s is not read: only policy.conf and policy.d/*.conf are",
                                         *path));
    }
    globfree(&found);
}

/* Secrets */

/* For no `account` in particular, anybody's secret of that name will do. */
static bool is_stored(struct arena *arena, const char *name, const struct policy_account *account)
{
    string_list keys = {0};
    struct error ignored; /* then nothing is known to be missing */

    if (!store_list(&keys, arena, &ignored) || string_list_has(&keys, name))
        return true;
    const char *own = store_key(arena, name, account ? account->name : "");
    VEC_EACH (key, &keys)
        if (account ? !strcmp(*key, own) : !strncmp(*key, own, strlen(own)))
            return true;
    return false;
}

/* A preset masks each variable that its tool can sign in by, and one of them will do. */
static bool has_secret(struct arena *arena, const struct policy *policy,
                       const struct policy_mask *mask, const struct policy_account *account)
{
    VEC_EACH (other, &policy->masked_variables)
        if ((other == mask || (mask->origin.dialect == DIALECT_PRESET &&
                               !strcmp(other->origin.source, mask->origin.source))) &&
            is_stored(arena, other->secret ?: other->target, account))
            return true;
    return false;
}

static void advise_on_secrets(policy_remarks *advice, struct arena *arena,
                              const struct policy *policy, const struct policy_account *account,
                              bool sees_store)
{
    VEC_EACH (mask, &policy->masked_variables)
        if (mask->origin.scope != SCOPE_MANAGED)
            continue;
        else if (!mask->inject_hosts.count)
            remark(advice, arena, &mask->origin, "credentials.envVars", mask->target,
                   "has no injectHosts, so a stored secret is never sent for it");
        else if (sees_store && !mask->command.count && !has_secret(arena, policy, mask, account))
            remark(advice, arena, &mask->origin, "credentials.envVars", mask->target, NOT_STORED);
}

static void advise_on_keys(policy_remarks *advice, struct arena *arena, const struct policy *policy,
                           const struct policy_account *account)
{
    VEC_EACH (key, &policy->ssh_keys)
        if (key->secret && !is_stored(arena, key->secret, account))
            remark(advice, arena, &key->origin, "credentials.sshKeys", key->secret, NOT_STORED);
}

/* Only root can look, and a machine with no enrolled account has no use for secrets. */
static bool sees_store(struct arena *arena)
{
    marker_list markers;
    struct error ignored;

    return geteuid() == 0 && marker_read_all(&markers, arena, &ignored) && markers.count;
}

void lint_policy(struct lint *lint, const struct policy *policy)
{
    policy_remarks advice = advise(lint->arena, policy);

    advise_on_secrets(&advice, lint->arena, policy, NULL,
                      lint->lone_file && sees_store(lint->arena));
    judge_for_all(lint, policy);
    VEC_EACH (each, &advice)
        lint_warn(lint, describe_remark(lint->arena, each));
}

/* All accounts together */

struct verdict_on_subject {
    struct policy policy;
    policy_remarks advice;
    const char *enrolled; /* its name, if it is an enrolled account */
};

static bool is_about(const struct policy_remark *advice, const struct origin *origin,
                     const char *value)
{
    return !strcmp(advice->origin.source, origin->source) && strstr(value, advice->value);
}

/* Whether the subject has the setting that the advice is about, and it works for that one. */
static bool refutes(struct arena *arena, const struct verdict_on_subject *subject,
                    const struct policy_remark *advice)
{
    const struct key *key;

    VEC_EACH (own, &subject->advice)
        if (is_about(advice, &own->origin, own->value))
            return false;
    for (size_t i = 0; (key = key_at(i)); i++)
        for (size_t at = 0; key->stored && at < field_count(&subject->policy, key); at++) {
            struct setting setting = field_at(&subject->policy, key, at);
            if (setting.origin.source && !strcmp(setting.origin.source, advice->origin.source) &&
                is_about(advice, &setting.origin, describe_value(arena, &setting)))
                return true;
        }
    return false;
}

/* A rule for all that works for only one team is not at fault. */
static bool judge_subjects(struct lint *lint, const policy_documents *documents,
                           const subject_list *subjects, struct error *err)
{
    struct arena *arena = lint->arena;
    VEC(struct verdict_on_subject) verdicts = {0};
    bool store_in_sight = sees_store(arena);
    string_list weighed = {0};

    VEC_EACH (subject, subjects) {
        const struct passwd *entry = store_in_sight ? getpwnam(subject->account.name) : NULL;
        struct verdict_on_subject verdict = {
            .enrolled = entry && enrolment_of(entry->pw_uid) ? subject->account.name : NULL};
        if (!policy_load_managed(&verdict.policy, arena, documents, &subject->account, err))
            return false;
        judge_for_all(lint, &verdict.policy);
        judge_approvers(lint, &verdict.policy);
        verdict.advice = advise(arena, &verdict.policy);
        advise_on_secrets(&verdict.advice, arena, &verdict.policy, &subject->account,
                          store_in_sight);
        if (store_in_sight)
            advise_on_keys(&verdict.advice, arena, &verdict.policy, &subject->account);
        VEC_PUSH(arena, &verdicts, verdict);
    }
    VEC_EACH (verdict, &verdicts)
        VEC_EACH (advice, &verdict->advice) {
            const char *line = describe_remark(arena, advice);
            bool holds = !string_list_has(&weighed, line);
            if (holds)
                VEC_PUSH(arena, &weighed, line);
            VEC_EACH (other, &verdicts)
                holds = holds && !refutes(arena, other, advice);
            if (holds)
                lint_warn(lint, line);
            /* Secrets can be each account's own, so one that has it does not help another. */
            else if (verdict->enrolled && !strcmp(advice->text, NOT_STORED) &&
                     !string_list_has(&lint->warnings, line))
                lint_warn(lint, arena_printf(arena, "%s --user %s", line, verdict->enrolled));
        }
    return true;
}

bool lint_managed(struct lint *lint, const policy_documents *documents, const char *folder,
                  const struct policy_account *only, struct error *err)
{
    account_rule_list entries;
    subject_list subjects = {0};

    if (!policy_list_entries(&entries, lint->arena, documents, err))
        return false;
    judge_folder(lint, documents, folder, folder, POLICY_NAMES);
    judge_folder(lint, documents, folder, path_join(lint->arena, folder, "policy.d"), "*");
    lint_entries(lint, &entries);
    if (only)
        VEC_PUSH(lint->arena, &subjects, (struct subject){only->name, *only});
    else
        subjects = subjects_find(lint->arena, &entries);
    return judge_subjects(lint, documents, &subjects, err);
}
