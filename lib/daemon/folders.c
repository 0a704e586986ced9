#include "lib/daemon/folders.h"

#include "lib/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

bool folder_open(int *fd, const char *path, enum folder_mode mode, struct error *err)
{
    struct stat info;

    *fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*fd < 0 || fstat(*fd, &info) < 0)
        return errno == ENOENT || error_set(err, "cannot open %s: %m", path);
    if (info.st_uid == 0 && !(info.st_mode & ACCESSPERMS & ~(mode_t)mode))
        return true;
    io_close(fd);
    return error_set(err,
                     "%s is open to others than root; as root, run: chown root %s; chmod %o %s",
                     path, path, mode, path);
}

bool folder_make(int *fd, const char *path, enum folder_mode mode, struct error *err)
{
    mode_t mask = umask(0);
    bool there = mkdir(path, mode) == 0 || errno == EEXIST;

    umask(mask);
    if (!there)
        return error_set(err, "cannot make %s: %m", path);
    return folder_open(fd, path, mode, err) &&
           (*fd >= 0 || error_set(err, "%s is a link that leads nowhere; remove it", path));
}
