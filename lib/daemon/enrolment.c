#include "lib/daemon/enrolment.h"

#include "lib/base/io.h"
#include "lib/daemon/places.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static enum enrolment read_marker(const char *folder, unsigned id)
{
    static const char keep_shell[] = "keep-shell\n";
    char path[sizeof(ENROLLED_FOLDER "/4294967295")];
    char start[sizeof(keep_shell)] = "";
    struct stat info;

    if (id == 0)
        return ENROLMENT_NONE;
    snprintf(path, sizeof(path), "%s/%u", folder, id);
    if (lstat(path, &info) < 0)
        return errno == ENOENT || errno == ENOTDIR ? ENROLMENT_NONE : ENROLMENT_UNKNOWN;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
    return fd >= 0 && read(fd, start, sizeof(start) - 1) > 0 && !strcmp(start, keep_shell)
               ? ENROLMENT_KEEP_SHELL
               : ENROLMENT_LOGIN;
}

enum enrolment enrolment_of(uid_t uid)
{
    return read_marker(ENROLLED_FOLDER, uid);
}

enum enrolment enrolment_of_group(gid_t gid)
{
    return read_marker(GROUPS_FOLDER, gid);
}

bool enrolment_is_suspended(uid_t uid)
{
    char path[sizeof(SUSPENDED_FOLDER "/4294967295")];

    snprintf(path, sizeof(path), SUSPENDED_FOLDER "/%u", uid);
    return access(path, F_OK) == 0;
}

bool enrolment_is_shell(const char *shell)
{
    return shell && !strcmp(basename(shell), "sbxsh");
}

bool enrolment_shell_is_shut(const char *shell)
{
    const char *name = basename(shell ?: "");

    return !strcmp(name, "nologin") || !strcmp(name, "false");
}

bool enrolment_fits_shell(enum enrolment enrolment, const char *shell)
{
    if (enrolment != ENROLMENT_LOGIN)
        return !enrolment_is_shell(shell);
    return enrolment_is_shell(shell) || enrolment_shell_is_shut(shell);
}
