#include "shell/guard/place.h"

#include "lib/base/io.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PATH_LIMIT = 64 * 1024 /* bytes past PATH_MAX; a command can stack folders without end */
};

struct descriptor_name descriptor_name(int fd)
{
    struct descriptor_name name;

    snprintf(name.text, sizeof(name.text), "%d", fd);
    return name;
}

void place_leave_folder(struct place *place)
{
    if (!place->lent)
        io_close(&place->folder);
    place->folder = -1;
    place->lent = false;
}

void place_close(struct place *place)
{
    place_leave_folder(place);
    io_close(&place->file);
}

bool place_is_entry(const struct place *place)
{
    return place->folder >= 0 && place->name[0] && strcmp(place->name, ".") != 0 &&
           strcmp(place->name, "..") != 0;
}

/* Sets `name` to that of the current folder, and moves up to its parent. */
static int climb(struct arena *arena, const char **name)
{
    AUTO_CLOSEDIR DIR *parent = io_opendir(AT_FDCWD, "..", 0);
    struct stat child;
    struct stat info;

    if (!parent || stat(".", &child) < 0)
        return -errno;
    for (const struct dirent *entry; (entry = io_next_entry(parent));) {
        if (entry->d_type == DT_DIR &&
            fstatat(dirfd(parent), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
            info.st_ino == child.st_ino && info.st_dev == child.st_dev) {
            *name = arena_strdup(arena, entry->d_name);
            return fchdir(dirfd(parent)) < 0 ? -errno : 0;
        }
    }
    return -ENOENT;
}

/*
 * getcwd is quicker than a link in /proc, and it alone tells whether a folder lies below our root.
 * libc's would hide that. Past PATH_MAX, the last names are searched for one by one.
 */
static int path_in_folder(int folder, const char *name, struct arena *arena, const char **path)
{
    char top[PATH_MAX];
    char *room = NULL;
    char *first = NULL; /* of the names so far, which fill `room` from its end */

    if (fchdir(folder) < 0)
        return -errno;
    while (syscall(SYS_getcwd, top, sizeof(top)) < 0) {
        const char *above = "";
        int result = errno == ENAMETOOLONG ? climb(arena, &above) : -errno;
        if (result)
            return result;
        if (!room) {
            room = arena_alloc(arena, PATH_LIMIT + strlen(name) + 1);
            first = memcpy(room + PATH_LIMIT, name, strlen(name) + 1);
        }
        size_t length = strlen(above);
        if (length >= (size_t)(first - room))
            return -ENAMETOOLONG;
        if (*first)
            *--first = '/';
        first -= length;
        name = memmove(first, above, length); /* NOLINT(bugprone-not-null-terminated-result) */
    }
    if (top[0] != '/')
        return -EACCES;
    char *whole = arena_alloc(arena, strlen(top) + strlen(name) + 2);
    stpcpy(stpcpy(stpcpy(whole, top), top[1] && *name ? "/" : ""), name);
    *path = whole;
    return 0;
}

int place_path(const struct trap *trap, const struct place *place, struct arena *arena,
               const char **path)
{
    char text[PATH_MAX];

    *path = NULL;
    if (place_is_entry(place))
        return path_in_folder(place->folder, place->name, arena, path);
    if (!place->info.st_nlink)
        return 0;
    ssize_t length = readlinkat(trap->context->processes.own_descriptors,
                                descriptor_name(place->file).text, text, sizeof(text));
    if (length < 0)
        return errno == ENAMETOOLONG && S_ISDIR(place->info.st_mode)
                   ? path_in_folder(place->file, "", arena, path)
                   : -errno;
    if (text[0] == '/')
        *path = arena_strndup(arena, text, (size_t)length);
    return 0;
}
