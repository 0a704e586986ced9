#include "lib/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void io_close(int *fd)
{
    int saved = errno;

    if (*fd >= 0)
        close(io_take(fd));
    errno = saved;
}

void io_closedir(DIR **dir)
{
    int saved = errno;

    if (*dir)
        closedir(*dir);
    *dir = NULL;
    errno = saved;
}

int io_take(int *fd)
{
    int taken = *fd;

    *fd = -1;
    return taken;
}

static int compare_descriptors(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

void io_close_others(int first, int *kept, size_t count)
{
    qsort(kept, count, sizeof(*kept), compare_descriptors);
    for (const int *fd = kept; fd < kept + count; fd++) {
        if (*fd > first)
            close_range((unsigned)first, (unsigned)*fd - 1, 0);
        if (*fd >= first)
            first = *fd + 1;
    }
    closefrom(first);
}

bool io_fill_standard(int flags)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | flags) != fd)
            return false;
    return true;
}

bool io_write_all(int fd, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t wrote = write(fd, (const char *)bytes + done, length - done);
        if (wrote >= 0)
            done += (size_t)wrote;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

char *io_read_file(struct arena *arena, int dir, const char *path, size_t limit, size_t *length)
{
    AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat info;
    size_t done = 0;

    if (fd < 0 || fstat(fd, &info) < 0)
        return NULL;
    size_t size = (size_t)info.st_size;
    if (!S_ISREG(info.st_mode) || size > limit) {
        errno = S_ISREG(info.st_mode) ? EFBIG : EINVAL;
        return NULL;
    }
    char *text = arena_alloc(arena, size + 1);
    while (done < size) {
        ssize_t got = read(fd, text + done, size - done);
        if (got < 0)
            return NULL;
        if (got == 0)
            break;
        done += (size_t)got;
    }
    if (length)
        *length = done;
    return text;
}

DIR *io_opendir(int dir, const char *path, int flags)
{
    int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);

    if (!stream)
        io_close(&fd);
    return stream;
}

struct dirent *io_next_entry(DIR *dir)
{
    struct dirent *entry;
    struct stat info;

    do {
        errno = 0;
        entry = readdir(dir);
    } while (entry && (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")));
    if (entry && entry->d_type == DT_UNKNOWN &&
        fstatat(dirfd(dir), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0)
        entry->d_type = (unsigned char)IFTODT(info.st_mode);
    return entry;
}
