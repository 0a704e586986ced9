#include "lib/base/path.h"
#include "lib/plan/parts.h"

#include <string.h>

bool grant_writes(const struct grant *grant)
{
    return grant->kind == RULE_WORK || grant->kind == RULE_WRITE;
}

/* The sandbox has its own /proc and /dev, and a write to /sys changes the kernel. */
static bool is_kernels(const struct grant *grant)
{
    const char *path = grant->found.path;

    return path_within(path, "/proc") || (grant_writes(grant) && path_within(path, "/sys")) ||
           (path_within(path, "/dev") && !path_within(path, "/dev/shm"));
}

const char *grants_add(struct builder *builder, enum rule_kind kind, const char *path,
                       const char *reason, bool project)
{
    struct grant grant = {.kind = kind, .reason = reason, .project = project};

    if (!builder_resolve(builder, &grant.found, path))
        return NULL;
    const char *real = grant.found.path;
    if (grant.found.state != RESOLVED_PRESENT) {
        if (grant_writes(&grant))
            builder_hint(builder, "%s grants nothing until %s exists", reason, path);
        return NULL;
    }
    if (is_kernels(&grant)) {
        if (kind != RULE_SHOW)
            builder_hint(builder, "%s has no effect in /dev, /proc or /sys", reason);
        return NULL;
    }
    /* Only policy can ask for the host's temporary folders as a whole. */
    if (kind == RULE_SHOW && (!strcmp(real, "/tmp") || !strcmp(real, "/dev/shm")))
        return NULL;
    VEC_PUSH(builder->arena, &builder->grants, grant);
    return real;
}

/* Where only managed policy may reopen what is hidden, no other grant does so on the side. */
enum rule_kind grants_write_kind(const struct builder *builder, const struct origin *origin)
{
    return builder->policy->managed_read_paths_only.on && origin->scope != SCOPE_MANAGED
               ? RULE_WORK
               : RULE_WRITE;
}

bool grants_cover(const struct builder *builder, const char *path)
{
    VEC_EACH (grant, &builder->grants)
        if (grant_writes(grant) && path_within(path, grant->found.path))
            return true;
    return false;
}

bool grants_touch(const struct builder *builder, const char *path)
{
    VEC_EACH (grant, &builder->grants)
        if (grant_writes(grant) && path_within(grant->found.path, path))
            return true;
    return grants_cover(builder, path);
}

/* A link on the way that an earlier command, or another user, could have made. */
static const char *doubtful_link(const struct builder *builder, const struct grant *grant)
{
    VEC_EACH (link, &grant->found.links)
        if (grants_cover(builder, link->path) ||
            (link->owner != 0 && link->owner != builder->caller->uid &&
             (path_within(link->path, "/tmp") || path_within(link->path, "/var/tmp"))))
            return link->path;
    return NULL;
}

void grants_settle(struct builder *builder)
{
    __typeof__(builder->grants) kept = {0};

    VEC_EACH (grant, &builder->grants) {
        const char *link = doubtful_link(builder, grant);
        if (link && grant->kind != RULE_SHOW)
            builder_hint(builder,
                         "%s is not followed through the link %s, which a command could have "
                         "made; if it is right, name %s instead",
                         grant->reason, link, grant->found.path);
        if (link)
            continue;
        VEC_PUSH(builder->arena, &kept, *grant);
        builder_add(
            builder,
            (struct rule){.kind = grant->kind, .path = grant->found.path, .reason = grant->reason});
        VEC_EACH (way, &grant->found.links)
            builder_add(builder,
                        (struct rule){.kind = RULE_LINK, .path = way->path, .text = way->target});
    }
    builder->grants = kept;
}
