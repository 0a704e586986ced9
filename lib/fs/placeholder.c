#include "lib/fs/placeholder.h"

#include "lib/base/io.h"
#include "lib/base/path.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    MARK = S_ISVTX,         /* which means nothing on a file or a socket */
    FILE_TIME = 1000000000, /* once someone saves into the file, it is theirs */
    SWEEP_DEPTH = 8,
};

bool placeholder_marked(const struct stat *info)
{
    if (!(info->st_mode & MARK) || (info->st_mode & (S_IWGRP | S_IWOTH)))
        return false;
    /* People do make sticky folders, but none that gives its group less than it gives others. */
    if (S_ISDIR(info->st_mode))
        return (info->st_mode & S_IRWXG) == S_IXGRP && (info->st_mode & S_IRWXO) != S_IXOTH;
    return S_ISSOCK(info->st_mode) || (S_ISREG(info->st_mode) && info->st_mtime == FILE_TIME);
}

/* A running session of that release holds a lock on one byte of the folder for each name. */
static bool is_in_use(int folder, const char *name)
{
    struct flock lock = {
        .l_type = F_WRLCK, .l_start = (off_t)((path_hash(name) >> 3) * 2), .l_len = 1};

    return fcntl(folder, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static void sweep(int parent, const char *name, int depth);

/* Returns whether it was a placeholder. A folder that someone has saved into only loses its mark.
 */
static bool remove_at(int folder, const char *name)
{
    struct stat info;

    if (fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) < 0 || !placeholder_marked(&info) ||
        is_in_use(folder, name))
        return false;
    if (!S_ISDIR(info.st_mode))
        return unlinkat(folder, name, 0) == 0;
    sweep(folder, name, 1);
    if (unlinkat(folder, name, AT_REMOVEDIR) < 0) {
        AUTO_CLOSE int kept = openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        fchmod(kept, (info.st_mode & ALLPERMS & ~(mode_t)MARK) | S_IRGRP);
    }
    return true;
}

static void sweep(int parent, const char *name, int depth)
{
    AUTO_CLOSE int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    AUTO_CLOSEDIR DIR *dir = fd < 0 ? NULL : fdopendir(fd);

    if (dir)
        io_take(&fd);
    for (struct dirent *entry; dir && (entry = io_next_entry(dir));) {
        if (depth > 1 && entry->d_type == DT_DIR && strcmp(entry->d_name, "node_modules") != 0)
            sweep(dirfd(dir), entry->d_name, depth - 1);
        remove_at(dirfd(dir), entry->d_name);
    }
}

void placeholders_remove(struct arena *arena, const char *path)
{
    for (bool removed = true; removed && path[1]; path = path_parent(arena, path)) {
        AUTO_CLOSE int folder =
            path_open(AT_FDCWD, path_parent(arena, path), O_RDONLY | O_DIRECTORY);
        removed = remove_at(folder, path_name(path));
    }
}

void placeholders_sweep(const char *folder)
{
    sweep(AT_FDCWD, folder, SWEEP_DEPTH);
}
