#include "lib/daemon/heir.h"

#include "lib/base/io.h"
#include "lib/daemon/enrolment.h"
#include "lib/daemon/places.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

bool heir_has_marker(const struct passwd *user)
{
    struct arena arena = {0};
    struct passwd entry;
    struct passwd *found = NULL;
    char buffer[4096];
    char name[256];

    if (enrolment_fits_shell(ENROLMENT_LOGIN, user->pw_shell))
        return false;
    const char *path = arena_printf(&arena, ENROLLED_FOLDER "/%u", user->pw_uid);
    const char *text = io_read_file(&arena, AT_FDCWD, path, sizeof(buffer), NULL);
    bool named = text && sscanf(text, "login name=%255[^\r\n]", name) == 1;
    arena_free(&arena);
    return named && strcasecmp(name, user->pw_name) != 0 &&
           getpwnam_r(name, &entry, buffer, sizeof(buffer), &found) == 0 &&
           (!found || found->pw_uid != user->pw_uid);
}
