#include "shell/guard/held.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "shell/guard/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <unistd.h>

enum {
    HELD_LIMIT = 128,
    FIRST_NAP_US = 250,
    LAST_NAP_US = 20000,
    /* A closed file is often a draft that is about to be renamed, and one request will do. */
    RENAME_GRACE_MS = 200,
};

#define DROPPED "what was written has been dropped"

struct held {
    LIST_ENTRY(held) link;
    struct judge *judge;
    struct arena arena;
    struct client client;
    struct git_name git;      /* of a file that is checked */
    struct file_report about; /* for a note or a request */
    struct content before;    /* what the new content is judged against */
    int writer;               /* for a lock, a pidfd of the process that will rename it; else -1 */
    int copy;                 /* the file in memory */
    int handed;               /* the number that the command's descriptor had in the guard */
    mode_t copy_mode;
    int real;     /* for a file that is checked; else -1 */
    bool is_new;  /* the real file was made for it */
    bool asks;    /* it needs approval */
    bool hurried; /* another change waits for it */
    bool asking;
    bool settled;
};

int held_stand_in(const struct judge *judge, struct change *change, struct content content)
{
    AUTO_CLOSE int copy = memfd_create("held", MFD_CLOEXEC);
    const char *text = change->flags & O_TRUNC ? "" : content.text ?: "";
    char path[3 * sizeof(int)];

    if (copy < 0 || !io_write_all(copy, text, strlen(text)))
        return -1;
    /* Opened anew, as a flock belongs to an open file, which dup would share. */
    snprintf(path, sizeof(path), "%d", copy);
    AUTO_CLOSE int theirs = openat(judge->processes->own_descriptors, path,
                                   (change->flags & (O_ACCMODE | O_APPEND)) | O_CLOEXEC);
    if (theirs < 0 || flock(theirs, LOCK_SH) < 0 || fchmod(copy, content.mode) < 0)
        return -1;
    change->descriptor = io_take(&theirs);
    return io_take(&copy);
}

static bool is_closed(const struct held *held)
{
    return flock(held->copy, LOCK_EX | LOCK_NB) == 0;
}

/* The guard closes its own descriptor after it has answered, and a command can end before that. */
static bool is_being_handed_over(const struct held *held)
{
    struct stat ours, theirs;

    return fstat(held->handed, &theirs) == 0 && fstat(held->copy, &ours) == 0 &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

static bool is_lock(const struct held *held)
{
    return strcmp(held->git.path, held->git.file) != 0;
}

static bool overwrite(int fd, const char *bytes, size_t size)
{
    return ftruncate(fd, 0) == 0 && pwrite(fd, bytes, size, 0) == (ssize_t)size;
}

/* As cp -p and tar set them, through the descriptor. */
static void copy_attributes(const struct held *held)
{
    struct stat info;

    if (fstat(held->copy, &info) < 0)
        return;
    if ((info.st_mode & ACCESSPERMS) != held->copy_mode && held->is_new)
        fchmod(held->real, info.st_mode & ACCESSPERMS);
    futimens(held->real, (struct timespec[]){info.st_atim, info.st_mtim});
}

/* What a pointer may say depends on its folder, which may have moved since it was opened. */
static bool is_moved_pointer(const struct held *held)
{
    struct stat real, named;

    return held->git.role == GIT_DOT_GIT &&
           (fstat(held->real, &real) < 0 || lstat(held->git.path, &named) < 0 ||
            real.st_dev != named.st_dev || real.st_ino != named.st_ino);
}

static void settle_checked(struct held *held)
{
    struct arena *arena = &held->arena;
    struct content now = {0};
    const char *reason = is_moved_pointer(held) || !content_read_open(&now, arena, held->copy)
                             ? held->git.reason
                             : git_check_content(arena, &held->judge->plan.names, &held->git,
                                                 held->before.text ?: "", &now.text);
    /* It has its text already, and git may be reading it. */
    bool is_saved = held->git.role == GIT_COMMONDIR;

    /* A rename that was judged before the check may have been made during it. */
    if (!reason && is_moved_pointer(held))
        reason = held->git.reason;
    if (!reason && !is_saved && !overwrite(held->real, now.text, strlen(now.text)))
        reason = arena_printf(arena, "it cannot be saved: %m");
    if (!reason)
        copy_attributes(held);
    else if (is_lock(held))
        overwrite(held->real, "", 1); /* a NUL passes no check, so a rename fails */
    else if (held->is_new)
        content_save(arena, held->git.path, (struct content){0});
    io_close(&held->real);
    if (reason && !is_lock(held)) {
        held->about.reason = reason;
        held->about.outcome = DROPPED;
        client_report(&held->client, &held->about, -1);
        client_fail(&held->client);
    }
}

/* The thread frees it, so only the thread may use it after this. */
static void finish(struct held *held)
{
    held->settled = true;
    io_close(&held->client.socket);
    LIST_REMOVE(held, link);
    held->judge->busy--;
}

/* With no lock held. */
static void settle_asked(struct held *held)
{
    struct edit edit = {.path = held->about.path, .before = held->before};
    bool is_text = content_read_open(&edit.after, &held->arena, held->copy);

    if (held->is_new) {
        content_save(&held->arena, edit.path, (struct content){0});
        edit.before.text = NULL;
    }
    held->about.outcome = DROPPED;
    if (!is_text)
        client_report(&held->client, &held->about, -1);
    if (!is_text || (!edit_is_idle(&edit) && edits_propose(&held->arena, &(edit_list){&edit, 1, 1},
                                                           &held->client, held->about, NULL)))
        client_fail(&held->client);
}

/* Returns whether an approval is due. */
static bool look(struct held *held, long *closed_at)
{
    struct pollfd ended = {held->client.monitor, POLLIN, 0};
    /* This comes first: a command that has ended has closed its files. */
    bool has_ended = poll(&ended, 1, 0) == 1 && !is_being_handed_over(held);

    /* A lock's content is checked when it is renamed, as git may yet give it up. */
    if (is_lock(held) && poll(&(struct pollfd){held->writer, POLLIN, 0}, 1, 0) == 0 &&
        held->writer >= 0)
        return false;
    if (!is_closed(held)) {
        /* A background process has it, or its writer wants to read the file: neither must hang. */
        if (has_ended)
            client_close(&held->client);
        if (held->real >= 0 && fcntl(held->real, F_GETLEASE) != F_WRLCK && !is_closed(held))
            fcntl(held->real, F_SETLEASE, F_UNLCK);
        return false;
    }
    if (!held->asks) {
        settle_checked(held);
        finish(held);
        return false;
    }
    *closed_at = *closed_at ?: clock_now();
    return has_ended || held->hurried || clock_now() - *closed_at >= RENAME_GRACE_MS;
}

static void discard(struct held *held)
{
    client_close(&held->client);
    io_close(&held->writer);
    io_close(&held->copy);
    io_close(&held->real);
    arena_free(&held->arena);
    free(held);
}

static void *watch(void *data)
{
    struct held *held = data;
    struct judge *judge = held->judge;
    long closed_at = 0;
    bool settled = false;

    for (useconds_t nap = FIRST_NAP_US; !settled; nap = MIN(2 * nap, LAST_NAP_US)) {
        usleep(nap);
        pthread_rwlock_rdlock(&judge->rules_lock);
        pthread_mutex_lock(&judge->lock);
        held->asking = !held->settled && look(held, &closed_at);
        pthread_rwlock_unlock(&judge->rules_lock);
        if (held->asking) {
            pthread_mutex_unlock(&judge->lock);
            settle_asked(held);
            pthread_mutex_lock(&judge->lock);
            finish(held);
        }
        settled = held->settled;
        pthread_mutex_unlock(&judge->lock);
    }
    discard(held);
    return NULL;
}

static bool open_real(struct held *held, const struct change *change)
{
    held->is_new = change->kind == CHANGE_MAKE;
    held->real = openat(change->target.folder, change->target.name,
                        O_RDWR | O_NOFOLLOW | O_CLOEXEC | (held->is_new ? O_CREAT | O_EXCL : 0),
                        change->mode & ACCESSPERMS);
    held->is_new &= held->real >= 0;
    if (held->real < 0 || held->asks)
        return held->real >= 0;
    /* git reads these right after they are written, with no change in between. */
    if (held->git.role == GIT_COMMONDIR)
        return overwrite(held->real, GIT_COMMONDIR_TEXT, strlen(GIT_COMMONDIR_TEXT));
    if (!is_lock(held) &&
        (held->git.role == GIT_TODO || held->git.role == GIT_ALTERNATES ||
         held->git.role == GIT_BACK_POINTER || !strcmp(change->target.name, "config")))
        fcntl(held->real, F_SETLEASE, F_WRLCK);
    return true;
}

static bool prepare(struct held *held, struct change *change, const struct ruling *ruling)
{
    struct arena *arena = &held->arena;
    const char *path = arena_strdup(arena, change->target.path);
    const char *file = held->asks ? path : arena_strdup(arena, ruling->git.file);
    struct content now = {.mode = change->mode & ~change->umask & ACCESSPERMS};

    held->git = (struct git_name){.path = path, .file = file};
    if (!held->asks) {
        held->git.role = ruling->git.role;
        held->git.folder = arena_strdup(arena, ruling->git.folder ?: "/");
        held->git.reason = arena_strdup(arena, ruling->git.reason);
    }
    held->about = (struct file_report){
        REPORT_LOUD, ACCESS_WRITE, file, held->asks ? arena_strdup(arena, ruling->reason) : NULL,
        NULL,        true};
    errno = EROFS;
    if (!content_read(&held->before, arena, file) ||
        (change->kind == CHANGE_WRITE && !content_read(&now, arena, path)))
        return false;
    held->copy_mode = now.mode;
    held->copy = held_stand_in(held->judge, change, now);
    held->handed = change->descriptor;
    /* A draft that needs approval is made too, empty, so that it can be renamed. */
    bool is_draft = change->kind == CHANGE_MAKE && (change->flags & O_EXCL);
    return held->copy >= 0 && ((held->asks && !is_draft) || open_real(held, change));
}

long held_open(struct judge *judge, struct change *change, const struct ruling *ruling, bool asks)
{
    struct held *held = judge->busy < HELD_LIMIT ? malloc(sizeof(*held)) : NULL;
    pthread_t thread;

    if (!held)
        return -ENFILE;
    *held = (struct held){
        .judge = judge, .client = {-1, -1, 0}, .writer = -1, .copy = -1, .real = -1, .asks = asks};
    if (!prepare(held, change, ruling) || !thread_start(&thread, watch, held)) {
        long cause = errno == ENOENT ? -EROFS : -errno;
        if (held->is_new)
            unlinkat(change->target.folder, change->target.name, 0);
        io_close(&change->descriptor);
        discard(held);
        return cause;
    }
    pthread_detach(thread);
    if (is_lock(held))
        held->writer = pidfd_open(change->process, 0);
    else
        held->client = client_of(judge->processes, change->process);
    client_hold(&held->client);
    LIST_INSERT_HEAD(&judge->held, held, link);
    judge->busy++;
    return 0;
}

static bool is_source(const struct held *held, const struct change *change)
{
    return (change->kind == CHANGE_RENAME || change->kind == CHANGE_LINK) && change->source.path &&
           !strcmp(change->source.path, held->git.path);
}

static bool is_of_same_call(const struct held *held, const struct change *change)
{
    struct client client = client_of(held->judge->processes, change->process);

    client_close(&client);
    return client.id == held->client.id;
}

bool held_settle(struct judge *judge, const struct change *change)
{
    bool waits = false;

    for (struct held *held = LIST_FIRST(&judge->held), *next; held; held = next) {
        next = LIST_NEXT(held, link);
        if (is_lock(held)) {
            if (change->kind == CHANGE_REMOVE && !strcmp(change->target.path, held->git.path))
                finish(held);
        } else if (!held->asks && (is_source(held, change) || is_closed(held))) {
            settle_checked(held);
            finish(held);
        } else if (held->asks && (held->asking || !is_source(held, change)) && is_closed(held) &&
                   is_of_same_call(held, change)) {
            waits = held->hurried = true;
        }
    }
    return waits;
}

bool held_take(struct judge *judge, struct arena *arena, const char *path, struct content *content)
{
    struct stat real;

    for (struct held *held = LIST_FIRST(&judge->held); held; held = LIST_NEXT(held, link)) {
        if (!held->is_new || !(held->asks || is_lock(held)) || held->asking ||
            strcmp(held->git.path, path) != 0)
            continue;
        if (!content_read_open(content, arena, held->copy))
            content->text = NULL;
        /* git sets the mode by the path. */
        if (content->mode == held->copy_mode && fstat(held->real, &real) == 0)
            content->mode = real.st_mode & ACCESSPERMS;
        if (content->text)
            finish(held);
        return true;
    }
    return false;
}

long held_wait(struct trap *trap)
{
    usleep(LAST_NAP_US);
    return trap_check_wait(trap, 0);
}
