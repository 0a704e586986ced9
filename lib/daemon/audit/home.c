#include "lib/daemon/audit/home.h"

#include "lib/base/path.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *audit_home_folder(struct arena *arena, const char *home)
{
    return home && home[0] == '/' ? path_join(arena, home, AUDIT_HOME_FOLDER) : NULL;
}

const char *audit_home_prepare(struct arena *arena, const char *home)
{
    const char *folder = audit_home_folder(arena, home);

    if (!folder || access(folder, F_OK) == 0)
        return folder;
    for (const char *end = folder + strlen(folder) - strlen(AUDIT_HOME_FOLDER); *end;) {
        end = strchrnul(end + 1, '/');
        mkdir(arena_strndup(arena, folder, (size_t)(end - folder)), 0700);
    }
    return folder;
}
