#include "lib/history/workspace.h"

#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

enum {
    SMALL_FILE = 16 << 10 /* for which a reflink would cost more than it saves */
};

int64_t time_of_day(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * NANOSECONDS + now.tv_nsec;
}

struct spot workspace_find(const struct workspace *workspace, struct arena *arena, const char *path)
{
    return (struct spot){path_open(workspace->root, path_parent(arena, path), O_PATH | O_DIRECTORY),
                         path[1] ? path_name(path) : "", path};
}

const char *workspace_real_path(const struct workspace *workspace, struct arena *arena,
                                const char *path)
{
    return path[1] ? path_join(arena, workspace->path, path + 1) : workspace->path;
}

const char *workspace_path_of(const struct workspace *workspace, const char *real)
{
    if (!real || !path_within(real, workspace->path))
        return NULL;
    const char *below = path_below(real, workspace->path);
    return below[0] ? below - 1 : "/";
}

/* A command can set a time that 64 bits do not hold. */
static int64_t nanoseconds(struct statx_timestamp time)
{
    int64_t result;

    if (__builtin_mul_overflow(time.tv_sec, NANOSECONDS, &result) ||
        __builtin_add_overflow(result, time.tv_nsec, &result))
        return time.tv_sec < 0 ? INT64_MIN : INT64_MAX;
    return result;
}

bool state_read(struct file_state *state, int folder, const char *name)
{
    struct statx info;

    *state = (struct file_state){0};
    if (statx(folder, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME,
              &info) < 0)
        return errno == ENOENT;
    *state = (struct file_state){info.stx_mode,
                                 info.stx_nlink,
                                 info.stx_ino,
                                 (int64_t)info.stx_size,
                                 nanoseconds(info.stx_mtime),
                                 nanoseconds(info.stx_ctime),
                                 info.stx_mask & STATX_BTIME ? nanoseconds(info.stx_btime) : 0};
    return true;
}

bool state_is_like(const struct file_state *one, const struct file_state *other)
{
    bool has_content = S_ISREG(one->mode) || S_ISLNK(one->mode);

    return one->mode == other->mode &&
           (!has_content || (one->size == other->size && one->modified == other->modified));
}

bool state_is_of_file(const struct file_state *one, const struct file_state *other)
{
    return one->inode == other->inode && one->born == other->born;
}

bool state_is_same(const struct file_state *one, const struct file_state *other)
{
    return state_is_like(one, other) && one->inode == other->inode &&
           (S_ISDIR(one->mode) || one->changed == other->changed);
}

const char *spot_read_link(struct arena *arena, const struct spot *spot)
{
    char text[PATH_MAX];
    ssize_t length = readlinkat(spot->folder, spot->name, text, sizeof(text));

    return length > 0 ? arena_strndup(arena, text, (size_t)length) : NULL;
}

bool spot_list(string_list *names, struct arena *arena, const struct spot *spot)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(spot->folder, spot->name[0] ? spot->name : ".", O_NOFOLLOW);

    for (struct dirent *entry; dir && (entry = io_next_entry(dir));)
        VEC_PUSH(arena, names, arena_strdup(arena, entry->d_name));
    return dir && !errno;
}

/* Before Linux 6.6, chmod follows a link unless it is given the file by way of /proc. */
bool spot_set_mode(const struct workspace *workspace, const struct spot *spot, uint32_t mode)
{
    AUTO_CLOSE int file = spot->name[0]
                              ? openat(spot->folder, spot->name, O_PATH | O_NOFOLLOW | O_CLOEXEC)
                              : fcntl(spot->folder, F_DUPFD_CLOEXEC, 0);
    char number[12];

    snprintf(number, sizeof(number), "%d", file);
    return file >= 0 && fchmodat(workspace->descriptors, number, mode & ALLPERMS, 0) == 0;
}

int spot_open(const struct workspace *workspace, const struct spot *spot, int access, bool insists)
{
    const int flags = access | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    int file = openat(spot->folder, spot->name, flags);
    struct file_state state;

    if (file >= 0 || errno != EACCES || !insists || !state_read(&state, spot->folder, spot->name) ||
        !spot_set_mode(workspace, spot, state.mode | S_IRUSR | S_IWUSR))
        return file;
    file = openat(spot->folder, spot->name, flags);
    spot_set_mode(workspace, spot, state.mode);
    return file;
}

/* The kernel grants a read lease only on a file that has no writer, and only to its owner. */
enum writers file_find_writers(int file)
{
    if (file >= 0 && fcntl(file, F_SETLEASE, F_RDLCK) == 0)
        return WRITERS_NONE;
    return errno == EAGAIN ? WRITERS_SOME : WRITERS_UNKNOWN;
}

/* A write lease needs more: no other descriptor at all. It would stop readers, so it is not held.
 */
bool file_is_unused(int file)
{
    return fcntl(file, F_SETLEASE, F_WRLCK) == 0 && fcntl(file, F_SETLEASE, F_RDLCK) == 0;
}

/* Stops early, with no failure, if the file has become shorter. */
static bool copy_range(int to, int from, off_t at, off_t end)
{
    ssize_t count = 1;

    while (at < end && count > 0)
        count = sendfile(to, from, &at, (size_t)(end - at));
    return count >= 0;
}

static bool copy_sparse(int to, int from, off_t size)
{
    for (off_t at = 0, end = 0; (at = lseek(from, end, SEEK_DATA)) >= 0;) {
        end = lseek(from, at, SEEK_HOLE);
        if (end < 0 || lseek(to, at, SEEK_SET) < 0 || !copy_range(to, from, at, end))
            return false;
    }
    return errno == ENXIO && ftruncate(to, size) == 0;
}

bool file_copy(int to, int from)
{
    struct stat info;

    if (fstat(from, &info) < 0)
        return false;
    if (info.st_size > SMALL_FILE && ioctl(to, FICLONE, from) == 0)
        return true;
    return info.st_blocks * S_BLKSIZE < info.st_size ? copy_sparse(to, from, info.st_size)
                                                     : copy_range(to, from, 0, info.st_size);
}
