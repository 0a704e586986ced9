#include "ctl/enroll/marker.h"

#include "lib/base/io.h"
#include "lib/daemon/enrolment.h"
#include "lib/daemon/places.h"

#include <bsd/stdlib.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

const char *marker_path(struct arena *arena, uid_t uid)
{
    return arena_printf(arena, ENROLLED_FOLDER "/%u", uid);
}

const char *marker_group_path(struct arena *arena, gid_t gid)
{
    return arena_printf(arena, GROUPS_FOLDER "/%u", gid);
}

static const char *line(struct arena *arena, const char *key, const char *value)
{
    return value ? arena_printf(arena, "%s=%s\n", key, value) : "";
}

const char *marker_text(struct arena *arena, const struct marker *marker)
{
    return arena_printf(arena, "%s\n%s%s%s", marker->keep_shell ? "keep-shell" : "login",
                        line(arena, "name", marker->name),
                        line(arena, "shell", marker->keep_shell ? NULL : marker->shell),
                        line(arena, "group", marker->group));
}

static struct marker parse(struct arena *arena, const char *path, uid_t id, enum enrolment kind)
{
    struct marker marker = {.uid = id, .keep_shell = kind == ENROLMENT_KEEP_SHELL};
    char *rest = io_read_file(arena, AT_FDCWD, path, 64 * 1024, NULL);

    for (char *value; (value = strsep(&rest, "\r\n"));) {
        const char *key = strsep(&value, "=");
        if (!strcmp(key, "name") && value && !strchr(value, '/'))
            marker.name = value;
        else if (!strcmp(key, "shell"))
            marker.shell = value;
        else if (!strcmp(key, "group"))
            marker.group = value;
    }
    return marker;
}

struct marker marker_read(struct arena *arena, uid_t uid)
{
    return parse(arena, marker_path(arena, uid), uid, enrolment_of(uid));
}

struct marker marker_read_group(struct arena *arena, gid_t gid)
{
    return parse(arena, marker_group_path(arena, gid), gid, enrolment_of_group(gid));
}

static int by_uid(const void *left, const void *right)
{
    uid_t first = ((const struct marker *)left)->uid;
    uid_t second = ((const struct marker *)right)->uid;

    return (first > second) - (first < second);
}

static bool read_folder(marker_list *markers, struct arena *arena, const char *path,
                        struct marker (*read_one)(struct arena *arena, unsigned id),
                        struct error *err)
{
    AUTO_CLOSEDIR DIR *folder = io_opendir(AT_FDCWD, path, 0);

    *markers = (marker_list){0};
    if (!folder)
        return errno == ENOENT || error_set(err, "cannot read %s: %m", path);
    for (const struct dirent *entry; (entry = io_next_entry(folder));) {
        uid_t uid = (uid_t)strtonum(entry->d_name, 1, UINT32_MAX, NULL);
        if (uid && !strcmp(entry->d_name, arena_printf(arena, "%u", uid)))
            VEC_PUSH(arena, markers, read_one(arena, uid));
    }
    if (errno)
        return error_set(err, "cannot read %s: %m", path);
    if (markers->count)
        qsort(markers->items, markers->count, sizeof(struct marker), by_uid);
    return true;
}

bool marker_read_all(marker_list *markers, struct arena *arena, struct error *err)
{
    return read_folder(markers, arena, ENROLLED_FOLDER, marker_read, err);
}

bool marker_read_groups(marker_list *markers, struct arena *arena, struct error *err)
{
    if (!read_folder(markers, arena, GROUPS_FOLDER, marker_read_group, err))
        return false;
    VEC_EACH (marker, markers)
        if (!marker->name)
            marker->name = arena_printf(arena, "%u", marker->uid);
    return true;
}
