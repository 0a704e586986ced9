#include "shell/guard/git_journal.h"

#include "lib/base/io.h"
#include "lib/base/map.h"
#include "lib/base/path.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum {
    /* A file that is unlinked lives on while it is open, but descriptors are few. */
    OPEN_FILE_LIMIT = 64,
    LARGE_FILE = 16 << 20,
};

enum journal_kind {
    JOURNAL_MADE,
    JOURNAL_GONE,
    JOURNAL_MOVED,
    JOURNAL_REPLACED,
};

struct journal_step {
    enum journal_kind kind;
    const char *path;
    const char *text; /* where it was moved from, or where the link led */
    mode_t mode;
    struct timespec modified;
    int file; /* the file itself; -1 if its content is in the spill */
    off_t offset;
    off_t size;
    const char *stamp; /* of what git left at the path; see git_journal_seal */
};

static bool copy_range(int to, int from, off_t offset, off_t size)
{
    for (off_t end = offset + size; offset < end;)
        if (sendfile(to, from, &offset, (size_t)(end - offset)) <= 0)
            return false;
    return true;
}

static bool keep_content(struct git_journal *journal, struct journal_step *step,
                         const struct entry *entry, const char *folder, bool is_unlinked)
{
    AUTO_CLOSE int file =
        openat(entry->folder, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

    if (file >= 0 && is_unlinked &&
        (journal->steps.count < OPEN_FILE_LIMIT || step->size >= LARGE_FILE)) {
        step->file = io_take(&file);
        return true;
    }
    if (journal->spill < 0)
        journal->spill = open(folder, O_RDWR | O_TMPFILE | O_EXCL | O_CLOEXEC, 0600);
    if (journal->spill < 0)
        journal->spill = memfd_create("journal", MFD_CLOEXEC);
    step->offset = lseek(journal->spill, 0, SEEK_CUR);
    return file >= 0 && copy_range(journal->spill, file, 0, step->size);
}

static void keep(struct git_journal *journal, const struct entry *entry, const char *folder,
                 bool is_unlinked)
{
    struct journal_step step = {.kind = JOURNAL_GONE, .file = -1};
    char text[PATH_MAX];
    struct stat info = {0};
    bool kept = fstatat(entry->folder, entry->name, &info, AT_SYMLINK_NOFOLLOW) == 0;

    step.path = arena_strdup(&journal->arena, entry->path);
    step.mode = info.st_mode;
    step.modified = info.st_mtim;
    step.size = info.st_size;
    if (S_ISLNK(step.mode)) {
        ssize_t length = readlinkat(entry->folder, entry->name, text, sizeof(text));
        kept = length > 0;
        step.text = arena_strndup(&journal->arena, text, kept ? (size_t)length : 0);
    } else if (!S_ISDIR(step.mode)) {
        kept = S_ISREG(step.mode) && keep_content(journal, &step, entry, folder, is_unlinked);
    }
    if (kept)
        VEC_PUSH(&journal->arena, &journal->steps, step);
    journal->incomplete |= !kept;
}

void git_journal_record(struct git_journal *journal, const struct change *change,
                        const char *folder)
{
    struct arena *arena = &journal->arena;
    bool moves = change->kind == CHANGE_RENAME;

    journal->before_last = journal->steps.count;
    if (change->kind == CHANGE_ATTRIBUTES)
        return;
    if (change->target.type)
        keep(journal, &change->target, folder, change->kind != CHANGE_WRITE);
    if (change->kind == CHANGE_REMOVE ||
        (change->kind == CHANGE_WRITE && journal->steps.count == journal->before_last))
        return;
    VEC_PUSH(arena, &journal->steps,
             (struct journal_step){
                 .kind = moves ? JOURNAL_MOVED : JOURNAL_MADE,
                 .path = arena_strdup(arena, change->target.path),
                 .text = moves ? arena_strdup(arena, change->source.path) : NULL,
                 .file = -1,
             });
}

void git_journal_record_content(struct git_journal *journal, const struct change *change,
                                const char *folder)
{
    journal->before_last = journal->steps.count;
    keep(journal, &change->target, folder, true);
    if (journal->steps.count > journal->before_last)
        journal->steps.items[journal->before_last].kind = JOURNAL_REPLACED;
}

static void drop_steps(struct git_journal *journal, size_t kept)
{
    while (journal->steps.count > kept)
        io_close(&journal->steps.items[--journal->steps.count].file);
}

void git_journal_forget(struct git_journal *journal)
{
    drop_steps(journal, journal->before_last);
}

/* A folder is removed only if it is empty, so any will do. */
static const char *stamp_of(struct arena *arena, const char *path)
{
    struct stat info;

    if (lstat(path, &info) < 0 || S_ISDIR(info.st_mode))
        return "";
    return arena_printf(arena, "%ju %jd %jd.%ld", (uintmax_t)info.st_ino, (intmax_t)info.st_size,
                        (intmax_t)info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
}

void git_journal_seal(struct git_journal *journal)
{
    VEC_EACH (step, &journal->steps)
        step->stamp = step->stamp ?: stamp_of(&journal->arena, step->path);
}

/* The caller closes entry.folder. */
static struct entry find_entry(struct arena *arena, const char *path)
{
    struct entry entry = {path_open(AT_FDCWD, path_parent(arena, path), O_PATH | O_DIRECTORY),
                          path_name(path), path, 0};
    struct stat info;

    if (fstatat(entry.folder, entry.name, &info, AT_SYMLINK_NOFOLLOW) == 0)
        entry.type = info.st_mode & S_IFMT;
    return entry;
}

static bool is_allowed(struct arena *arena, const struct plan *plan, const struct change *change)
{
    struct ruling ruling = ruling_of(arena, plan, change);

    return change->target.folder >= 0 && !ruling.reason && !ruling.checks && !ruling.saves.count;
}

static bool restore(const struct git_journal *journal, const struct journal_step *step,
                    const struct entry *entry)
{
    if (S_ISLNK(step->mode))
        return symlinkat(step->text, entry->folder, entry->name) == 0;
    if (S_ISDIR(step->mode))
        return mkdirat(entry->folder, entry->name, step->mode & ALLPERMS) == 0;
    int how = step->kind == JOURNAL_REPLACED ? O_TRUNC | O_NOFOLLOW | O_NONBLOCK : O_CREAT | O_EXCL;
    AUTO_CLOSE int fd = openat(entry->folder, entry->name, O_WRONLY | O_CLOEXEC | how, 0600);
    if (fd < 0 ||
        !copy_range(fd, step->file >= 0 ? step->file : journal->spill, step->offset, step->size))
        return false;
    fchmod(fd, step->mode & ACCESSPERMS);
    futimens(fd, (struct timespec[]){step->modified, step->modified});
    return true;
}

static bool undo_step(const struct git_journal *journal, const struct journal_step *step,
                      const struct plan *plan, struct arena *arena)
{
    struct entry here = find_entry(arena, step->path);
    AUTO_CLOSE int folder = here.folder;
    struct change change = {.kind = CHANGE_REMOVE, .target = here};

    if (step->kind == JOURNAL_MADE)
        return !here.type ||
               (is_allowed(arena, plan, &change) &&
                unlinkat(folder, here.name, here.type == S_IFDIR ? AT_REMOVEDIR : 0) == 0);
    if (step->kind == JOURNAL_REPLACED) {
        change.kind = CHANGE_WRITE;
        return here.type == S_IFREG && S_ISREG(step->mode) && is_allowed(arena, plan, &change) &&
               restore(journal, step, &here);
    }
    if (step->kind == JOURNAL_GONE) {
        change = (struct change){.kind = CHANGE_MAKE, .target = here, .mode = step->mode};
        return is_allowed(arena, plan, &change) && restore(journal, step, &here);
    }
    change = (struct change){
        .kind = CHANGE_RENAME, .target = find_entry(arena, step->text), .source = here};
    AUTO_CLOSE int back = change.target.folder;
    return here.type && !change.target.type && is_allowed(arena, plan, &change) &&
           renameat(folder, here.name, back, change.target.name) == 0;
}

bool git_journal_undo(struct git_journal *journal, const struct plan *plan, bool may_rename)
{
    bool whole = !journal->incomplete;
    struct map edited = {0};

    VEC_EACH (step, &journal->steps)
        if (step->stamp && strcmp(step->stamp, stamp_of(&journal->arena, step->path)) != 0)
            map_add(&edited, &journal->arena, step->path);
    for (size_t i = journal->steps.count; i--;) {
        struct arena arena = {0};
        const struct journal_step *step = &journal->steps.items[i];
        whole &= !map_get(&edited, step->path) && (may_rename || step->kind != JOURNAL_MOVED) &&
                 undo_step(journal, step, plan, &arena);
        arena_free(&arena);
    }
    drop_steps(journal, 0);
    journal->before_last = 0;
    return whole;
}

void git_journal_free(struct git_journal *journal)
{
    drop_steps(journal, 0);
    io_close(&journal->spill);
    arena_free(&journal->arena);
}
