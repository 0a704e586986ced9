#include "lib/base/doubt.h"

#include <errno.h>
#include <stdio.h>

static _Thread_local struct {
    int cause;
    char path[256];
} first;

void doubt_note(const char *path)
{
    int cause = errno;

    /* Any process that owns a file can take a lease on it, and so bring about the last. */
    if (first.cause || (cause != ENOMEM && cause != EIO && cause != EMFILE && cause != ENFILE &&
                        cause != EWOULDBLOCK))
        return;
    snprintf(first.path, sizeof(first.path), "%s", path);
    errno = first.cause = cause;
}

const char *doubt_take(void)
{
    errno = first.cause;
    first.cause = 0;
    return errno ? first.path : NULL;
}
