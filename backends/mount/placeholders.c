/*
 * Removing a placeholder drops every mount on it, in every sandbox. So its users and its remover
 * each raise a flag, then look for the other's. A flag is a read lock on one byte of the folder,
 * at an offset made from the name. Nobody can write-lock a folder, so raising one never waits, and
 * the kernel lowers it when its process dies. Programs that use flock on the folder are not upset.
 */
#include "backends/mount/placeholders.h"

#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

enum flag {
    FLAG_USING,
    FLAG_REMOVING
};

enum {
    PATIENCE_MS = 10000
};

struct held_folder {
    char *path;
    int fd;
};

struct held_name {
    int folder;
    const char *name;
    char *path;
};

static struct flock flag_lock(const char *name, enum flag flag, short type)
{
    return (struct flock){.l_type = type,
                          .l_whence = SEEK_SET,
                          .l_start = (off_t)((path_hash(name) >> 3) * 2 + flag),
                          .l_len = 1};
}

static bool set_flag(const struct held_name *held, enum flag flag, bool raised)
{
    struct flock lock = flag_lock(held->name, flag, raised ? F_RDLCK : F_UNLCK);

    return fcntl(held->folder, F_OFD_SETLK, &lock) == 0;
}

static bool others_flag(const struct held_name *held, enum flag flag)
{
    struct flock lock = flag_lock(held->name, flag, F_WRLCK);

    return fcntl(held->folder, F_OFD_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
}

/* Opened anew each time to see whether the host has replaced the folder, whose locks we keep. */
static int open_folder(struct placeholders *held, const char *path)
{
    AUTO_CLOSE int fd = path_open(held->host, path, O_RDONLY | O_DIRECTORY);
    struct stat now;
    struct stat then;

    if (fd < 0 || fstat(fd, &now) < 0)
        return -1;
    VEC_EACH (folder, &held->folders)
        if (!strcmp(folder->path, path) && fstat(folder->fd, &then) == 0 &&
            then.st_ino == now.st_ino)
            return folder->fd;
    char *kept = strdup(path);
    if (!kept)
        return -1;
    VEC_PUSH(held->arena, &held->folders, (struct held_folder){kept, fd});
    return io_take(&fd);
}

static void close_idle_folders(struct placeholders *held)
{
    size_t kept = 0;

    VEC_EACH (folder, &held->folders) {
        bool used = false;
        for (size_t i = 0; !used && i < held->names.count; i++)
            used = held->names.items[i].folder == folder->fd;
        if (used) {
            held->folders.items[kept++] = *folder;
        } else {
            close(folder->fd);
            free(folder->path);
        }
    }
    held->folders.count = kept;
}

/* A name is claimed again each time that its cover is mended. */
static bool remember(struct placeholders *held, int folder, const char *path)
{
    VEC_EACH (name, &held->names)
        if (name->folder == folder && !strcmp(name->path, path))
            return true;
    char *kept = strdup(path);
    if (kept)
        VEC_PUSH(held->arena, &held->names, (struct held_name){folder, path_name(kept), kept});
    return kept != NULL;
}

static bool write_marked(int folder, const char *name, const char *text)
{
    const struct timespec times[] = {{.tv_sec = PLACEHOLDER_TIME}, {.tv_sec = PLACEHOLDER_TIME}};
    AUTO_CLOSE int fd =
        openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PLACEHOLDER_MARK | 0644);

    if (fd < 0)
        return false;
    if (io_write_all(fd, text, strlen(text)) && futimens(fd, times) == 0)
        return true;
    int cause = errno;
    unlinkat(folder, name, 0);
    errno = cause;
    return false;
}

/* Text appears whole or not at all: git outside would stop at an empty commondir. */
static bool make_file(struct arena *arena, int folder, const char *name, const char *text)
{
    uint64_t chance;

    if (!text[0])
        return write_marked(folder, name, text);
    if (getrandom(&chance, sizeof(chance), 0) < 0)
        return false;
    const char *draft = arena_printf(arena, ".sbxsh-%016" PRIx64, chance);
    if (!write_marked(folder, draft, text))
        return false;
    int cause = linkat(folder, draft, folder, name, 0) < 0 ? errno : 0;
    unlinkat(folder, draft, 0);
    errno = cause;
    return cause == 0;
}

bool placeholders_lack_room(void)
{
    return errno == ENOSPC || errno == EDQUOT;
}

static bool make_folder(int folder, const char *name, const char *ignored)
{
    if (mkdirat(folder, name, PLACEHOLDER_FOLDER_MODE) < 0)
        return false;
    AUTO_CLOSE int made = openat(folder, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return !ignored || write_marked(made, ".gitignore", ignored) || placeholders_lack_room();
}

static bool make(struct arena *arena, const struct held_name *held,
                 const struct placeholder *placeholder)
{
    switch (placeholder->kind) {
    case PLACEHOLDER_PLAIN_SOCKET:
    case PLACEHOLDER_SOCKET:
        return mknodat(held->folder, held->name, S_IFSOCK | PLACEHOLDER_MARK | 0444, 0) == 0;
    case PLACEHOLDER_FILE:
        return make_file(arena, held->folder, held->name, placeholder->text);
    case PLACEHOLDER_FOLDER:
        return make_folder(held->folder, held->name, placeholder->text);
    case PLACEHOLDER_NONE:
        break;
    }
    return true;
}

/* Whether the failure in errno would stop the command as well, whatever it did with chmod. */
static bool stops_command_too(struct placeholders *held, const char *folder)
{
    int cause = errno;
    AUTO_CLOSE int fd = path_open(held->host, folder, O_PATH);
    struct stat info;
    bool stops =
        cause == ENOENT || cause == ENOTDIR || cause == EROFS ||
        ((cause == EACCES || cause == EPERM) && fstat(fd, &info) == 0 && info.st_uid != geteuid() &&
         faccessat(fd, "", W_OK | X_OK, AT_EMPTY_PATH | AT_EACCESS) < 0);

    errno = cause;
    return stops;
}

static bool hold(struct placeholders *held, struct arena *scratch, const char *path,
                 const struct placeholder *placeholder)
{
    const char *folder = path_parent(scratch, path);
    struct held_name name = {open_folder(held, folder), path_name(path), NULL};

    if (name.folder < 0)
        return stops_command_too(held, folder);
    if (!remember(held, name.folder, path) || !set_flag(&name, FLAG_USING, true))
        return false;
    for (int waited = 0; others_flag(&name, FLAG_REMOVING); waited++) {
        if (waited == PATIENCE_MS) {
            errno = EWOULDBLOCK;
            return false;
        }
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    held->claims++;
    return make(scratch, &name, placeholder) || errno == EEXIST || stops_command_too(held, folder);
}

bool placeholders_hold(struct placeholders *held, const char *path,
                       const struct placeholder *placeholder)
{
    struct arena scratch = {0};
    bool good = hold(held, &scratch, path, placeholder);

    arena_free(&scratch);
    return good;
}

static bool is_marked(int folder, const char *name, struct stat *info)
{
    return fstatat(folder, name, info, AT_SYMLINK_NOFOLLOW) == 0 && placeholder_marked(info);
}

/* A folder that someone has saved into stays, and is theirs from now on. */
static void remove_folder(const struct held_name *held, mode_t mode)
{
    /* Our own pin would keep it busy. */
    if (fchdir(held->folder) == 0)
        umount2(held->name, MNT_DETACH | UMOUNT_NOFOLLOW);
    AUTO_CLOSE int folder =
        openat(held->folder, held->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat info;

    if (is_marked(folder, ".gitignore", &info))
        unlinkat(folder, ".gitignore", 0);
    if (unlinkat(held->folder, held->name, AT_REMOVEDIR) < 0)
        fchmod(folder, (mode & ALLPERMS & ~(mode_t)PLACEHOLDER_MARK) | S_IRGRP);
}

static void release(const struct held_name *held)
{
    struct stat info;

    if (!set_flag(held, FLAG_REMOVING, true) || !set_flag(held, FLAG_USING, false))
        return;
    if (!others_flag(held, FLAG_USING) && is_marked(held->folder, held->name, &info)) {
        if (S_ISDIR(info.st_mode))
            remove_folder(held, info.st_mode);
        else if (unlinkat(held->folder, held->name, 0) < 0 && errno == EBUSY &&
                 fchdir(held->folder) == 0 &&
                 umount2(held->name, MNT_DETACH | UMOUNT_NOFOLLOW) == 0)
            unlinkat(held->folder, held->name, 0);
    }
    set_flag(held, FLAG_REMOVING, false);
}

void placeholders_drop(struct placeholders *held, const char *path)
{
    size_t kept = 0;

    VEC_EACH (name, &held->names) {
        if (!strcmp(name->path, path)) {
            release(name);
            free(name->path);
        } else {
            held->names.items[kept++] = *name;
        }
    }
    bool dropped = kept != held->names.count;
    held->names.count = kept;
    if (dropped)
        close_idle_folders(held);
}

void placeholders_release(struct placeholders *held)
{
    while (held->names.count) {
        struct held_name *name = &held->names.items[--held->names.count];
        release(name);
        free(name->path);
    }
    close_idle_folders(held);
}
