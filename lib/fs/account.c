#include "lib/fs/account.h"

#include "lib/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *field_start(const char *line, int index)
{
    for (; line && index > 0; index--) {
        line = strchr(line, ':');
        line = line ? line + 1 : NULL;
    }
    return line;
}

const char *account_field(struct arena *arena, const char *line, int index)
{
    const char *start = field_start(line, index);

    return start ? arena_strndup(arena, start, strcspn(start, ":")) : NULL;
}

const char *account_line(char *text, int index, const char *id)
{
    for (const char *line; (line = strsep(&text, "\n"));) {
        const char *field = field_start(line, index);
        if (field && !strncmp(field, id, strlen(id)) && field[strlen(id)] == ':')
            return line;
    }
    return NULL;
}

char *account_getent(struct arena *arena, const char *const *argv)
{
    char *environment[] = {NULL};
    AUTO_CLOSE int answer = memfd_create("getent", MFD_CLOEXEC);
    posix_spawn_file_actions_t files;
    pid_t pid;

    if (answer < 0)
        return NULL;
    posix_spawn_file_actions_init(&files);
    int cause = posix_spawn_file_actions_adddup2(&files, answer, STDOUT_FILENO);
    if (cause == 0)
        cause =
            posix_spawn(&pid, "/usr/bin/getent", &files, NULL, (char *const *)argv, environment);
    posix_spawn_file_actions_destroy(&files);
    errno = cause;
    /* Where the caller ignores SIGCHLD, the wait ends in ECHILD. */
    if (cause != 0 || (waitpid(pid, NULL, 0) < 0 && errno != ECHILD))
        return NULL;
    return io_read_file(arena, AT_FDCWD, arena_printf(arena, "/proc/self/fd/%d", answer),
                        ACCOUNT_FILE_LIMIT, NULL);
}

static bool find(struct account_entry *entry, struct arena *arena, const char *database, int index,
                 const char *key)
{
    char *text = io_read_file(arena, AT_FDCWD, arena_printf(arena, "/etc/%s", database),
                              ACCOUNT_FILE_LIMIT, NULL);

    entry->line = account_line(text, index, key);
    entry->in_file = entry->line != NULL;
    if (entry->in_file)
        return true;
    text = account_getent(arena, (const char *[]){"getent", database, key, NULL});
    entry->line = account_line(text, index, key);
    return text != NULL;
}

bool account_find(struct account_entry *entry, struct arena *arena, const char *database,
                  unsigned id)
{
    return find(entry, arena, database, ACCOUNT_ID, arena_printf(arena, "%u", id));
}

const char *account_home(struct arena *arena, unsigned uid)
{
    struct account_entry entry;

    return account_find(&entry, arena, "passwd", uid)
               ? account_field(arena, entry.line, PASSWD_HOME)
               : NULL;
}

const char *account_home_of(struct arena *arena, const char *name)
{
    struct account_entry entry;

    if (name[0] == '-' || !find(&entry, arena, "passwd", ACCOUNT_NAME, name))
        return NULL;
    return account_field(arena, entry.line, PASSWD_HOME);
}
