#include "lib/daemon/audit/open.h"

#include "lib/base/io.h"
#include "lib/daemon/places.h"

#include <bsd/libutil.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    FILE_LIMIT = 16 << 20,
    DAYS_KEPT = 30, /* in any number */
    STANDALONE_DAYS_KEPT = 7,
};

const char *audit_file_path(struct arena *arena, const char *folder, int age)
{
    return arena_printf(arena, "%s/" AUDIT_NAME "%s%.0d", folder ?: AUDIT_FOLDER, age ? "." : "",
                        age);
}

/* Root's is not in the log's folder, where any reader could lock it. */
const char *audit_head_path(struct arena *arena, const char *folder)
{
    return arena_printf(arena, "%s/audit-head", folder ?: STATE_FOLDER);
}

/* A file goes only when it is old, so that nothing that an account writes can push it out. */
static void rotate(struct arena *arena, const char *folder)
{
    time_t expiry = time(NULL) - (folder ? STANDALONE_DAYS_KEPT : DAYS_KEPT) * 24L * 60 * 60;
    struct stat info;
    int count = 1;

    for (int age = 1; age < count + AUDIT_FILES_KEPT; age++)
        if (access(audit_file_path(arena, folder, age), F_OK) == 0)
            count = age + 1;
    while (count >= AUDIT_FILES_KEPT &&
           stat(audit_file_path(arena, folder, count - 1), &info) == 0 &&
           (info.st_mtime < expiry || !info.st_size))
        unlink(audit_file_path(arena, folder, --count));
    for (int age = count; age > 0; age--)
        rename(audit_file_path(arena, folder, age - 1), audit_file_path(arena, folder, age));
}

/* Each write opens the log afresh, so that an admin's own rotation needs no signal. */
struct audit_fds audit_open(const struct audit *audit)
{
    const int flags = O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC;
    const char *folder = audit->folder;
    struct arena arena = {0};
    const char *log = audit_file_path(&arena, folder, 0);
    const char *budget =
        arena_printf(&arena, "%s/audit-budget-%u", folder ?: RUN_FOLDER, audit->uid);
    struct audit_fds fds = {.head = audit->lock
                                        ? fcntl(*audit->lock, F_DUPFD_CLOEXEC, 0)
                                        : flopen(audit_head_path(&arena, folder), flags, 0600)};
    struct stat info;

    if (fds.head >= 0 && stat(log, &info) == 0 && info.st_size >= FILE_LIMIT)
        rotate(&arena, folder);
    fds.budget = audit->account ? open(budget, flags, 0600) : -1;
    fds.log = open(log, flags | O_APPEND, folder ? 0600 : 0640);
    fds.cause = errno;
    arena_free(&arena);
    return fds;
}

void audit_close(struct audit_fds *fds)
{
    io_close(&fds->log);
    io_close(&fds->budget);
    io_close(&fds->head);
}

void audit_head_lose(struct audit_head *head, size_t count, int cause)
{
    if (!head->lost)
        head->lost_since = time(NULL);
    head->lost += (int64_t)count;
    head->lost_cause = cause;
}
