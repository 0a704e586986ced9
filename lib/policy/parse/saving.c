#include "lib/policy/parse/saving.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <time.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    BLIND_MOMENT_MS = 5000, /* in the place of SAVING_MOMENT_MS, where writers cannot be seen */
    INSTANT_MS = 25,        /* ample for a program between removing a file and making it again */
};

enum writers {
    WRITERS_NONE,
    WRITERS_SOME,
    WRITERS_UNKNOWN,
};

bool saving_is_blank(const char *text)
{
    while (*(text += strspn(text, " \t\r\n" BYTE_ORDER_MARK))) {
        if (*text == '#' || !strncmp(text, "//", 2))
            text = strchrnul(text, '\n');
        else if (!strncmp(text, "/*", 2))
            text = (strstr(text + 2, "*/") ?: "*/") + 2;
        else
            return false;
    }
    return true;
}

/* A time in the future, as from a file server whose clock is off, is as far away as one past. */
static long age_of(const struct stat *info)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return labs((now.tv_sec - info->st_ctim.tv_sec) * 1000 +
                (now.tv_nsec - info->st_ctim.tv_nsec) / 1000000);
}

/*
 * The kernel refuses a read lease on a file that anyone has open for writing. Only the file's
 * owner may ask, and network file systems refuse for reasons of their own.
 */
static enum writers find_writers(int fd)
{
    struct statfs system;

    /* A writer that comes while we hold the lease sends a signal. SIGIO would end the process. */
    if (fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) == 0) {
        fcntl(fd, F_SETLEASE, F_UNLCK);
        return WRITERS_NONE;
    }
    return errno == EAGAIN && fstatfs(fd, &system) == 0 && system.f_type != NFS_SUPER_MAGIC &&
                   system.f_type != CIFS_SUPER_MAGIC && system.f_type != SMB2_SUPER_MAGIC
               ? WRITERS_SOME
               : WRITERS_UNKNOWN;
}

bool saving_has_writer(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);

    return fd >= 0 && find_writers(fd) == WRITERS_SOME;
}

static bool is_being_written(const struct policy_document *file, bool known, long waited)
{
    AUTO_CLOSE int fd = -1;
    bool blank = saving_is_blank(file->text);
    struct stat info;

    if (stat(file->name, &info) < 0)
        return errno == ENOENT;
    if ((size_t)info.st_size != strlen(file->text))
        return true;
    if (!blank && age_of(&info) > SAVING_PATIENCE_MS)
        return false;
    fd = open(file->name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    enum writers writers = find_writers(fd);
    /* The writer may have finished since the last look. */
    if (writers == WRITERS_SOME ||
        (fstat(fd, &info) == 0 && (size_t)info.st_size != strlen(file->text)))
        return true;
    if (writers == WRITERS_NONE)
        return blank && age_of(&info) < SAVING_MOMENT_MS;
    /* A file that was renamed into place is whole, and has a ctime later than its last write. */
    if (!blank)
        return age_of(&info) < SAVING_MOMENT_MS &&
               !memcmp(&info.st_ctim, &info.st_mtim, sizeof(info.st_mtim));
    /* While the kernel empties a file, it has the new size and still the old time. */
    return age_of(&info) < BLIND_MOMENT_MS || (known && waited < SAVING_MOMENT_MS);
}

static bool has_just_gone(struct arena *arena, const char *path)
{
    struct stat info = {0};

    do
        path = path_parent(arena, path);
    while (stat(path, &info) < 0 && path[1]);
    return age_of(&info) < SAVING_MOMENT_MS;
}

/*
 * The folder holds a fresh backup as vim and Emacs name them, or has changed this instant. Other
 * files may keep it changing, so the latter counts only at the start of a wait.
 */
static bool may_have_left(struct arena *arena, const char *folder, const char *name, long waited)
{
    struct stat info;

    if (stat(folder, &info) < 0 || age_of(&info) >= SAVING_MOMENT_MS)
        return false;
    const char *backup = arena_printf(arena, "%s~", name);
    bool left = age_of(&info) < INSTANT_MS && waited < INSTANT_MS;
    AUTO_CLOSEDIR DIR *dir = left ? NULL : io_opendir(AT_FDCWD, folder, 0);
    for (const struct dirent *entry; dir && !left && (entry = io_next_entry(dir));)
        left = fnmatch(backup, entry->d_name, 0) == 0 &&
               fstatat(dirfd(dir), entry->d_name, &info, 0) == 0 &&
               age_of(&info) < SAVING_MOMENT_MS;
    return left;
}

void saving_guess(const struct saving *saving, string_list *known, struct arena *arena,
                  const string_list *places)
{
    long waited = saving->since ? clock_now() - saving->since : 0;

    VEC_EACH (place, places) {
        bool is_file = !fnmatch("*.json", *place, 0) || !fnmatch("*.conf", *place, 0);
        const char *path = is_file ? *place : path_join(arena, *place, "*");
        if (may_have_left(arena, path_parent(arena, path), path_name(path), waited))
            VEC_PUSH(arena, known, path);
    }
}

const char *saving_find(struct saving *saving, struct arena *arena, const policy_documents *found,
                        const string_list *known)
{
    long now = clock_now();
    long since = saving->since ?: now;
    const char *written = NULL;
    const char *missing = NULL;
    string_list names = {0};
    uint64_t gone = 0;

    VEC_EACH (file, found) {
        if (is_being_written(file, string_list_has(known, file->name), now - since))
            written = file->name;
        VEC_PUSH(arena, &names, file->name);
    }
    VEC_EACH (path, known)
        if (!string_list_has(&names, *path) && has_just_gone(arena, *path)) {
            missing = *path;
            gone += path_hash(*path);
        }
    if (gone != saving->gone)
        saving->gone_since = now;
    /* A folder in which other files keep changing always looks as if this one had just gone. */
    if (now - saving->gone_since >= SAVING_MOMENT_MS)
        missing = NULL;
    *saving =
        written || missing ? (struct saving){since, gone, saving->gone_since} : (struct saving){0};
    return written ?: missing;
}

/* Most saves are over within a millisecond. */
bool saving_pause(const struct saving *saving, long limit)
{
    long waited = clock_now() - saving->since;

    if (waited >= limit)
        return false;
    usleep(waited < 100 ? 1000 : 10000);
    return true;
}

bool saving_fail(const char *path, struct error *err)
{
    return error_set(err, "%s is being saved; let the program that writes it finish", path);
}
