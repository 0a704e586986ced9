/* Decides which masks' commands the supervisor may run. An enrolled account's are the daemon's. */
#include "lib/credentials/program.h"
#include "lib/plan/masks.h"
#include "lib/plan/parts.h"

#include <string.h>

/* Returns a path that the command names and the sandbox can change, or NULL. */
static const char *find_writable(struct builder *builder, const struct policy_mask *mask)
{
    string_list paths = program_paths(builder->arena, &mask->command);
    struct resolved found;

    VEC_EACH (path, &paths) {
        if (builder->policy->filesystem_disabled.on || !builder_resolve(builder, &found, *path) ||
            grants_cover(builder, found.path))
            return *path;
        VEC_EACH (link, &found.links)
            if (grants_cover(builder, link->path))
                return link->path;
    }
    return NULL;
}

static void gather(struct builder *builder, const struct policy_mask *mask, const char *name)
{
    const char *writable = find_writable(builder, mask);

    if (writable) {
        builder_notice(builder,
                       "%s is denied, not masked (%s): its command runs outside the sandbox, but "
                       "commands can change %s; move that out of their reach",
                       mask->target, mask->origin.source, writable);
        return;
    }
    VEC(char) words = {0};
    VEC_EACH (word, &mask->command)
        for (size_t i = 0, length = strlen(*word); i <= length; i++)
            VEC_PUSH(builder->arena, &words, (*word)[i]);
    masks_give(builder, VALUE_COMMAND, name, words.items, words.count);
}

void masks_gather_commands(struct builder *builder)
{
    const struct policy *policy = builder->policy;

    if (policy->enrolled)
        return;
    VEC_EACH (mask, &policy->masked_variables)
        if (mask->command.count)
            gather(builder, mask, mask->target);
    VEC_EACH (mask, &policy->masked_files)
        if (mask->command.count)
            gather(builder, mask, proxy_mask_name(mask, builder->arena));
}
