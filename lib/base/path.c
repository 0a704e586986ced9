#include "lib/base/path.h"

#include "lib/base/pass.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

bool path_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);

    return !strncmp(path, folder, length) && (length == 1 || !path[length] || path[length] == '/');
}

const char *path_below(const char *path, const char *folder)
{
    path += strlen(folder);
    return *path == '/' ? path + 1 : path;
}

const char *path_name(const char *path)
{
    return strrchr(path, '/') + 1;
}

const char *path_parent(struct arena *arena, const char *path)
{
    size_t length = (size_t)(path_name(path) - 1 - path);

    return length ? arena_strndup(arena, path, length) : "/";
}

const char *path_toward(struct arena *arena, const char *folder, const char *path)
{
    return arena_strndup(arena, path, (size_t)(strchrnul(path_below(path, folder), '/') - path));
}

const char *path_join(struct arena *arena, const char *folder, const char *name)
{
    if (name[0] == '/')
        return name;
    if (!name[0])
        return folder;
    char *joined = arena_alloc(arena, strlen(folder) + strlen(name) + 2);
    char *end = folder[1] ? stpcpy(joined, folder) : joined;
    *end++ = '/';
    memcpy(end, name, strlen(name) + 1);
    return joined;
}

static int rank(char letter)
{
    return letter == '\0' ? 0 : letter == '/' ? 1 : (unsigned char)letter + 2;
}

int path_compare(const char *left, const char *right)
{
    while (*left && *left == *right)
        left++, right++;
    return rank(*left) - rank(*right);
}

int path_open(int root, const char *path, int flags)
{
    struct open_how how = {.flags = (unsigned)(flags | O_CLOEXEC), .resolve = RESOLVE_NO_SYMLINKS};

    if (root != AT_FDCWD)
        path = path[1] ? path + 1 : ".";
    return (int)syscall(SYS_openat2, root, path, &how, sizeof(how), 0, pass_value());
}

uint64_t path_hash(const char *path)
{
    uint64_t hash = 0xcbf29ce484222325;

    for (; *path; path++)
        hash = (hash ^ (unsigned char)*path) * 0x100000001b3;
    return hash;
}
