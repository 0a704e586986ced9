/* The host's device nodes that policy adds to the sandbox's own /dev. */
#include "lib/base/path.h"
#include "lib/fs/glob.h"
#include "lib/plan/parts.h"

#include <string.h>

enum {
    DEPTH_LIMIT = 8
};

/* Anyone can write the last two, and the first would be the terminals of the host. */
static const char *const closed_folders[] = {"/dev/pts", "/dev/shm", "/dev/mqueue"};

static bool is_roots_part_of_dev(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(closed_folders); i++)
        if (path_within(path, closed_folders[i]))
            return false;
    return path_within(path, "/dev");
}

static bool stays_in_dev(const struct resolved *found)
{
    VEC_EACH (link, &found->links)
        if (!is_roots_part_of_dev(link->path))
            return false;
    return is_roots_part_of_dev(found->path);
}

/* What the sandbox has of its own, such as /dev/ptmx, stays. */
static void add(struct builder *builder, struct rule rule)
{
    VEC_EACH (known, &builder->rules)
        if (known->kind == RULE_OWN && !strcmp(known->path, rule.path))
            return;
    rule.kind = RULE_OWN;
    builder_add(builder, rule);
}

static void add_links(struct builder *builder, const struct resolved *found, const char *reason)
{
    VEC_EACH (link, &found->links)
        add(builder,
            (struct rule){
                .path = link->path, .reason = reason, .own = STEP_LINK, .text = link->target});
}

/* A disk holds every file that policy hides, so no pattern or folder brings one along. */
static bool grant(struct builder *builder, const char *path, const char *reason, bool by_name,
                  int depth)
{
    struct resolved found;
    bool any = false;

    if (!builder_resolve(builder, &found, path) || found.state != RESOLVED_PRESENT ||
        !stays_in_dev(&found))
        return false;
    if (S_ISCHR(found.info.st_mode) || (by_name && S_ISBLK(found.info.st_mode))) {
        add(builder, (struct rule){.path = found.path, .reason = reason, .own = STEP_DEVICE});
        any = true;
    } else if (depth < DEPTH_LIMIT && (!depth || !found.links.count)) {
        const struct listing *folder = builder_entries(builder, found.path);
        VEC_EACH (entry, &folder->entries)
            any |= grant(builder, path_join(builder->arena, found.path, entry->name), reason, false,
                         depth + 1);
    }
    if (any)
        add_links(builder, &found, reason);
    return any;
}

void devices_add(struct builder *builder)
{
    VEC_EACH (entry, &builder->policy->devices) {
        const char *reason =
            arena_printf(builder->arena, "devices \"%s\" (%s)", entry->text, entry->origin.source);
        struct glob_result result = {0};
        struct error err;
        bool any = false;

        if (!path_within(entry->text, "/dev")) {
            builder_notice(builder, "%s is ignored: only a path below /dev can be granted", reason);
            continue;
        }
        /* Under its plain name, no pattern searches that folder. */
        if (!recorder_glob(builder->recorder, &result, builder->arena, &builder->listings, "/dev/.",
                           path_below(entry->text, "/dev"), &err))
            builder_fail(builder, "cannot apply %s: %s", reason, err.text);
        VEC_EACH (path, &result.matches)
            any |= grant(builder, *path, reason, !strpbrk(entry->text, "*?[{"), 0);
        /* One policy may serve hosts with and without the hardware. */
        if (!any)
            builder_hint_on(
                builder, arena_strndup(builder->arena, entry->text, strcspn(entry->text, "*?[{")),
                "%s matches no device that can be granted on this host", reason);
    }
}
