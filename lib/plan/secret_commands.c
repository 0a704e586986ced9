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
        if (!builder_resolve(builder, &found, *path) || grants_cover(builder, found.path))
            return *path;
        VEC_EACH (link, &found.links)
            if (grants_cover(builder, link->path))
                return link->path;
    }
    return NULL;
}

static void gather(struct builder *builder, const struct policy_mask *mask, const char *name)
{
    const char *writable = builder->policy->filesystem_disabled.on ? mask->command.items[0]
                                                                   : find_writable(builder, mask);
    size_t length = 0;

    if (writable) {
        builder_notice(builder,
                       "%s is denied, not masked (%s): its command runs outside the sandbox, but "
                       "commands can change %s; move that out of their reach",
                       mask->target, mask->origin.source, writable);
        return;
    }
    VEC_EACH (word, &mask->command)
        length += strlen(*word) + 1;
    char *words = arena_alloc(builder->arena, length + 1);
    char *end = words;
    VEC_EACH (word, &mask->command)
        end = stpcpy(end, *word) + 1;
    masks_give(builder, VALUE_COMMAND, name, words, length);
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
