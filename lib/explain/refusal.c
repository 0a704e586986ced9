#include "lib/explain/refusal.h"

#include "lib/base/path.h"
#include "lib/names/list.h"
#include "lib/plan/known_names.h"
#include "lib/plan/verdict.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Wherever they lie, files of these names tend to hold secrets. */
static const char *const secret_names[] = {
    ".env",    ".env.*",    "*.pem",       "*.key",       "*.p12",        "*.pfx",
    "id_rsa*", "id_ecdsa*", "id_ed25519*", "credentials", "credentials.*"};

static bool goes_through(const char *path, const char *name)
{
    size_t length = strlen(name);

    for (const char *at = path; (at = strchr(at, '/'));)
        if (!strncmp(++at, name, length) && (!at[length] || at[length] == '/'))
            return true;
    return false;
}

bool refusal_is_sensitive(const char *path)
{
    const struct listed_name *listed;
    const char *name;

    for (size_t i = 0; (name = credentials_file_name(i)); i++)
        if (name[0] && (goes_through(path, name) ||
                        (strchr(name, '*') && fnmatch(name, path_name(path), 0) == 0)))
            return true;
    for (size_t i = 0; (listed = names_in_project(i)); i++)
        if (goes_through(path, listed->name))
            return true;
    for (size_t i = 0; (listed = names_in_home(i)); i++)
        if (goes_through(path, listed->name))
            return true;
    for (size_t i = 0; i < COUNT_OF(secret_names); i++)
        if (fnmatch(secret_names[i], path_name(path), 0) == 0)
            return true;
    return goes_through(path, ".git");
}

static bool exists(const char *path)
{
    struct stat info;

    return lstat(path, &info) == 0;
}

/* A rule that names a path itself means it. One on a folder above may have an exception. */
static bool is_meant(const struct plan *plan, const char *path, bool writes)
{
    VEC_EACH (each, &plan->restrictions)
        if (path_within(path, each->path) && (each->hides || writes) &&
            (!each->yields || !strcmp(path, each->path)))
            return true;
    return writes && names_judge(&plan->names, path, NAME_WRITE);
}

/* As the home and ~/.config do. */
static bool holds_restriction(const struct plan *plan, const char *folder)
{
    VEC_EACH (each, &plan->restrictions)
        if (path_within(each->path, folder))
            return true;
    VEC_EACH (rule, &plan->names.rules)
        if (name_rule_forbids(rule) && path_within(rule->path, folder))
            return true;
    return false;
}

/* A file that exists can be granted alone. Making or removing one takes its folder. */
static const char *write_grant(struct arena *arena, const struct plan *plan, enum access access,
                               const char *path)
{
    const char *grant = access == ACCESS_REMOVE ? path_parent(arena, path) : path;

    while (!exists(grant))
        grant = path_parent(arena, grant);
    if (faccessat(AT_FDCWD, grant, W_OK, 0) < 0 && errno != EROFS)
        return NULL;
    while (holds_restriction(plan, grant) && strcmp(grant, path) != 0)
        grant = path_toward(arena, grant, path);
    return access == ACCESS_REMOVE && !strcmp(grant, path) ? NULL : grant;
}

/* Whether the host's files are such that only the sandbox stood in the way. */
static bool would_work(struct arena *arena, enum access access, const char *path)
{
    if (access == ACCESS_MAKE)
        return !exists(path);
    return exists(access == ACCESS_WRITE ? path_parent(arena, path) : path);
}

bool refusal_find(struct refusal *refusal, struct arena *arena, const struct plan *plan,
                  const struct attempt *attempt, enum vantage vantage)
{
    enum access access = attempt->access;
    struct question question = {attempt->path, access != ACCESS_READ, vantage == VANTAGE_INSIDE};
    struct verdict verdict;
    struct error ignored;

    if (!plan_judge(&verdict, arena, plan, &question, &ignored) || verdict.allowed ||
        verdict.by_host || path_within(verdict.path, "/sys"))
        return false;
    const struct step *step = plan_step_at(plan, verdict.path);
    /* The sandbox's /tmp has a file of that name too. */
    if (step->kind == STEP_SCRATCH && step->text &&
        exists(path_join(arena, step->text, path_below(verdict.path, step->path))))
        return false;
    bool covered = (step->kind == STEP_HIDE || step->kind == STEP_FOLDER) &&
                   plan->steps.items[step->parent].kind != STEP_SCRATCH &&
                   !path_within(step->path, "/dev") && strcmp(step->path, verdict.path) != 0;
    bool blind = covered && vantage != VANTAGE_HOST;
    /* A masked file can be read, and a folder that is partly shown can be listed. */
    if (access == ACCESS_READ &&
        (step->kind == STEP_BLANK ? step->text != NULL
                                  : step->kind == STEP_FOLDER && !strcmp(step->path, verdict.path)))
        return false;
    if (blind ? !exists(step->path) : !would_work(arena, access, verdict.path))
        return false;

    const char *path = blind ? attempt->path : verdict.path;
    const char *grant =
        access == ACCESS_READ || blind ? path : write_grant(arena, plan, access, path);
    if (grant &&
        (!path_within(path, step->path) || is_meant(plan, path, access != ACCESS_READ) ||
         holds_restriction(plan, grant) || refusal_is_sensitive(path) || path_within(path, "/dev")))
        grant = NULL;
    *refusal = (struct refusal){.access = access,
                                .path = path,
                                .rule = verdict.reason,
                                .grant = grant,
                                .absent = grant && !blind && !exists(grant),
                                .is_unsure = attempt->is_unsure};
    return true;
}

const char *refusal_note(struct arena *arena, const struct policy *policy,
                         const struct refusal *refusal)
{
    bool reads = refusal->access == ACCESS_READ;
    bool locked = policy->narrow_only || (reads && policy->managed_read_paths_only.on);
    const char *remedy = reads ? "retrying will not help, so do without it"
                               : "retrying will not help, so use another path or leave the change "
                                 "to someone outside the sandbox";

    if (refusal->grant)
        remedy = arena_printf(arena,
                              refusal->absent ? "%smake \"%s\" outside the sandbox and add it to %s"
                                              : "%sadd \"%s\" to %s",
                              locked ? "ask an admin to " : "", refusal->grant,
                              reads ? "filesystem.allowRead" : "filesystem.allowWrite");
    else if (refusal->yields)
        remedy =
            arena_printf(arena, "%s, who can also lift this with filesystem.unprotect", remedy);
    if (refusal->is_unsure)
        return arena_printf(arena,
                            "the command names %s, and is blocked from reading it: %s; if that is "
                            "why it failed, %s",
                            refusal->path, refusal->rule, remedy);
    return arena_printf(arena, "blocked %s %s: %s%s%s; %s", reads ? "reading" : "writing",
                        refusal->path, refusal->rule, refusal->outcome ? "; " : "",
                        refusal->outcome ?: "", remedy);
}

bool refusal_is_ignored(const struct policy *policy, const char *command, const char *note)
{
    VEC_EACH (silence, &policy->silences) {
        if (strcmp(silence->command, "*") != 0 && !(command && strstr(command, silence->command)))
            continue;
        VEC_EACH (part, &silence->notes)
            if (!strcmp(*part, "*") || strstr(note, *part))
                return true;
    }
    return false;
}
