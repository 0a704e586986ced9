#include "backends/mount/unguarded.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/plan/merge.h"

#include <fcntl.h>
#include <string.h>

struct draft {
    struct arena *arena;
    const struct plan *plan;
    int host;
    struct plan result;
};

static void add(struct draft *draft, enum step_kind kind, const char *path, const char *reason)
{
    VEC_PUSH(draft->arena, &draft->result.steps,
             (struct step){.kind = kind, .path = path, .reason = reason});
}

static void add_rule(struct draft *draft, const struct name_rule *rule)
{
    const struct names *names = &draft->plan->names;
    const char *parent = path_parent(draft->arena, rule->path);
    const struct step *tree = plan_step_at(draft->plan, parent);
    AUTO_CLOSE int fd =
        tree->kind == STEP_WRITE ? path_open(draft->host, rule->path, O_PATH | O_NOFOLLOW) : -1;
    struct stat info;

    if (fd < 0 || fstat(fd, &info) < 0)
        return;
    const char *inside =
        S_ISDIR(info.st_mode) ? path_join(draft->arena, rule->path, "x") : rule->path;
    bool forbidden = names_judge(names, inside, NAME_WRITE);
    /* With a guard, such a file's content would be checked. */
    bool checked = rule->kind == NAME_KEPT && S_ISREG(info.st_mode) && !names->any_git_config &&
                   !names_lifted(names, rule->path);
    if (!S_ISLNK(info.st_mode) && (forbidden || checked))
        add(draft, STEP_READ, rule->path, rule->reason);
    else if (!forbidden && names_judge(names, parent, NAME_WRITE))
        add(draft, S_ISLNK(info.st_mode) ? STEP_PIN : STEP_WRITE, rule->path, rule->reason);
    else if (names_judge(names, rule->path, NAME_REMOVE))
        add(draft, STEP_PIN, rule->path, rule->reason);
    else
        return;
    for (; strcmp(parent, tree->path) != 0; parent = path_parent(draft->arena, parent))
        add(draft, STEP_PIN, parent, rule->reason);
}

struct plan unguarded_plan(struct arena *arena, const struct plan *plan, int host)
{
    struct draft draft = {arena, plan, host, *plan};

    draft.result.steps = (__typeof__(plan->steps)){0};
    VEC_EACH (step, &plan->steps)
        VEC_PUSH(arena, &draft.result.steps, *step);
    VEC_EACH (rule, &plan->names.rules)
        add_rule(&draft, rule);
    plan_sort_steps(&draft.result);
    return draft.result;
}
