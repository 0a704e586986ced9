#include "lib/fs/links.h"

#include "lib/base/path.h"

#include <unistd.h>

bool folder_too_wide(const string_list *homes, const char *folder)
{
    VEC_EACH (home, homes)
        if (path_within(*home, folder))
            return true;
    /* Other programs keep their temporary files here. */
    return path_within("/tmp", folder) || path_within("/var/tmp", folder) ||
           path_within("/dev/shm", folder);
}

bool link_is_a_strangers(const struct resolved_link *link)
{
    return link->owner != 0 && link->owner != geteuid() &&
           (path_within(link->path, "/tmp") || path_within(link->path, "/var/tmp") ||
            path_within(link->path, "/dev/shm"));
}

/* A folder's owner can chmod it. */
static bool is_ours_to_change(struct recorder *recorder, const char *folder)
{
    struct stat info;

    return !recorder_stat(recorder, folder, &info, 0) || info.st_uid == geteuid() ||
           recorder_access(recorder, folder, W_OK);
}

const char *links_find_loose(struct recorder *recorder, struct arena *arena,
                             const struct resolved *found, const string_list *homes)
{
    VEC_EACH (link, &found->links) {
        const char *folder = path_parent(arena, link->path);
        if (link_is_a_strangers(link) ||
            (!folder_too_wide(homes, folder) && is_ours_to_change(recorder, folder)))
            return link->path;
    }
    return NULL;
}
