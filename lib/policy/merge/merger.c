#include "lib/policy/merge/merger.h"

#include "lib/policy/describe.h"

void merger_remark(struct merger *merger, const struct setting *setting, bool urgent,
                   const char *text)
{
    VEC_PUSH(merger->arena, &merger->policy->remarks,
             (struct policy_remark){.origin = setting->origin,
                                    .key = key_label(setting->key),
                                    .value = describe_value(merger->arena, setting),
                                    .text = text,
                                    .urgent = urgent});
}
