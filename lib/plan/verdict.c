#include "lib/plan/verdict.h"

#include "lib/base/path.h"
#include "lib/fs/resolve.h"
#include "lib/names/git_names.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct inquiry {
    struct arena *arena;
    const struct plan *plan;
    const struct question *question;
    struct resolved found;
};

static struct verdict answer(const struct inquiry *inquiry, bool allowed, const char *reason)
{
    return (struct verdict){.allowed = allowed, .path = inquiry->found.path, .reason = reason};
}

static struct verdict refuse_as_host(const struct inquiry *inquiry, const char *reason)
{
    return (struct verdict){.path = inquiry->found.path, .reason = reason, .by_host = true};
}

static const struct step *parent_of(const struct inquiry *inquiry, const struct step *step)
{
    return &inquiry->plan->steps.items[step->parent];
}

/* The reason of the deepest restriction of that sort at or above `path`, or NULL. */
static const char *restricted_by(const struct plan *plan, const char *path, bool hides)
{
    const struct restriction *deepest = NULL;

    VEC_EACH (each, &plan->restrictions)
        if (each->hides == hides && path_within(path, each->path) &&
            (!deepest || strlen(each->path) > strlen(deepest->path)))
            deepest = each;
    return deepest ? deepest->reason : NULL;
}

/* A blank also stands in for files such as resolv.conf, which are no secret. */
bool plan_step_hides(const struct plan *plan, const struct step *step)
{
    return step->kind == STEP_HIDE ||
           (step->kind == STEP_BLANK && restricted_by(plan, step->path, true));
}

/* What is hidden but absent has no step, and a shadow directory keeps it so. */
static const char *kept_secret_by(const struct inquiry *inquiry, const struct step *step)
{
    VEC_EACH (secret, &inquiry->plan->secrets)
        if (path_within(inquiry->found.path, *secret) && !path_within(step->path, *secret))
            return restricted_by(inquiry->plan, *secret, true);
    return NULL;
}

/* The sandbox adds no right that the account lacks. */
static struct verdict allow_if_permitted(const struct inquiry *inquiry, const char *reason)
{
    const struct resolved *found = &inquiry->found;
    bool writes = inquiry->question->writes;
    const char *path = found->path;
    int result;

    if (inquiry->plan->foreign)
        return answer(inquiry, true, reason);
    if (found->state == RESOLVED_BLOCKED)
        return refuse_as_host(inquiry,
                              "it is a file, or a loop of links, where a folder is needed");
    while ((result = access(path, writes ? W_OK : R_OK)) < 0 && errno == ENOENT && writes &&
           path[1])
        path = path_parent(inquiry->arena, path);
    if (found->state == RESOLVED_SHUT)
        errno = EACCES;
    else if (result == 0 || (errno != EACCES && errno != EROFS && errno != EPERM))
        return answer(inquiry, true, reason);
    return refuse_as_host(
        inquiry, arena_printf(inquiry->arena, "no rule forbids it, but %s does: %m", path));
}

static struct verdict refuse_writing(const struct inquiry *inquiry)
{
    const struct plan *plan = inquiry->plan;
    const char *reason = restricted_by(plan, inquiry->found.path, false);

    if (!reason && plan->workspace)
        reason = arena_printf(inquiry->arena,
                              "it is outside the workspace, %s, and not in filesystem.allowWrite",
                              plan->workspace);
    return answer(inquiry, false,
                  reason ? reason
                         : "no workspace is writable here, and it is not in filesystem.allowWrite");
}

static struct verdict judge_hosts(const struct inquiry *inquiry, const struct step *step)
{
    const char *secret = kept_secret_by(inquiry, step);

    if (secret)
        return answer(inquiry, false, secret);
    if (step->kind == STEP_WRITE)
        return allow_if_permitted(inquiry, step->reason);
    if (inquiry->question->writes)
        return refuse_writing(inquiry);
    bool reopened = step->kind == STEP_READ && !step_shows_host(parent_of(inquiry, step));
    return allow_if_permitted(inquiry, reopened ? step->reason : "no rule hides it");
}

static struct verdict judge_hidden(const struct inquiry *inquiry, const struct step *step)
{
    const struct step *parent = parent_of(inquiry, step);
    struct stat info;

    if (step->cleaned)
        return answer(inquiry, !inquiry->question->writes, step->reason);
    if (!plan_step_hides(inquiry->plan, step) && inquiry->question->writes &&
        !step_is_writable(parent))
        return refuse_writing(inquiry);
    if (!plan_step_hides(inquiry->plan, step))
        return answer(inquiry, !inquiry->question->writes,
                      "the sandbox has a read-only version of its own");
    if (inquiry->question->writes && step_is_writable(parent) && lstat(step->path, &info) < 0 &&
        errno == ENOENT)
        return allow_if_permitted(
            inquiry,
            arena_printf(inquiry->arena, "it can be made, and is then hidden: %s", step->reason));
    return answer(inquiry, false, step->reason);
}

static struct verdict judge_own(const struct inquiry *inquiry, const struct step *step)
{
    const struct question *question = inquiry->question;
    bool hosts = !question->inside && inquiry->found.state != RESOLVED_ABSENT &&
                 strcmp(inquiry->found.path, step->path) != 0;

    if (step->kind == STEP_SCRATCH)
        return answer(inquiry, question->writes || !hosts,
                      arena_printf(inquiry->arena, "the sandbox has a %s of its own", step->path));
    if (step->kind == STEP_FOLDER && parent_of(inquiry, step)->kind == STEP_SCRATCH)
        return answer(inquiry, false,
                      arena_printf(inquiry->arena, "of the host's %s, only what is granted shows",
                                   parent_of(inquiry, step)->path));
    if (!path_within(step->path, "/dev"))
        return answer(inquiry, false, step->reason);
    return answer(inquiry,
                  !question->writes &&
                      (step->kind == STEP_FILE || !strcmp(inquiry->found.path, step->path)),
                  "the sandbox has a read-only /dev of its own");
}

/* In a home that we cannot look into, any file that a rule would hide may be there. */
static const char *hidden_unseen_by(const struct inquiry *inquiry, const struct step *step)
{
    VEC_EACH (each, &inquiry->plan->restrictions)
        if (inquiry->plan->foreign && each->hides && path_within(inquiry->found.path, each->path) &&
            !path_within(step->path, each->path))
            return each->reason;
    return NULL;
}

/* What the sandbox has of its own under a hidden name can be read. The host's file cannot. */
static struct verdict judge_private(const struct inquiry *inquiry, const struct step *step)
{
    const struct plan *plan = inquiry->plan;
    const char *path = inquiry->found.path;
    bool on_host = !inquiry->question->inside && inquiry->found.state != RESOLVED_ABSENT;
    const char *own = inquiry->question->inside ? path
                      : step->kind == STEP_HOME
                          ? path_join(inquiry->arena, step->text, path_below(path, step->path))
                          : NULL;

    if (inquiry->question->writes || (own && access(own, F_OK) == 0))
        return answer(inquiry, true, step->reason);
    const char *secret =
        step->closed ? restricted_by(plan, path, true) : kept_secret_by(inquiry, step) ?: hidden_unseen_by(inquiry, step);
    if (secret || (step->closed && on_host && strcmp(path, step->path) != 0))
        return answer(inquiry, false, secret ?: step->reason);
    return allow_if_permitted(inquiry, "no rule hides it");
}

/* As the guard would answer for the file, or for a new one in the folder. NULL if it may be. */
static const char *refused_by_name(const struct inquiry *inquiry, const struct step *step)
{
    const struct names *names = &inquiry->plan->names;
    const char *path = inquiry->found.path;

    if (!inquiry->question->writes || (step_is_own(step) && !step_is_private(step)))
        return NULL;
    if (inquiry->found.state == RESOLVED_PRESENT && S_ISDIR(inquiry->found.info.st_mode))
        path = path_join(inquiry->arena, path, "\1"); /* a name that no rule singles out */
    const struct name_rule *rule = names_judge(names, path, NAME_WRITE);
    const char *reason = rule                     ? rule->reason
                         : step_is_writable(step) ? git_judge_write(inquiry->arena, names, path)
                                                  : NULL;
    if (reason && names->asks && step_is_writable(step) && (!rule || name_rule_yields(rule)))
        return arena_printf(inquiry->arena, "%s; a change waits for approval", reason);
    return reason;
}

static struct verdict judge(const struct inquiry *inquiry)
{
    const struct step *step = plan_step_at(inquiry->plan, inquiry->found.path);
    const char *reason = refused_by_name(inquiry, step);

    if (reason)
        return answer(inquiry, false, reason);
    switch (step->kind) {
    case STEP_WRITE:
    case STEP_READ:
    case STEP_PIN:
    case STEP_COPY:
        break;
    case STEP_HIDE:
    case STEP_BLANK:
        return judge_hidden(inquiry, step);
    case STEP_DEVICE:
    case STEP_TERMINALS:
        return answer(inquiry, true, "it is one of the sandbox's devices");
    case STEP_PROC:
        return allow_if_permitted(inquiry, "the sandbox has a /proc of its own");
    case STEP_LAYER:
    case STEP_HOME:
        return judge_private(inquiry, step);
    case STEP_FOLDER:
    case STEP_SCRATCH:
    case STEP_FILE:
    case STEP_LINK:
        return judge_own(inquiry, step);
    }
    return judge_hosts(inquiry, step);
}

bool plan_judge(struct verdict *verdict, struct arena *arena, const struct plan *plan,
                const struct question *question, struct error *err)
{
    struct inquiry inquiry = {.arena = arena, .plan = plan, .question = question};

    if (!resolve_path(&inquiry.found, arena, question->path))
        return error_set(err, "cannot tell where %s leads: %m", question->path);
    if (plan->foreign)
        resolve_shut_as_absent(&inquiry.found, question->path);
    /* A link that is not there inside leads nowhere. */
    VEC_EACH (link, &inquiry.found.links) {
        const struct step *step = plan_step_at(plan, link->path);
        if (step->kind == STEP_PROC) {
            *verdict =
                (struct verdict){true, link->path, "the sandbox has a /proc of its own", false};
            return true;
        }
        if (!question->inside && !step_shows_host(step) && step->kind != STEP_LINK &&
            step->kind != STEP_HOME) {
            inquiry.found.path = link->path;
            inquiry.found.state = RESOLVED_PRESENT;
            break;
        }
    }
    *verdict = judge(&inquiry);
    return true;
}
