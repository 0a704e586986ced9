/* Hides the history of every workspace, and says where this one's goes. */
#include "lib/base/path.h"
#include "lib/plan/parts.h"

#include <unistd.h>

/* A number for the entries of policy that hide files, or show them after all. */
static uint64_t hash_hiding(struct builder *builder)
{
    const struct policy *policy = builder->policy;
    const policy_list *lists[] = {&policy->deny_read, &policy->denied_files, &policy->denied_paths};
    uint64_t hash = 0;

    for (size_t i = 0; i < COUNT_OF(lists); i++)
        VEC_EACH (entry, lists[i])
            hash += path_hash(entry->text);
    VEC_EACH (entry, &policy->allow_read)
        hash += path_hash(entry->text) * 3;
    VEC_EACH (mask, &policy->masked_files)
        hash += path_hash(mask->target);
    return hash >> 1;
}

void history_hide(struct builder *builder)
{
    const struct policy *policy = builder->policy;
    struct history_terms *terms = &builder->plan->history;

    *terms = (struct history_terms){.workspace = builder->workspace,
                                    .is_on = policy->undo.enabled.on && builder->workspace,
                                    .limit = (size_t)policy->undo.max_size.value,
                                    .keep = (size_t)policy->undo.keep.value,
                                    .hiding = hash_hiding(builder)};
    VEC_EACH (home, &builder->homes) {
        const char *path = path_join(builder->arena, *home, PLAN_HISTORY);
        bool is_ours = home == builder->homes.items;
        if (is_ours && terms->is_on && builder_access(builder, *home, F_OK))
            grants_make_folder(builder, path);
        const char *real = builder_restrict(
            builder, (struct rule){.kind = RULE_HIDE_FORCED,
                                   .path = path,
                                   .reason = "it is the history for undo, and always hidden"});
        if (is_ours)
            terms->folder = real;
    }
}
