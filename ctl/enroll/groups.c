#include "ctl/enroll/groups.h"

#include "ctl/member.h"

#include <grp.h>

static void add_once(string_list *names, struct arena *arena, const char *name)
{
    if (!string_list_has(names, name))
        VEC_PUSH(arena, names, arena_strdup(arena, name));
}

string_list groups_members(struct arena *arena, gid_t gid)
{
    const struct group *group = getgrgid(gid);
    string_list listed = {0};
    string_list names = {0};

    for (char **name = group ? group->gr_mem : NULL; name && *name; name++)
        VEC_PUSH(arena, &listed, arena_strdup(arena, *name));
    VEC_EACH (name, &listed) {
        const struct passwd *entry = getpwnam(*name);
        if (entry)
            add_once(&names, arena, entry->pw_name);
    }
    setpwent();
    for (const struct passwd *entry; (entry = getpwent());)
        if (entry->pw_gid == gid)
            add_once(&names, arena, entry->pw_name);
    endpwent();
    return names;
}

const struct marker *groups_find_for(struct arena *arena, const marker_list *groups,
                                     const struct passwd *account)
{
    const struct marker *found = NULL;
    struct member member;

    if (!groups->count || !account || !account->pw_uid ||
        !member_find(&member, arena, account->pw_uid))
        return NULL;
    VEC_EACH (group, groups)
        VEC_EACH (gid, &member.gids)
            if (*gid == group->uid && (!found || (found->keep_shell && !group->keep_shell)))
                found = group;
    return found;
}
