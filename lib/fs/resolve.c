#include "lib/fs/resolve.h"

#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum {
    LINK_LIMIT = 40 /* the kernel's */
};

const char *resolve_next_name(struct arena *arena, const char **rest)
{
    for (;;) {
        const char *start = *rest + strspn(*rest, "/");
        size_t length = strcspn(start, "/");
        *rest = start + length;
        if (!length)
            return NULL;
        if (length != 1 || *start != '.')
            return arena_strndup(arena, start, length);
    }
}

/* Where ".." follows a missing name, whoever makes that name decides the rest: it is the target. */
static void finish_absent(struct resolved *found, struct arena *arena, const char *missing,
                          const char *rest)
{
    found->state = RESOLVED_ABSENT;
    found->path = missing;
    for (const char *name; (name = resolve_next_name(arena, &rest));) {
        if (!strcmp(name, "..")) {
            found->path = missing;
            return;
        }
        found->path = path_join(arena, found->path, name);
    }
}

static bool follow(struct resolved *found, struct arena *arena, const char *link, const char **rest)
{
    char target[PATH_MAX];
    ssize_t length = readlink(link, target, sizeof(target));

    if (length < 0)
        return false;
    const char *text = arena_strndup(arena, target, (size_t)length);
    VEC_PUSH(arena, &found->links, (struct resolved_link){link, text, found->info.st_uid});
    *rest = arena_printf(arena, "%s/%s", text, *rest);
    if (text[0] == '/')
        found->path = "/";
    return true;
}

static bool walk(struct resolved *found, struct arena *arena, const char *rest)
{
    found->path = "/";
    for (const char *name; (name = resolve_next_name(arena, &rest));) {
        if (!strcmp(name, "..")) {
            found->path = path_parent(arena, found->path);
            continue;
        }
        const char *next = path_join(arena, found->path, name);
        if (lstat(next, &found->info) < 0) {
            if (errno == ENOENT) {
                finish_absent(found, arena, next, rest);
                return true;
            }
            if (errno != EACCES && errno != ENOTDIR)
                return false;
            found->state = errno == EACCES ? RESOLVED_SHUT : RESOLVED_BLOCKED;
            break;
        }
        if (!S_ISLNK(found->info.st_mode)) {
            found->path = next;
        } else if (found->links.count == LINK_LIMIT) {
            found->path = next;
            found->state = RESOLVED_BLOCKED;
            return true;
        } else if (!follow(found, arena, next, &rest)) {
            return false;
        }
    }
    return lstat(found->path, &found->info) == 0;
}

bool resolve_is_plain(const char *path)
{
    const char *name = path_name(path);

    return !strstr(path, "//") && !strstr(path, "/./") && !strstr(path, "/../") && *name &&
           strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

bool resolve_path(struct resolved *found, struct arena *arena, const char *path)
{
    *found = (struct resolved){.state = RESOLVED_PRESENT, .path = path};
    /* Most paths hold no link, and one call can tell. */
    if (resolve_is_plain(path)) {
        AUTO_CLOSE int fd = path_open(AT_FDCWD, path, O_PATH);
        if (fd >= 0)
            return fstat(fd, &found->info) == 0;
        if (errno == ENOENT) {
            found->state = RESOLVED_ABSENT;
            return true;
        }
    }
    return walk(found, arena, path);
}

const char *resolved_folder(const struct resolved *found)
{
    return found->state == RESOLVED_PRESENT && S_ISDIR(found->info.st_mode) ? found->path : NULL;
}

const char *resolve_folder(struct arena *arena, const char *path)
{
    struct resolved found;

    return resolve_path(&found, arena, path) ? resolved_folder(&found) : NULL;
}

void resolve_shut_as_absent(struct resolved *found, const char *path)
{
    if (found->state != RESOLVED_SHUT || !path_within(path, found->path) || strstr(path, "/../"))
        return;
    found->state = RESOLVED_ABSENT;
    found->path = path;
}
