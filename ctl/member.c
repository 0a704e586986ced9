#include "ctl/member.h"

#include <grp.h>
#include <string.h>

const struct passwd *member_copy_entry(struct arena *arena, const struct passwd *entry)
{
    if (!entry)
        return NULL;
    struct passwd *copy = arena_alloc(arena, sizeof(*copy));
    *copy = (struct passwd){.pw_name = arena_strdup(arena, entry->pw_name),
                            .pw_uid = entry->pw_uid,
                            .pw_gid = entry->pw_gid,
                            .pw_dir = arena_strdup(arena, entry->pw_dir),
                            .pw_shell = arena_strdup(arena, entry->pw_shell)};
    return copy;
}

bool member_find(struct member *member, struct arena *arena, uid_t uid)
{
    const struct passwd *found = member_copy_entry(arena, getpwuid(uid));
    int count = 0;

    if (!found)
        return false;
    *member = (struct member){.entry = *found};
    gid_t *gids = NULL;
    while (getgrouplist(member->entry.pw_name, member->entry.pw_gid, gids, &count) < 0)
        gids = arena_alloc(arena, (size_t)count * sizeof(*gids));
    for (int i = 0; gids && i < count; i++) {
        const struct group *group = getgrgid(gids[i]);
        VEC_PUSH(arena, &member->gids, gids[i]);
        if (group)
            VEC_PUSH(arena, &member->groups, arena_strdup(arena, group->gr_name));
    }
    return true;
}

const char *member_namesake(struct arena *arena, uid_t uid, const char *name)
{
    const char *found = NULL;

    setpwent();
    for (const struct passwd *other; !found && (other = getpwent());)
        if (other->pw_uid == uid && strcmp(other->pw_name, name) != 0)
            found = arena_strdup(arena, other->pw_name);
    endpwent();
    return found;
}
