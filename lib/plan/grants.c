#include "lib/base/path.h"
#include "lib/fs/links.h"
#include "lib/plan/parts.h"

#include <errno.h>
#include <string.h>

bool grant_writes(const struct grant *grant)
{
    return grant->kind == RULE_WORK || grant->kind == RULE_WRITE;
}

/* No policy asked for such a grant, so it is dropped with no hint where it cannot hold. */
static bool only_shows(const struct grant *grant)
{
    return grant->kind == RULE_SHOW && !grant->sockets;
}

/* The sandbox has its own /proc and /dev, and a write to /sys changes the kernel. */
static bool is_kernels(const struct grant *grant)
{
    const char *path = grant->found.path;

    return path_within(path, "/proc") || (grant_writes(grant) && path_within(path, "/sys")) ||
           (path_within(path, "/dev") && !path_within(path, "/dev/shm"));
}

static bool in_some_root(const struct builder *builder, const char *path)
{
    VEC_EACH (root, &builder->roots)
        if (path_within(path, *root))
            return true;
    return false;
}

/* A link on the way that a command, in this workspace or another, could have made. */
static const char *untrusted_link(const struct builder *builder, const struct grant *grant)
{
    VEC_EACH (link, &grant->found.links)
        if (grants_cover(builder, link->path) || in_some_root(builder, link->path) ||
            link_is_a_strangers(link))
            return link->path;
    /* With no tree denied by default, showing gives no more than a look at the host's /tmp. */
    if (only_shows(grant) && !builder->denied_trees.count)
        return NULL;
    return links_find_loose(builder->recorder, builder->arena, &grant->found, &builder->homes);
}

static bool is_sound(struct builder *builder, const struct grant *grant)
{
    const char *link = untrusted_link(builder, grant);

    if (!link || only_shows(grant))
        return !link;
    const char *why = arena_printf(builder->arena,
                                   "%s is not followed through the link %s, which a command could "
                                   "have made; if it is right, name %s instead",
                                   grant->reason, link, grant->found.path);
    if (grant->required)
        builder_fail(builder, "%s", why);
    else
        builder_hint(builder, "%s", why);
    return false;
}

static void add(struct builder *builder, const struct grant *grant)
{
    const char *path = grant->found.path;

    VEC_PUSH(builder->arena, &builder->grants, *grant);
    if (!grant_writes(grant))
        return;
    map_put(&builder->writable, builder->arena, path, path);
    while (path[1] && map_add(&builder->above_writable, builder->arena,
                              path = path_parent(builder->arena, path)))
        continue;
}

static const char *keep(struct builder *builder, const struct grant *grant)
{
    const char *real = grant->found.path;

    /* Every denial rests on what the grants cover, so one that came late could undo it. */
    if (builder->grants_settled)
        builder_fail(builder, "%s is granted too late in planning; report this", real);
    if (is_kernels(grant)) {
        if (!only_shows(grant))
            builder_hint_on(builder, real, "%s has no effect in /dev, /proc or /sys",
                            grant->reason);
        return NULL;
    }
    /* Only a grant to write can ask for the host's temporary folders as a whole. */
    if (!grant_writes(grant) && (!strcmp(real, "/tmp") || !strcmp(real, "/dev/shm"))) {
        if (!only_shows(grant))
            builder_hint_on(builder, real, "%s does not show the host's %s; name what is in it",
                            grant->reason, real);
        return NULL;
    }
    add(builder, grant);
    return real;
}

const char *grants_offer(struct builder *builder, struct grant grant, const char *path)
{
    if (!builder_resolve(builder, &grant.found, path))
        return NULL;
    if (grant.found.state == RESOLVED_PRESENT ||
        (grant.found.state == RESOLVED_ABSENT && builder->caller->foreign))
        return is_sound(builder, &grant) ? keep(builder, &grant) : NULL;
    if (grant_writes(&grant) || grant.sockets)
        builder_hint_on(builder, grant.found.path, "%s grants nothing until %s exists",
                        grant.reason, path);
    return NULL;
}

const char *grants_add(struct builder *builder, enum rule_kind kind, const char *path,
                       const char *reason)
{
    return grants_offer(builder, (struct grant){.kind = kind, .reason = reason}, path);
}

static bool make_folders(struct arena *arena, const char *path)
{
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return true;
    return errno == ENOENT && make_folders(arena, path_parent(arena, path)) &&
           (mkdir(path, 0700) == 0 || errno == EEXIST);
}

static bool make_folder(struct builder *builder, struct grant *grant, const char *path)
{
    bool is_dry = builder->caller->dry_run;

    /* This look stays off the record, since making the folder would at once make it untrue. */
    if (!is_dry && resolve_path(&grant->found, builder->arena, path) &&
        grant->found.state == RESOLVED_ABSENT && !untrusted_link(builder, grant))
        make_folders(builder->arena, grant->found.path);
    return builder_try_resolve(builder, &grant->found, path) && is_sound(builder, grant) &&
           (grant->found.state == RESOLVED_PRESENT ||
            (is_dry && grant->found.state == RESOLVED_ABSENT));
}

const char *grants_offer_folder(struct builder *builder, struct grant grant, const char *path)
{
    return make_folder(builder, &grant, path) ? keep(builder, &grant) : NULL;
}

const char *grants_make_folder(struct builder *builder, const char *path)
{
    struct grant grant = {.kind = RULE_WORK, .reason = "the way to the sandbox's own files"};

    return make_folder(builder, &grant, path) ? grant.found.path : NULL;
}

struct grant grant_from(const struct builder *builder, const struct origin *origin, bool writes,
                        const char *reason)
{
    struct grant grant = {.kind = writes ? RULE_WRITE : RULE_READ, .reason = reason};

    grant.of_session = origin->scope != SCOPE_MANAGED && !origin->bound;
    /* Where only managed policy may reopen what is hidden, no other grant does so on the side. */
    if (writes && builder->policy->managed_read_paths_only.on && origin->scope != SCOPE_MANAGED)
        grant.kind = RULE_WORK;
    if (origin->bound)
        grant.spared = ~tier_bit(origin->bound);
    else if (origin->scope == SCOPE_PROJECT || origin->scope == SCOPE_LOCAL)
        grant.spared = tier_bit(TIER_ADMIN);
    return grant;
}

void grants_settle(struct builder *builder)
{
    __typeof__(builder->grants) kept = {0};

    VEC_EACH (grant, &builder->grants)
        if (is_sound(builder, grant))
            VEC_PUSH(builder->arena, &kept, *grant);
    builder->grants_settled = true;
    builder->grants.count = 0;
    builder->writable = builder->above_writable = (struct map){0};
    VEC_EACH (grant, &kept)
        add(builder, grant);
    VEC_EACH (grant, &builder->grants) {
        if (grant_writes(grant))
            VEC_PUSH(builder->arena, &builder->plan->writable, grant->found.path);
        builder_add(builder, (struct rule){.kind = grant->kind,
                                           .path = grant->found.path,
                                           .reason = grant->reason,
                                           .spared = grant->spared});
        if (grant->sockets)
            VEC_PUSH(builder->arena, &builder->plan->unix_sockets, grant->found.path);
        VEC_EACH (way, &grant->found.links)
            builder_add(builder, (struct rule){.kind = RULE_LINK,
                                               .path = way->path,
                                               .reason = grant->reason,
                                               .text = way->target,
                                               .spared = grant->spared});
    }
}
