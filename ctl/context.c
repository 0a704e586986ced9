#include "ctl/context.h"

#include "ctl/enroll/marker.h"
#include "ctl/subjects.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/base/variables.h"
#include "lib/daemon/enrolment.h"
#include "lib/daemon/link.h"
#include "lib/fs/resolve.h"
#include "lib/plan/inside.h"
#include "lib/plan/snapshot.h"
#include "lib/policy/flags.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

/* Returns the flag's value, or NULL if the next word is not one of a trial's. */
static const char *take_trial_flag(struct context *context, struct arena *arena, char ***words)
{
    const char *value;

    if ((value = policy_take_value(words, "--user")))
        context->user = value;
    else if ((value = policy_take_value(words, "--policy")))
        context->draft = value;
    else if ((value = policy_take_value(words, "--group")))
        VEC_PUSH(arena, &context->groups, value);
    return value;
}

static bool parse(struct context *context, string_list *rest, struct arena *arena, char **words,
                  bool trial)
{
    struct error err;

    while (*words && strcmp(*words, "--") != 0) {
        char **before = words;
        const char *value = trial ? take_trial_flag(context, arena, &words) : NULL;
        if (value && (!value[0] || !strncmp(value, "--", 2))) {
            log_line("%s needs a value", *before);
            return false;
        }
        if (value)
            continue;
        if (!policy_take_flag(&context->sources, arena, &words, &err)) {
            log_line("%s", err.text);
            return false;
        }
        if (words == before)
            VEC_PUSH(arena, rest, *words++);
        else
            context->has_flags = true;
    }
    while (*words && *++words)
        context->command =
            context->command ? arena_printf(arena, "%s %s", context->command, *words) : *words;
    return true;
}

bool context_parse(struct context *context, string_list *rest, struct arena *arena, char **words)
{
    return parse(context, rest, arena, words, false);
}

bool context_parse_trial(struct context *context, string_list *rest, struct arena *arena,
                         char **words)
{
    return parse(context, rest, arena, words, true);
}

bool context_is_trial(const struct context *context)
{
    return context->user || context->draft || context->groups.count;
}

bool context_is_admins(const struct context *context, struct arena *arena)
{
    marker_list markers;
    struct error ignored; /* doctor's to report */

    return geteuid() == 0 && !context->has_flags && !context->command &&
           marker_read_all(&markers, arena, &ignored) && markers.count;
}

/* An empty or mistaken folder would pass every check. */
static bool read_draft(policy_documents *documents, struct policy_sources *sources,
                       struct arena *arena, const char *draft, struct error *err)
{
    sources->managed_folder = resolve_folder(arena, path_join(arena, sources->folder, draft));
    if (!sources->managed_folder)
        return error_set(err, "--policy %s: there is no such folder", draft);
    if (!policy_read_draft(documents, arena, sources->managed_folder, err))
        return false;
    VEC_EACH (document, documents)
        if (document->kind == DOCUMENT_SBXSH)
            return true;
    if (resolve_folder(arena, path_join(arena, sources->managed_folder, "policy.d")))
        return true;
    return error_set(err, "--policy %s: it holds neither policy.conf nor policy.d", draft);
}

static bool names_user(const account_rule_list *entries, const char *user)
{
    VEC_EACH (entry, entries)
        if (string_list_has(&entry->users, user))
            return true;
    return false;
}

/* A machine that only tests policy need not have the account, but a misspelt name must not pass. */
static bool take_user(struct context *context, struct arena *arena, struct error *err)
{
    struct policy_sources *sources = &context->sources;
    account_rule_list entries;

    if (!policy_list_entries(&entries, arena, sources->managed, err))
        return false;
    if (context->user && !getpwnam(context->user) && !context->groups.count &&
        !names_user(&entries, context->user))
        return error_set(err,
                         "there is no account named \"%s\", here or in the policy; to assume one, "
                         "give its groups with --group",
                         context->user);
    sources->account = subject_account(arena, context->user ?: "");
    VEC_EACH (group, &context->groups)
        VEC_PUSH(arena, &sources->account.groups, *group);
    /* None of the caller's own files or variables are that account's. */
    sources->folder = NULL;
    sources->environment = (string_list){0};
    variables_set(&sources->environment, arena, "HOME", sources->account.home);
    return true;
}

bool context_read_managed(struct context *context, struct arena *arena, struct error *err)
{
    struct policy_sources *sources = &context->sources;
    policy_documents *documents = arena_alloc(arena, sizeof(*documents));
    const char *workspace = sources->workspace;

    sources->managed = documents;
    sources->managed_folder = POLICY_FOLDER;
    if (!context_locate(context, arena, err) ||
        !(context->draft ? read_draft(documents, sources, arena, context->draft, err)
                         : policy_read_managed(documents, arena, POLICY_FOLDER, true, err)))
        return false;
    if (context->user || context->groups.count) {
        sources->workspace = workspace;
        return take_user(context, arena, err);
    }
    const struct passwd *own = enrolment_of(geteuid()) ? getpwuid(geteuid()) : NULL;
    if (own)
        sources->account = subject_account(arena, arena_strdup(arena, own->pw_name));
    return true;
}

bool context_locate(struct context *context, struct arena *arena, struct error *err)
{
    string_list environment = {0};

    for (char **entry = environ; *entry; entry++)
        VEC_PUSH(arena, &environment, *entry);
    if (!policy_locate(&context->sources, arena, environment, err))
        return false;
    context->here = context->sources.folder;
    return true;
}

bool context_read_policy(struct context *context, struct arena *arena, struct error *err)
{
    struct policy_sources *sources = &context->sources;
    struct managed_link link;

    if (context_is_trial(context))
        return context_read_managed(context, arena, err) &&
               policy_load(&context->policy, arena, sources, err);
    context->inside = inside_shell(arena) != NULL;
    if (context->inside && context->has_flags)
        log_line("already in a sandbox, whose policy stays as it is: options are not applied");
    if (context->inside)
        return snapshot_read(&context->policy, &context->plan, arena, err);

    sources->managed_folder = POLICY_FOLDER;
    if (!managed_connect(&link, sources, arena, err))
        return false;
    io_close(&link.socket);
    return context_locate(context, arena, err) &&
           policy_load(&context->policy, arena, sources, err);
}

/* Planning reads the account's files, which root must not do with its own rights. */
static bool become_user(const char *name, struct error *err)
{
    const struct passwd *user = name && geteuid() == 0 ? getpwnam(name) : NULL;

    if (!user)
        return true;
    uid_t uid = user->pw_uid;
    gid_t gid = user->pw_gid;
    return (initgroups(name, gid) == 0 && setresgid(gid, gid, gid) == 0 &&
            setresuid(uid, uid, uid) == 0) ||
           error_set(err, "cannot take on the rights of %s: %m", name);
}

/* Whether the trial is for an account that we are not, or that has no folders here yet. */
static bool is_foreign(const struct context *context)
{
    const struct passwd *user = context->user ? getpwnam(context->user) : NULL;

    return !context->sources.folder &&
           (!user || user->pw_uid != geteuid() || enrolment_of(geteuid()) == ENROLMENT_NONE);
}

/* For another account, a login starts in its home. */
static const char *starting_folder(const struct context *context)
{
    const struct policy_sources *sources = &context->sources;

    return !sources->folder && sources->account.login ? sources->account.home : context->here;
}

bool context_plan(struct context *context, struct arena *arena, struct error *err)
{
    char self[PATH_MAX];

    if (context->inside)
        return true;
    ssize_t length = readlink("/proc/self/exe", self, sizeof(self));
    if (length <= 0)
        return error_set(err, "cannot read /proc/self/exe: %m; mount /proc");
    if (!become_user(context->user, err))
        return false;
    const char *bin = path_parent(arena, arena_strndup(arena, self, (size_t)length));
    context->caller =
        (struct caller){.uid = geteuid(),
                        .gid = getegid(),
                        .folder = starting_folder(context),
                        .workspace = context->sources.workspace,
                        .command = context->command,
                        .self = path_join(arena, bin, "sbxsh"),
                        .programs = path_join(arena, path_parent(arena, bin), "libexec/sbxsh"),
                        .environment = context->sources.environment,
                        .dry_run = true,
                        .foreign = is_foreign(context)};
    return !context->policy.enabled.on ||
           plan_build(&context->plan, arena, &context->policy, &context->caller, err);
}
