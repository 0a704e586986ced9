#include "policyd/login_secrets.h"

#include "lib/base/digest.h"
#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/daemon/folders.h"
#include "lib/daemon/places.h"
#include "lib/wire/daemon.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static const char *path_of(struct arena *arena, uid_t uid, const char *ticket)
{
    return arena_printf(arena, LOGINS_FOLDER "/%u-%s", uid, ticket);
}

static bool is_held(int folder, const char *path)
{
    AUTO_CLOSE int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);

    return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0;
}

bool login_secrets_prepare(struct error *err)
{
    AUTO_CLOSE int folder = -1;

    if (!folder_make(&folder, LOGINS_FOLDER, FOLDER_PRIVATE, err))
        return false;
    AUTO_CLOSEDIR DIR *dir = io_opendir(folder, ".", 0);
    for (const struct dirent *entry; dir && (entry = io_next_entry(dir));)
        if (!is_held(folder, entry->d_name))
            unlinkat(folder, entry->d_name, 0);
    return true;
}

bool login_secrets_keep(const char **ticket, int *holder, struct arena *arena, uid_t uid,
                        const string_list *entries, const char *salt, struct error *err)
{
    struct digest digest;

    digest_start(&digest);
    digest_text(&digest, salt);
    digest_value(&digest, uid);
    VEC_EACH (entry, entries)
        digest_text(&digest, *entry);
    *ticket = arena_printf(arena, "%s%s", digest_name(&digest, arena, DAEMON_TICKET_COMMON),
                           text_draw(arena, DAEMON_TICKET_LENGTH - DAEMON_TICKET_COMMON));
    *holder = open(path_of(arena, uid, *ticket), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool good = *holder >= 0 && flock(*holder, LOCK_EX) == 0;
    VEC_EACH (entry, entries)
        good = good && io_write_all(*holder, *entry, strlen(*entry) + 1);
    if (good)
        return true;
    error_format(err, ERROR_FAULT, "cannot keep this login's credentials in " LOGINS_FOLDER ": %m");
    login_secrets_forget(arena, uid, *ticket);
    return false;
}

void login_secrets_forget(struct arena *arena, uid_t uid, const char *ticket)
{
    unlink(path_of(arena, uid, ticket));
}

string_list login_secrets_find(struct arena *arena, uid_t uid, const char *ticket)
{
    const char *path = path_of(arena, uid, ticket);
    size_t length = 0;

    if (strlen(ticket) != DAEMON_TICKET_LENGTH ||
        strspn(ticket, "0123456789abcdef") != DAEMON_TICKET_LENGTH || !is_held(AT_FDCWD, path))
        return (string_list){0};
    const char *bytes = io_read_file(arena, AT_FDCWD, path, DAEMON_POLICY_LIMIT, &length);
    return string_list_split(arena, bytes, length);
}
