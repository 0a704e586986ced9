#include "ctl/enroll/marker.h"

#include "lib/base/io.h"
#include "lib/daemon/enrolment.h"
#include "lib/daemon/places.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

const char *marker_path(struct arena *arena, uid_t uid)
{
    return arena_printf(arena, ENROLLED_FOLDER "/%u", uid);
}

const char *marker_text(struct arena *arena, const struct marker *marker)
{
    if (marker->keep_shell)
        return arena_printf(arena, "keep-shell\nname=%s\n", marker->name);
    return arena_printf(arena, "login\nname=%s\nshell=%s\n", marker->name, marker->shell);
}

static struct marker read_one(struct arena *arena, uid_t uid)
{
    struct marker marker = {.uid = uid, .keep_shell = enrolment_of(uid) == ENROLMENT_KEEP_SHELL};
    char *rest = io_read_file(arena, AT_FDCWD, marker_path(arena, uid), 64 * 1024, NULL);

    for (char *value; (value = strsep(&rest, "\r\n"));) {
        const char *key = strsep(&value, "=");
        if (!strcmp(key, "name") && value && !strchr(value, '/'))
            marker.name = value;
        else if (!strcmp(key, "shell"))
            marker.shell = value;
    }
    return marker;
}

static int by_uid(const void *left, const void *right)
{
    uid_t first = ((const struct marker *)left)->uid;
    uid_t second = ((const struct marker *)right)->uid;

    return (first > second) - (first < second);
}

bool marker_read_all(marker_list *markers, struct arena *arena, struct error *err)
{
    AUTO_CLOSEDIR DIR *folder = io_opendir(AT_FDCWD, ENROLLED_FOLDER, 0);

    *markers = (marker_list){0};
    if (!folder)
        return errno == ENOENT || error_set(err, "cannot read " ENROLLED_FOLDER ": %m");
    for (const struct dirent *entry; (entry = io_next_entry(folder));) {
        uid_t uid = (uid_t)strtoul(entry->d_name, NULL, 10);
        if (uid && !strcmp(entry->d_name, arena_printf(arena, "%u", uid)))
            VEC_PUSH(arena, markers, read_one(arena, uid));
    }
    if (errno)
        return error_set(err, "cannot read " ENROLLED_FOLDER ": %m");
    if (markers->count)
        qsort(markers->items, markers->count, sizeof(struct marker), by_uid);
    return true;
}
