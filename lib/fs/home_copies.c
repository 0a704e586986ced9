#include "lib/fs/home_copies.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* These lie beside the private home, where no command reaches. */
#define RECORD_NAME "copies"
#define DRAFT_NAME "draft"

enum {
    RECORD_LIMIT = 64 << 20
};

/* A line of the record. */
struct copied {
    const char *name;
    uint64_t original; /* stands for what was copied */
    uint64_t copy;     /* and for the copy as it was made; 0 if the account had its own */
    bool wanted;
};

/* Where release 0.1.0 kept each cache in a project's folder, and its tool's usual place. */
static const char *const old_caches[][2] = {
    {"xdg", ".cache"},
    {"npm", ".npm"},
    {"yarn", ".cache/yarn"},
    {"yarn-global", ".yarn/berry"},
    {"pnpm", ".local/share/pnpm"},
    {"bun", ".bun/install/cache"},
    {"pip", ".cache/pip"},
    {"uv", ".cache/uv"},
    {"go-build", ".cache/go-build"},
    {"go", "go"},
    {"cargo", ".cargo"},
    {"ccache", ".cache/ccache"},
    {"sccache", ".cache/sccache"},
    {"gradle", ".gradle"},
    {"maven", ".m2/repository"},
    {"nuget", ".nuget/packages"},
    {"history", ".bash_history"},
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
    return (hash ^ value) * UINT64_C(1099511628211);
}

/* A folder changes with its entries, so only its type counts. */
static uint64_t stamp_of(const struct stat *info, struct timespec time)
{
    uint64_t hash = mix(mix(info->st_ino, info->st_mode), (uint64_t)info->st_size);

    return S_ISDIR(info->st_mode) ? S_IFDIR
                                  : mix(mix(hash, (uint64_t)time.tv_sec), (uint64_t)time.tv_nsec);
}

static int open_within(const struct home_copies *copies, const char *name, int flags)
{
    return copies->files < 0 ? -1
                             : path_open(copies->files, path_join(copies->arena, "/", name), flags);
}

static int open_parent(const struct home_copies *copies, const char *name)
{
    return open_within(copies, path_parent(copies->arena, path_join(copies->arena, "/", name)),
                       O_PATH | O_DIRECTORY);
}

static struct copied *entry_for(struct home_copies *copies, const char *name)
{
    struct copied *entry = map_get(&copies->by_name, name);

    if (entry)
        return entry;
    entry = arena_alloc(copies->arena, sizeof(*entry));
    entry->name = name;
    map_put(&copies->by_name, copies->arena, name, entry);
    VEC_PUSH(copies->arena, &copies->list, entry);
    return entry;
}

/* The record's first line, so that it does not outlast a private home that was deleted. */
static const char *heading_of(const struct home_copies *copies)
{
    struct statx info = {0};

    statx(copies->files, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &info);
    return arena_printf(copies->arena, "%llu %lld.%u\n", info.stx_ino, info.stx_btime.tv_sec,
                        info.stx_btime.tv_nsec);
}

static void read_record(struct home_copies *copies)
{
    const char *heading = heading_of(copies);

    copies->record =
        io_read_file(copies->arena, copies->state, RECORD_NAME, RECORD_LIMIT, NULL) ?: "";
    if (strncmp(copies->record, heading, strlen(heading)) != 0)
        return;
    char *rest = arena_strdup(copies->arena, copies->record + strlen(heading));
    for (char *line; (line = strsep(&rest, "\n"));) {
        uint64_t original = strtoull(line, &line, 16);
        uint64_t copy = strtoull(line, &line, 16);
        if (line[0] != ' ' || !line[1])
            continue;
        struct copied *entry = entry_for(copies, line + 1);
        entry->original = original;
        entry->copy = copy;
    }
}

void home_copies_start(struct home_copies *copies, struct arena *arena, const char *folder,
                       bool dry_run)
{
    *copies = (struct home_copies){.arena = arena, .state = -1};
    copies->files = path_open(AT_FDCWD, folder, O_PATH | O_DIRECTORY);
    if (dry_run)
        return;
    /* A command that closes its home must not lock the account out. */
    if (access(folder, R_OK | W_OK | X_OK) < 0 && errno == EACCES)
        chmod(folder, S_IRWXU);
    copies->state = path_open(AT_FDCWD, path_parent(arena, folder), O_RDONLY | O_DIRECTORY);
    /* A file system without locks costs no more than a copy that is made twice. */
    while (copies->state >= 0 && flock(copies->state, LOCK_EX) < 0 && errno == EINTR)
        continue;
    read_record(copies);
}

static void make_parents(const struct home_copies *copies, const char *name)
{
    for (const char *slash = name; (slash = strchr(slash + 1, '/'));) {
        const char *folder = arena_strndup(copies->arena, name, (size_t)(slash - name));
        AUTO_CLOSE int parent = open_parent(copies, folder);
        mkdirat(parent, path_name(path_join(copies->arena, "/", folder)), 0700);
    }
}

static const char *last_name(const char *name)
{
    return strchr(name, '/') ? strrchr(name, '/') + 1 : name;
}

/* Each project had a history of its own. */
static void append_history(const struct home_copies *copies, int folder, const char *name,
                           const char *place)
{
    AUTO_CLOSE int old = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    AUTO_CLOSE int all = open_within(copies, place, O_WRONLY | O_NONBLOCK);
    struct stat info;

    if (fstat(old, &info) == 0 && S_ISREG(info.st_mode) && info.st_size <= RECORD_LIMIT &&
        lseek(all, 0, SEEK_END) >= 0 &&
        sendfile(all, old, NULL, (size_t)info.st_size) == info.st_size)
        unlinkat(folder, name, 0);
}

/* Each entry of ~/.cache is one tool's. No tool's cache is merged, as that could spoil it. */
static void take_entries(const struct home_copies *copies, int folder, const char *name,
                         const char *place)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(folder, name, O_NOFOLLOW);
    AUTO_CLOSE int target = open_within(copies, place, O_PATH | O_DIRECTORY);

    for (struct dirent *entry; dir && (entry = io_next_entry(dir));)
        renameat2(dirfd(dir), entry->d_name, target, entry->d_name, RENAME_NOREPLACE);
    unlinkat(folder, name, AT_REMOVEDIR);
}

static void take_project(struct home_copies *copies, int all, const char *project)
{
    AUTO_CLOSE int folder = openat(all, project, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    for (size_t i = 0; folder >= 0 && i < COUNT_OF(old_caches); i++) {
        const char *place = old_caches[i][1];
        if (faccessat(folder, old_caches[i][0], F_OK, 0) < 0)
            continue;
        make_parents(copies, place);
        AUTO_CLOSE int parent = open_parent(copies, place);
        if (renameat2(folder, old_caches[i][0], parent, last_name(place), RENAME_NOREPLACE) == 0 ||
            errno != EEXIST)
            continue;
        if (!strcmp(place, ".cache"))
            take_entries(copies, folder, old_caches[i][0], place);
        else if (!strcmp(place, ".bash_history"))
            append_history(copies, folder, old_caches[i][0], place);
    }
    unlinkat(all, project, AT_REMOVEDIR);
}

void home_copies_take_old_caches(struct home_copies *copies, const char *folder, const char *first)
{
    if (copies->state < 0 || copies->record[0])
        return;
    /* ~/.cache may be a link. No command could write it, or the folder itself. */
    AUTO_CLOSE int all = open(folder, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    take_project(copies, all, first);
    AUTO_CLOSEDIR DIR *dir = io_opendir(all, ".", 0);
    for (struct dirent *entry; dir && (entry = io_next_entry(dir));)
        take_project(copies, all, entry->d_name);
}

bool home_copies_has_entries(const struct home_copies *copies, const char *name)
{
    AUTO_CLOSE int folder = open_within(copies, name, O_PATH | O_DIRECTORY);
    AUTO_CLOSEDIR DIR *dir = io_opendir(folder, ".", 0);

    return dir && io_next_entry(dir);
}

/* Init leaves such a file where it has had to mount something. */
static bool is_mount_point(const struct stat *info)
{
    return info->st_mode == S_IFREG && !info->st_size;
}

static bool is_own(const struct copied *entry, const struct stat *info)
{
    return !is_mount_point(info) && !(entry && entry->copy == stamp_of(info, info->st_mtim));
}

bool home_copies_has_own(const struct home_copies *copies, const char *name)
{
    AUTO_CLOSE int fd = open_within(copies, name, O_PATH | O_NOFOLLOW);
    struct stat info;

    return fstat(fd, &info) == 0 && is_own(map_get(&copies->by_name, name), &info);
}

static bool fill(int draft, const struct home_copy *copy)
{
    if (copy->text)
        return io_write_all(draft, copy->text, strlen(copy->text));
    AUTO_CLOSE int source = path_open(AT_FDCWD, copy->source, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    return source >= 0 && sendfile(draft, source, NULL, (size_t)copy->info.st_size) >= 0;
}

static bool make_draft(const struct home_copies *copies, const struct home_copy *copy)
{
    char target[PATH_MAX] = "";

    unlinkat(copies->state, DRAFT_NAME, 0);
    if (S_ISLNK(copy->info.st_mode))
        return readlink(copy->source, target, sizeof(target) - 1) > 0 &&
               symlinkat(target, copies->state, DRAFT_NAME) == 0;
    AUTO_CLOSE int draft =
        openat(copies->state, DRAFT_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    /* With the original's time, even a change that comes at once gives the copy another. */
    return draft >= 0 && fill(draft, copy) &&
           fchmod(draft, (copy->info.st_mode & 0777) | S_IRUSR) == 0 &&
           futimens(draft, (struct timespec[]){copy->info.st_atim, copy->info.st_mtim}) == 0;
}

static void remove_unchanged(const struct home_copies *copies, const struct copied *entry)
{
    AUTO_CLOSE int parent = open_parent(copies, entry->name);
    const char *name = last_name(entry->name);
    struct stat info;

    /* A folder stays: it may be a mount point in another session, which would lose its mount. */
    if (fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) == 0 && !is_own(entry, &info))
        unlinkat(parent, name, 0);
}

/* For a folder whose original has become a file. It stays if the account has put anything in it. */
static bool remove_folder(const struct home_copies *copies, const char *name)
{
    for (size_t i = copies->list.count; i--;) {
        const struct copied *entry = copies->list.items[i];
        if (!path_within(path_join(copies->arena, "/", entry->name),
                         path_join(copies->arena, "/", name)))
            continue;
        AUTO_CLOSE int parent = open_parent(copies, entry->name);
        remove_unchanged(copies, entry);
        if (unlinkat(parent, last_name(entry->name), AT_REMOVEDIR) == 0 &&
            !strcmp(entry->name, name))
            return true;
    }
    return false;
}

/* Fails with errno. */
static bool place(struct home_copies *copies, const struct home_copy *copy, struct copied *entry)
{
    AUTO_CLOSE int parent = open_parent(copies, copy->name);
    const char *name = last_name(copy->name);
    struct stat info;

    if (parent < 0)
        return false;
    bool is_there = fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) == 0;
    if (is_there && S_ISDIR(info.st_mode) && entry->copy == S_IFDIR && !S_ISDIR(copy->info.st_mode))
        is_there = !remove_folder(copies, copy->name);
    if (is_there && (S_ISDIR(info.st_mode) || is_own(entry, &info)))
        return true;
    if (S_ISDIR(copy->info.st_mode)) {
        unlinkat(parent, name, 0);
        entry->copy = S_IFDIR;
        return mkdirat(parent, name, (copy->info.st_mode & 0755) | S_IRWXU) == 0;
    }
    if (!make_draft(copies, copy) ||
        fstatat(copies->state, DRAFT_NAME, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    entry->copy = stamp_of(&info, info.st_mtim);
    return renameat(copies->state, DRAFT_NAME, parent, name) == 0;
}

static uint64_t stamp_of_original(const struct home_copy *copy)
{
    return copy->text ? path_hash(copy->text) : stamp_of(&copy->info, copy->info.st_ctim);
}

bool home_copies_is_current(const struct home_copies *copies, const struct home_copy *copy)
{
    const struct copied *entry = map_get(&copies->by_name, copy->name);

    return entry && entry->original == stamp_of_original(copy);
}

void home_copies_put(struct home_copies *copies, const struct home_copy *copy)
{
    if (copies->state < 0 || strchr(copy->name, '\n'))
        return;
    struct copied *entry = entry_for(copies, copy->name);
    uint64_t original = stamp_of_original(copy);

    entry->wanted = true;
    if (entry->original == original)
        return;
    if (!S_ISDIR(copy->info.st_mode))
        make_parents(copies, copy->name);
    if (place(copies, copy, entry)) {
        entry->original = original;
    } else if (errno == ENOSPC || errno == EDQUOT || errno == EIO || errno == EROFS) {
        /* Any other error means that the account has something else there, or may not read it. */
        copies->failed = copy->name;
        copies->cause = errno;
    }
}

void home_copies_note_mount(struct home_copies *copies, const char *name)
{
    if (!strchr(name, '\n'))
        entry_for(copies, name)->wanted = true;
}

static const char *write_record(const struct home_copies *copies)
{
    const char *heading = heading_of(copies);
    size_t size = strlen(heading) + 1;

    VEC_EACH (entry, &copies->list)
        size += strlen((*entry)->name) + sizeof("0123456789abcdef 0123456789abcdef \n");
    char *text = arena_alloc(copies->arena, size);
    char *end = stpcpy(text, heading);
    VEC_EACH (entry, &copies->list)
        if ((*entry)->wanted)
            end += sprintf(end, "%" PRIx64 " %" PRIx64 " %s\n", (*entry)->original, (*entry)->copy,
                           (*entry)->name);
    return text;
}

const char *home_copies_finish(struct home_copies *copies)
{
    if (copies->state >= 0) {
        VEC_EACH (entry, &copies->list)
            if (!(*entry)->wanted)
                remove_unchanged(copies, *entry);
        const char *text = write_record(copies);
        if (strcmp(text, copies->record) != 0)
            replace_text(
                copies->arena,
                arena_printf(copies->arena, "/proc/self/fd/%d/" RECORD_NAME, copies->state), text,
                0600);
    }
    io_close(&copies->state);
    io_close(&copies->files);
    errno = copies->cause;
    return copies->failed;
}
