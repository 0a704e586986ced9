#include "lib/policy/parse/file.h"

#include "lib/base/io.h"
#include "lib/fs/placeholder.h"
#include "lib/policy/parse/document.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

bool policy_file_absent(const char *path)
{
    struct stat info;

    if (lstat(path, &info) < 0)
        return errno == ENOENT;
    /* A link may dangle, and the placeholder then stands where it leads. */
    if (S_ISLNK(info.st_mode) && stat(path, &info) < 0)
        return false;
    return S_ISSOCK(info.st_mode) && placeholder_marked(&info);
}

bool policy_file_fail(const char *path, struct error *err)
{
    int cause = errno;
    struct stat info;

    if (cause == EINVAL)
        return error_set(
            err, "%s: not a regular file; policy is not read from a pipe, device or folder", path);
    if (cause == EFBIG)
        return error_set(err, "%s: larger than %d bytes", path, DOCUMENT_MAX_BYTES);
    if (cause == ENOENT && lstat(path, &info) == 0)
        return error_set(err, "%s: a link that leads nowhere", path);
    return error_set(err, "%s: cannot be read: %s", path, strerror(cause));
}

const char *policy_file_read(struct arena *arena, const char *path, struct error *err)
{
    struct document document = {.name = path};

    document.text = io_read_file(arena, AT_FDCWD, path, DOCUMENT_MAX_BYTES, &document.length);
    if (!document.text) {
        policy_file_fail(path, err);
        return NULL;
    }
    return document_check_bytes(&document, err) ? document.text : NULL;
}
