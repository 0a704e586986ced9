#include "lib/daemon/audit/home.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/base/variables.h"
#include "lib/daemon/audit/write.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    PAUSE_MICROSECONDS = 200
};

const char *audit_home_folder(struct arena *arena, const char *home)
{
    return home && home[0] == '/' ? path_join(arena, home, AUDIT_HOME_FOLDER) : NULL;
}

/* The home itself is never made. */
static void make_folder(struct arena *arena, const char *folder)
{
    for (const char *end = folder + strlen(folder) - strlen(AUDIT_HOME_FOLDER); *end;) {
        end = strchrnul(end + 1, '/');
        mkdir(arena_strndup(arena, folder, (size_t)(end - folder)), 0700);
    }
}

struct audit audit_of_home(struct arena *arena, const string_list *environment)
{
    const char *folder = audit_home_folder(arena, variables_get(environment, "HOME"));
    const char *user = variables_get(environment, "USER");

    if (!folder)
        return (struct audit){0};
    if (access(folder, F_OK) < 0)
        make_folder(arena, folder);
    return (struct audit){.write = audit_write,
                          .folder = folder,
                          .account = user && *user ? text_escape(arena, user)
                                                   : arena_printf(arena, "%u", geteuid()),
                          .uid = geteuid()};
}

int audit_home_lock(const char *folder, int milliseconds)
{
    const int flags = O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC;
    struct arena arena = {0};
    const char *path = audit_head_path(&arena, folder);
    AUTO_CLOSE int head = open(path, flags, 0600);

    if (head < 0 && errno == ENOENT) {
        make_folder(&arena, folder);
        head = open(path, flags, 0600);
    }
    arena_free(&arena);
    for (long end = clock_now() + milliseconds; flock(head, LOCK_EX | LOCK_NB) < 0;
         usleep(PAUSE_MICROSECONDS))
        if (errno != EWOULDBLOCK || !clock_until(end))
            return -1;
    return io_take(&head);
}
