/* Gathers the real values for the proxy, and puts its answers in the plan. */
#include "lib/plan/masks.h"

#include "lib/plan/parts.h"
#include "lib/plan/ssh_keys.h"

#include <string.h>

static void gather_variables(struct builder *builder)
{
    VEC_EACH (mask, &builder->policy->masked_variables) {
        const char *value =
            builder_variable(builder, mask->target) ?: startup_real_value(builder, mask->target);
        if (value)
            masks_give(builder, VALUE_VARIABLE, mask->target, value, strlen(value));
    }
}

void masks_gather(struct builder *builder)
{
    const struct policy *policy = builder->policy;

    if (!policy->tls_terminate.on && !policy->masked_variables.count &&
        !policy->masked_files.count && !policy->ssh_keys.count)
        return;
    struct masking *masking = builder->masking = arena_alloc(builder->arena, sizeof(*masking));
    gather_variables(builder);
    masks_gather_files(builder);
    masks_gather_commands(builder);
    ssh_keys_gather(builder, &masking->real);
    trust_gather(builder);
    masking->before_logins = masking->real.count;
}

const mask_values *masks_wanted(struct builder *builder)
{
    const struct masking *masking = builder->masking;
    const struct policy *policy = builder->policy;

    /* Root's store may have a value where the caller has none. */
    return masking && (masking->real.count || policy->tls_terminate.on || policy->enrolled)
               ? &masking->real
               : NULL;
}

void masks_apply(struct builder *builder, const mask_values *masked)
{
    if (!builder->masking)
        return;
    /* The plan may outlast the proxy's answer. */
    for (size_t i = 0; masked && i < masked->count; i++) {
        const struct mask_value *value = &masked->items[i];
        struct mask_value copy = *value;
        copy.name = arena_strdup(builder->arena, value->name);
        copy.bytes = value->bytes ? arena_strdup(builder->arena, value->bytes) : NULL;
        VEC_PUSH(builder->arena, &builder->masking->masked, copy);
    }
    masks_hide_files(builder);
    trust_add_files(builder);
}

void masks_set_variables(struct builder *builder)
{
    if (!builder->masking)
        return;
    VEC_EACH (mask, &builder->policy->masked_variables) {
        const char *text = masks_answer(builder, VALUE_VARIABLE, mask->target);
        if (text && strlen(mask->target) + strlen(text) + sizeof("=") > PROXY_VARIABLE_LIMIT)
            builder_notice(builder, "%s is denied, not masked (%s): masked, it is over 128 KiB",
                           mask->target, mask->origin.source);
        else if (text)
            builder_set(builder, mask->target, text);
    }
    masks_set_logins(builder);
    ssh_keys_set_variables(builder);
    trust_set_variables(builder);
}
