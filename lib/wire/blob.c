#include "lib/wire/blob.h"

#include "lib/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SEALS = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE
};

int blob_make(const void *bytes, size_t length)
{
    AUTO_CLOSE int fd = memfd_create("blob", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    if (fd < 0 || !io_write_all(fd, bytes, length) || fcntl(fd, F_ADD_SEALS, SEALS) < 0)
        return -1;
    return io_take(&fd);
}

int blob_make_list(const string_list *texts)
{
    struct arena arena = {0};
    size_t size = 0;

    VEC_EACH (text, texts)
        size += strlen(*text) + 1;
    char *bytes = arena_alloc(&arena, size);
    char *end = bytes;
    VEC_EACH (text, texts)
        end = stpcpy(end, *text) + 1;
    int blob = blob_make(bytes, size);
    explicit_bzero(bytes, size); /* it may hold secrets, and sshd goes on to fork */
    arena_free(&arena);
    return blob;
}

char *blob_read(struct arena *arena, int fd, size_t limit, size_t *length)
{
    int seals = fcntl(fd, F_GET_SEALS);
    struct stat info;

    errno = EBADMSG;
    if (seals < 0 || (seals & SEALS) != SEALS || fstat(fd, &info) < 0)
        return NULL;
    size_t size = (size_t)info.st_size;
    if (size > limit) {
        errno = EFBIG;
        return NULL;
    }
    char *bytes = arena_alloc(arena, size + 1);
    if (length)
        *length = size;
    return pread(fd, bytes, size, 0) == info.st_size ? bytes : NULL;
}

bool blob_read_list(string_list *texts, struct arena *arena, int fd, size_t limit)
{
    size_t length = 0;
    const char *bytes = blob_read(arena, fd, limit, &length);

    *texts = string_list_split(arena, bytes, length);
    return bytes != NULL;
}
