#include "lib/daemon/enrolment.h"

#include "lib/base/io.h"
#include "lib/daemon/places.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum enrolment enrolment_of(uid_t uid)
{
    static const char keep_shell[] = "keep-shell\n";
    char path[sizeof(ENROLLED_FOLDER "/4294967295")];
    char start[sizeof(keep_shell)] = "";
    struct stat info;

    if (uid == 0)
        return ENROLMENT_NONE;
    snprintf(path, sizeof(path), ENROLLED_FOLDER "/%u", uid);
    if (lstat(path, &info) < 0)
        return errno == ENOENT || errno == ENOTDIR ? ENROLMENT_NONE : ENROLMENT_UNKNOWN;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
    return fd >= 0 && read(fd, start, sizeof(start) - 1) > 0 && !strcmp(start, keep_shell)
               ? ENROLMENT_KEEP_SHELL
               : ENROLMENT_LOGIN;
}
