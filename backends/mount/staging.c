#include "backends/mount/staging.h"

#include "backends/mount/mounts.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum {
    COPY_LIMIT = 16 << 20,
    BLANK_LINES = 64 << 10, /* past these a blank file is a hole, which costs no memory */
};

static bool copy_original(int fd, int host, const char *path, const struct stat *original)
{
    if (!S_ISREG(original->st_mode))
        return true;
    if (original->st_size > COPY_LIMIT) {
        errno = EFBIG;
        return false;
    }
    AUTO_CLOSE int source = path_open(host, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    return source >= 0 && sendfile(fd, source, NULL, COPY_LIMIT) >= 0;
}

static bool write_blank(int fd, const struct stat *original)
{
    size_t lines = original->st_size < BLANK_LINES ? (size_t)original->st_size : BLANK_LINES;
    char text[BLANK_LINES];

    return io_write_all(fd, memset(text, '\n', lines), lines) &&
           ftruncate(fd, original->st_size) == 0 &&
           futimens(fd, (struct timespec[]){original->st_atim, original->st_mtim}) == 0;
}

/* Readers of JSON, and Maven, stop at a file of no bytes. NULL where such a file will do. */
static const char *empty_document(const struct step *step)
{
    const char *name = step->kind == STEP_HIDE ? path_name(step->path) : "";
    const char *ending = strrchr(name, '.');

    if (ending && !strcmp(ending, ".json"))
        return "{}\n";
    return !strcmp(name, "settings.xml") ? "<settings/>\n" : NULL;
}

/* psql and others refuse a file of logins that is open to the group. The mount stops writes. */
static mode_t mode_of(const struct step *step, const struct stat *original)
{
    if (step->kind == STEP_BLANK)
        return 0400 | (original->st_mode & 0777);
    return step->closed ? 0 : step->kind == STEP_HIDE ? 0600 : 0444;
}

static bool make_file(struct staging *staging, const char *name, const struct step *step, int host,
                      const struct stat *original)
{
    const char *text = empty_document(step) ?: step->text;
    AUTO_CLOSE int fd = openat(staging->root, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                               mode_of(step, original));

    if (fd < 0 || (step->kind == STEP_COPY && !copy_original(fd, host, step->path, original)))
        return false;
    if (step->kind == STEP_BLANK && !step->text)
        return write_blank(fd, original);
    if (step->trust)
        return trust_file_write(fd, step->trust, text, host);
    return !text || io_write_all(fd, text, strlen(text));
}

const char *staging_name(struct staging *staging, struct arena *arena)
{
    return arena_printf(arena, "%u", ++staging->made);
}

const char *staging_make(struct staging *staging, struct arena *arena, const struct step *step,
                         int host, const struct stat *original)
{
    bool is_empty = step->kind == STEP_HIDE && !S_ISDIR(original->st_mode) && !empty_document(step);
    bool made;

    if (is_empty)
        return step->closed ? STAGING_CLOSED : STAGING_EMPTY;
    const char *name = staging_name(staging, arena);
    if (step->kind == STEP_SCRATCH)
        made = mkdirat(staging->root, name, 01777) == 0;
    else if (step->kind == STEP_FOLDER || S_ISDIR(original->st_mode))
        made = mkdirat(staging->root, name, step->closed ? 0 : 0755) == 0;
    else
        made = make_file(staging, name, step, host, original);
    return made ? name : NULL;
}

static bool make_parents(struct staging *staging, const char *name)
{
    char path[PATH_MAX];

    errno = ENAMETOOLONG;
    if (strlen(name) >= sizeof(path))
        return false;
    char *slash = strchr(memcpy(path, name, strlen(name) + 1), '/');
    while (slash && (slash = strchr(slash + 1, '/'))) {
        *slash = '\0';
        if (mkdirat(staging->root, path, 0755) < 0 && errno != EEXIST)
            return false;
        *slash = '/';
    }
    return true;
}

bool staging_make_at(struct staging *staging, const char *name, const struct step *step, int host,
                     const struct stat *original)
{
    unlinkat(staging->root, STAGING_DRAFT, 0);
    return make_file(staging, STAGING_DRAFT, step, host, original) && make_parents(staging, name) &&
           renameat(staging->root, STAGING_DRAFT, staging->root, name) == 0;
}

bool staging_make_link(struct staging *staging, const char *name, const char *target)
{
    return make_parents(staging, name) &&
           (symlinkat(target, staging->root, name) == 0 || errno == EEXIST);
}

static bool make_empty(struct staging *staging, const char *name, bool is_folder)
{
    int result =
        is_folder ? mkdirat(staging->root, name, 0) : mknodat(staging->root, name, S_IFREG, 0);

    return result == 0 || errno == EEXIST;
}

bool staging_make_point(struct staging *staging, const char *name, bool is_folder)
{
    return make_parents(staging, name) && make_empty(staging, name, is_folder);
}

bool staging_make_whiteout(struct staging *staging, const char *name)
{
    return make_parents(staging, name) && mknodat(staging->root, name, S_IFCHR, 0) == 0;
}

void staging_remove(struct staging *staging, const char *name)
{
    char path[PATH_MAX];

    if (unlinkat(staging->root, name, 0) < 0 && unlinkat(staging->root, name, AT_REMOVEDIR) < 0)
        return;
    snprintf(path, sizeof(path), "%s", name);
    for (char *slash; (slash = strrchr(path, '/')) != strchr(path, '/');) {
        *slash = '\0';
        if (unlinkat(staging->root, path, AT_REMOVEDIR) < 0)
            return;
    }
}

bool staging_fill(struct staging *staging, struct arena *scratch, const char *name, int host,
                  const char *path)
{
    AUTO_CLOSE int folder = path_open(host, path, O_PATH | O_DIRECTORY);
    AUTO_CLOSEDIR DIR *dir = io_opendir(folder, ".", 0);

    if (!dir || fchmodat(staging->root, name, 0111, 0) < 0)
        return false;
    for (struct dirent *entry; (entry = io_next_entry(dir));)
        if (!make_empty(staging, arena_printf(scratch, "%s/%s", name, entry->d_name),
                        entry->d_type == DT_DIR))
            return false;
    return errno == 0;
}

bool staging_start(struct staging *staging, int place)
{
    static const char *const folders[] = {STAGING_ANCHOR, STAGING_ROOT, STAGING_BENCH};
    struct stat info;

    staging->root = mounts_new("tmpfs", "mode", "700", PLAIN);
    if (staging->root < 0 || !mounts_attach(staging->root, place) ||
        fstat(staging->root, &info) < 0)
        return false;
    staging->device = info.st_dev;
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (mkdirat(staging->root, folders[i], 0700) < 0)
            return false;
    return mknodat(staging->root, STAGING_CLOSED, S_IFREG, 0) == 0 &&
           mknodat(staging->root, STAGING_EMPTY, S_IFREG | 0600, 0) == 0;
}

bool staging_attach(struct staging *staging, const char *name, int tree)
{
    struct stat info;

    return fstat(tree, &info) == 0 && staging_make_point(staging, name, S_ISDIR(info.st_mode)) &&
           move_mount(tree, "", staging->root, name, MOVE_MOUNT_F_EMPTY_PATH) == 0;
}

void staging_detach(struct staging *staging, const char *name)
{
    mounts_detach(staging->root, name);
    staging_remove(staging, name);
}
