#include "ctl/enroll/changes.h"

#include "ctl/enroll/tool.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/base/text.h"

#include <bsd/libutil.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Not in /run/lock, where anyone could take it. */
#define LOCK_FILE "/run/sbxsh-enroll.lock"

enum {
    MOST_BYTES = 1 << 20
};

struct undo {
    const char *const *words; /* a command to run, or else: */
    const struct passwd *as;
    const char *path;
    const char *text; /* what to put back; NULL to remove the file or folder */
};

bool changes_begin(struct changes *changes, const char *command)
{
    if (getuid() != 0 || geteuid() != 0)
        return error_set(changes->err, "only root can %s an account; use sudo", command);
    umask(022);
    /* A closed pipe must not stop the work half-way. */
    signal(SIGPIPE, SIG_IGN);
    return flopen(LOCK_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600) >= 0 ||
           error_set(changes->err, "cannot lock " LOCK_FILE ": %m");
}

bool changes_tell(struct changes *changes, const char *format, ...)
{
    char line[1024];
    va_list args;

    va_start(args, format);
    vsnprintf(line, sizeof(line), format, args);
    va_end(args);
    puts(text_escape(changes->arena, line));
    fflush(stdout);
    changes->told++;
    return true;
}

bool changes_file_holds(struct arena *arena, const char *path, const char *text)
{
    const char *found = io_read_file(arena, AT_FDCWD, path, MOST_BYTES, NULL);

    return found && !strcmp(found, text);
}

/* The draft's name is one that sshd, systemd and pam-auth-update all pass over. */
static bool replace_file(struct arena *arena, const char *path, const char *text)
{
    const char *folder = path_parent(arena, path);
    const char *draft = path_join(arena, folder, ".sbxctl~");

    unlink(draft);
    AUTO_CLOSE int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0)
        return false;
    if (!io_write_all(fd, text, strlen(text)) || fsync(fd) < 0 || rename(draft, path) < 0) {
        int saved = errno;
        unlink(draft);
        errno = saved;
        return false;
    }
    /* The order of the steps must outlast a power cut. */
    AUTO_CLOSE int parent = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    fsync(parent);
    return true;
}

static bool make_folder(struct changes *changes, const char *path)
{
    if (access(path, F_OK) == 0)
        return true;
    if (!make_folder(changes, path_parent(changes->arena, path)))
        return false;
    if (mkdir(path, 0755) < 0)
        return error_set(changes->err, "cannot make %s: %m", path);
    VEC_PUSH(changes->arena, &changes->undos, (struct undo){.path = path});
    return true;
}

/* Leaves `text` NULL if there is no file. */
static bool read_earlier(struct changes *changes, const char *path, const char **text)
{
    struct stat info;

    *text = NULL;
    if (lstat(path, &info) < 0 && errno == ENOENT)
        return true;
    if (lstat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return error_set(changes->err, "%s is not a plain file; move it away", path);
    *text = io_read_file(changes->arena, AT_FDCWD, path, MOST_BYTES, NULL);
    return *text || error_set(changes->err, "cannot read %s: %m", path);
}

bool changes_write(struct changes *changes, const char *path, const char *text)
{
    const char *earlier;

    if (!read_earlier(changes, path, &earlier))
        return false;
    if (earlier && !strcmp(earlier, text))
        return true;
    if (!make_folder(changes, path_parent(changes->arena, path)))
        return false;
    if (!replace_file(changes->arena, path, text))
        return error_set(changes->err, "cannot write %s: %m", path);
    VEC_PUSH(changes->arena, &changes->undos, (struct undo){.path = path, .text = earlier});
    return changes_tell(changes, "wrote %s", path);
}

bool changes_remove(struct changes *changes, const char *path)
{
    const char *earlier;

    if (!read_earlier(changes, path, &earlier))
        return false;
    if (!earlier)
        return true;
    if (unlink(path) < 0)
        return error_set(changes->err, "cannot remove %s: %m", path);
    VEC_PUSH(changes->arena, &changes->undos, (struct undo){.path = path, .text = earlier});
    return changes_tell(changes, "removed %s", path);
}

void changes_on_undo(struct changes *changes, const struct passwd *as, const char *const *words)
{
    string_list copy = {0};

    do
        VEC_PUSH(changes->arena, &copy, *words);
    while (*words++);
    VEC_PUSH(changes->arena, &changes->undos, (struct undo){.words = copy.items, .as = as});
}

bool changes_run(struct changes *changes, const struct passwd *as, const char *const *words,
                 const char *const *undo)
{
    if (!tool_succeeds(changes->arena, as, words, changes->err))
        return false;
    if (undo)
        changes_on_undo(changes, as, undo);
    return true;
}

static bool take_back(struct arena *arena, const struct undo *undo, struct error *err)
{
    if (undo->words)
        return tool_succeeds(arena, undo->as, undo->words, err);
    if (undo->text)
        make_folder(&(struct changes){.arena = arena, .err = err}, path_parent(arena, undo->path));
    if (undo->text ? replace_file(arena, undo->path, undo->text) : remove(undo->path) == 0)
        return true;
    /* A folder that the daemon has put to use meanwhile does no harm. */
    return errno == ENOTEMPTY || error_set(err, "cannot restore %s: %m", undo->path);
}

int changes_fail(struct changes *changes)
{
    bool whole = true;
    struct error err;

    error_report(changes->err);
    for (size_t i = changes->undos.count; i--;) {
        if (!take_back(changes->arena, &changes->undos.items[i], &err)) {
            log_line("while undoing: %s", err.text);
            whole = false;
        }
    }
    if (changes->after_undoing)
        changes->after_undoing(changes);
    if (!whole)
        log_line("some changes remain; enroll or unenroll the account to reach a clean state");
    else if (changes->told)
        log_line("every change above is undone");
    return EXIT_FAILURE;
}
