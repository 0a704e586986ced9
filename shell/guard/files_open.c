#include "shell/guard/files_open.h"

#include "lib/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TMPFILE_BIT (O_TMPFILE & ~O_DIRECTORY)
#define KNOWN_RESOLVE_FLAGS 0x3fULL /* RESOLVE_NO_XDEV to RESOLVE_CACHED */

enum {
    HOW_LIMIT = 4096 /* bytes of an open_how, as the kernel has it */
};

static bool reads(int flags)
{
    return !(flags & O_PATH) && ((flags & O_ACCMODE) == O_RDONLY || (flags & O_ACCMODE) == O_RDWR);
}

static bool writes(int flags)
{
    return !(flags & O_PATH) && ((flags & O_ACCMODE) == O_WRONLY || (flags & O_ACCMODE) == O_RDWR);
}

/*
 * Has the kernel make the call, for a file that is none of the guard's business. Should the caller
 * swap in another, Landlock refuses to write it. But before ABI 3 it lets a file be truncated by an
 * open that does not write, and openat2 has its flags in memory, where they can be swapped too.
 */
static long leave_to_kernel(const struct file_call *call)
{
    if (call->files->fences_truncation)
        return TRAP_CONTINUE;
    if (call->trap->request.data.nr == SYS_openat2)
        return -ENOSYS;
    return (call->flags & O_TRUNC) && !writes(call->flags) ? -EACCES : TRAP_CONTINUE;
}

static int open_at(const struct file_call *call, int folder, const char *name, int flags)
{
    int kept = flags | O_CLOEXEC | O_NOCTTY;

    return (int)call_result(openat(folder, name, kept, call->change.mode & ALLPERMS));
}

/* With O_EXCL the kernel follows no link, and opens nothing that has come since the lookup. */
static long create(const struct file_call *call)
{
    const struct place *place = &call->target.place;

    return open_at(call, place->folder, place->spelled, call->flags | O_EXCL);
}

static long create_nameless(const struct file_call *call)
{
    return open_at(call, call->target.place.file, ".", call->flags);
}

/* Opens the very file that was judged. */
static int reopen_with(const struct file_call *call, int flags)
{
    return open_at(call, call->trap->context->processes.own_descriptors,
                   descriptor_name(call->target.place.file).text, flags & ~O_NOFOLLOW);
}

/* Where a lease would make it wait, this fails with EAGAIN; see await_lease. */
static long reopen(const struct file_call *call)
{
    int fd = reopen_with(call, call->flags | O_NONBLOCK);

    if (fd >= 0 && !(call->flags & O_NONBLOCK))
        ioctl(fd, FIONBIO, &(int){0});
    return fd;
}

/* It truncates nothing, so the file's name may have changed since it was judged. */
static long reopen_waiting(const struct file_call *call)
{
    return reopen_with(call, call->flags & ~O_TRUNC);
}

/* Takes the result of opening. */
static long give(struct file_call *call, long fd, bool at_once)
{
    call_unlock(call);
    if (fd < 0)
        return fd;
    if (at_once)
        pthread_rwlock_rdlock(&call->files->handovers);
    long answer = trap_give(call->trap, (int)fd, call->flags & O_CLOEXEC, at_once);
    if (at_once)
        pthread_rwlock_unlock(&call->files->handovers);
    return answer;
}

static long make_file(struct file_call *call)
{
    const struct place *place = &call->target.place;
    struct entry *target = &call->change.target;
    mode_t mode = call->change.mode;

    /* The kernel refuses this name, and knows best with which error. */
    if (strchr(place->spelled, '/'))
        return give(call, open_at(call, place->folder, place->spelled, call->flags), false);
    *target = (struct entry){.folder = place->folder, .name = place->name};
    int result = place_path(call->trap, place, &call->arena, &target->path);
    if (result || (result = call_take_umask(call)))
        return result;
    long fd = call_change(call, CHANGE_MAKE, create);
    if (fd == -EEXIST && !(call->flags & O_EXCL))
        return CALL_AGAIN;
    /* While our descriptor is open, running the file would fail with ETXTBSY. */
    long answer = give(call, fd, !(mode & (S_IXUSR | S_IXGRP | S_IXOTH)));
    /* The kernel would have made nothing, and the caller's next try must not meet EEXIST. */
    if (fd >= 0 && answer == -EMFILE) {
        call_lock(call, false);
        target->type = S_IFREG;
        call->change.flags = 0;
        if (!place_path(call->trap, place, &call->arena, &target->path))
            call_change(call, CHANGE_REMOVE, call_unlink);
    }
    return answer;
}

static long make_nameless(struct file_call *call)
{
    struct place inside = {.folder = call->target.place.file, .name = "#"};
    const char *path;

    /* This fails for a folder outside the view. */
    int result = place_path(call->trap, &inside, &call->arena, &path);
    if (result || (result = call_take_umask(call)))
        return result;
    return give(call, call_run(call, create_nameless), false);
}

/* To open a FIFO or a device can take for ever, so this holds no lock and gives way to signals. */
static long reopen_patiently(struct file_call *call)
{
    long result;

    call_unlock(call);
    trap_expect_delay(call->trap, true);
    while ((result = call_run(call, reopen_waiting)) == -EINTR &&
           !(result = trap_check_wait(call->trap, 0)))
        continue;
    return result;
}

static long open_patiently(struct file_call *call)
{
    return give(call, reopen_patiently(call), false);
}

/*
 * Takes a call's answer. If a lease was in its way, waits for that to end and has the call start
 * over. To wait with the lock would stop all changes, those of the lease's holder among them.
 */
static long await_lease(struct file_call *call, long answer)
{
    if (answer != -EAGAIN || (call->flags & O_NONBLOCK) ||
        !S_ISREG(call->target.place.info.st_mode))
        return answer;
    AUTO_CLOSE int fd = (int)reopen_patiently(call);
    return fd < 0 ? fd : CALL_AGAIN;
}

/*
 * For a file that was reached through a descriptor: whether opening it again needs no judging. That
 * is so if the descriptor allows as much, or if the file has no name left to protect. But a file
 * from outside the view does not become readable.
 */
static bool holds_already(struct file_call *call)
{
    const struct place *place = &call->target.place;

    /* Landlock keeps a caller from the descriptors of processes that its rules do not bind. */
    if (place->held_by_other && nested_binds(&call->files->nested, call->trap))
        return false;
    if (writes(place->held) && (reads(place->held) || (call->flags & O_ACCMODE) == O_WRONLY))
        return true;
    return S_ISREG(place->info.st_mode) && !place->info.st_nlink &&
           (reads(place->held) || is_on_writable_mount_in_view(call));
}

/*
 * For any other file that was reached so: whether it can be judged by a name in the view. If the
 * way there is shut, the kernel's word for its path will do, unless that name has been removed.
 */
static bool find_name(struct file_call *call)
{
    struct place *place = &call->target.place;
    const char *path;

    return lookup_in_view(call->trap, place, &call->arena) ||
           (place_path(call->trap, place, &call->arena, &path) == 0 && path &&
            !strstr(path, " (deleted)") && is_on_writable_mount_in_view(call));
}

/* fs.protected_regular and protected_fifos refuse O_CREAT on another's file in a shared folder. */
static bool is_planted(const struct file_call *call)
{
    const struct place *place = &call->target.place;
    struct stat folder;

    if (!(call->flags & O_CREAT) || place->info.st_uid == geteuid() ||
        fstat(place->folder, &folder) < 0 || !(folder.st_mode & S_ISVTX))
        return false;
    AUTO_CLOSE int probe =
        open_at(call, place->folder, place->name, O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_ACCMODE);
    return probe == -EACCES;
}

/*
 * Many a driver minds who opens its device, so commands open these themselves. The guard opens
 * those that a later plan has added, or that the caller passed, since Landlock's rules cannot grow.
 */
static bool is_granted_device(const struct files *files, const struct stat *device)
{
    VEC_EACH (granted, &files->granted_devices)
        if (granted->st_dev == device->st_dev &&
            (granted->st_ino == device->st_ino || S_ISDIR(granted->st_mode)))
            return true;
    return false;
}

static long open_existing(struct file_call *call)
{
    struct place *place = &call->target.place;
    mode_t type = place->info.st_mode & S_IFMT;
    bool changes = (call->flags & O_ACCMODE) != O_RDONLY || (call->flags & O_TRUNC);
    bool is_device = type == S_IFCHR || type == S_IFBLK;
    struct statfs system;

    if ((call->flags & O_CREAT) && (call->flags & O_EXCL))
        return judge_has_deferred(&call->files->judge, call->trap->caller->process)
                   ? make_file(call)
                   : -EEXIST;
    if (fstatfs(place->file, &system) < 0)
        return -errno;
    /* These depend on who opens them. */
    if ((is_device && is_granted_device(call->files, &place->info)) || !type ||
        system.f_type == PROC_SUPER_MAGIC || system.f_type == PIPEFS_MAGIC)
        return leave_to_kernel(call);
    /* The kernel truncates nothing for a caller that cannot take the descriptor. */
    if ((call->flags & O_TRUNC) && !caller_has_room(call->trap->caller))
        return -EMFILE;
    if (!place_is_entry(place) && holds_already(call))
        return type == S_IFIFO || is_device ? open_patiently(call)
                                            : give(call, call_run(call, reopen), false);
    /* The view's mount may be another than the descriptor's. */
    if (!place_is_entry(place) && (!find_name(call) || fstatfs(place->file, &system) < 0))
        return leave_to_kernel(call);
    /* A read-only mount stops neither reading nor a FIFO. For those, Landlock must have its say. */
    if ((system.f_flags & ST_RDONLY) && (!changes || type == S_IFIFO))
        return leave_to_kernel(call);
    if (is_planted(call))
        return -EACCES;
    int result = call_describe(call, place, &call->change.target);
    if (result)
        return result;
    if (type == S_IFIFO || is_device)
        return open_patiently(call);
    if (!changes || type != S_IFREG)
        return give(call, call_run(call, reopen), false);
    return give(call, call_change(call, CHANGE_WRITE, reopen), false);
}

static long open_file(struct file_call *call, mode_t mode)
{
    int flags = call->flags;
    bool is_exclusive = (flags & O_CREAT) && (flags & O_EXCL);
    int result = call_read_path(call, &call->target);

    if (result == -EPERM || (!result && !strcmp(call->target.path, "/dev/null")))
        return leave_to_kernel(call);
    if (result)
        return result;
    call->change.flags = flags;
    call->change.mode = S_IFREG | (mode & ALLPERMS);
    call_lock(call, false);
    result = call_resolve(call, &call->target,
                          is_exclusive || (flags & O_NOFOLLOW) ? LOOKUP_LINK : LOOKUP_FOLLOW, false,
                          flags & O_CREAT);
    if (result)
        return result;
    if (flags & TMPFILE_BIT)
        return make_nameless(call);
    return call->target.place.file < 0 ? make_file(call) : await_lease(call, open_existing(call));
}

long answer_open(struct file_call *call)
{
    if (call->flags & O_PATH)
        return TRAP_CONTINUE;
    /* The kernel checks the flags before it looks at the path. */
    if ((call->flags & O_TMPFILE) && syscall(SYS_openat, -1, "", call->flags, 0) < 0 &&
        errno == EINVAL)
        return -EINVAL;
    return open_file(call, (mode_t)call->values[0]);
}

long answer_openat2(struct file_call *call)
{
    union {
        struct open_how how;
        char bytes[HOW_LIMIT];
    } asked;
    size_t size = call->values[1];

    if (size < sizeof(asked.how) || size > sizeof(asked))
        return size > sizeof(asked) ? -E2BIG : -EINVAL;
    int result = trap_read(call->trap, &asked, call->values[0], size);
    if (result)
        return result == -EPERM ? leave_to_kernel(call) : result;
    call->flags = (int)asked.how.flags;
    call->resolve = asked.how.resolve;
    bool only_reads = !(call->flags & (O_ACCMODE | O_CREAT | O_TRUNC));
    if ((call->flags & O_PATH) || (only_reads && call->files->fences_truncation))
        return leave_to_kernel(call);
    if (syscall(SYS_openat2, -1, "", &asked, size) < 0 && errno != ENOENT)
        return -errno;
    /* What a later kernel adds, the guard would not carry out. */
    if (asked.how.flags > INT_MAX || (call->resolve & ~KNOWN_RESOLVE_FLAGS))
        return -EINVAL;
    return open_file(call, (mode_t)asked.how.mode);
}

static long truncate_file(const struct file_call *call)
{
    /* Nobody can take a lease while this is open. Any other error is for truncate to tell. */
    AUTO_CLOSE int writer = (int)reopen(call);

    if (writer == -EAGAIN)
        return writer;
    if (fchdir(call->trap->context->processes.own_descriptors) < 0)
        return -errno;
    return call_result(
        truncate(descriptor_name(call->target.place.file).text, (off_t)call->values[0]));
}

/* The kernel would go by the guard's RLIMIT_FSIZE. */
static long truncate_within_limit(const struct file_call *call)
{
    const struct caller_handles *caller = call->trap->caller;
    const struct place *place = &call->target.place;
    struct rlimit limit;

    if ((off_t)call->values[0] <= place->info.st_size ||
        prlimit(caller->thread, RLIMIT_FSIZE, NULL, &limit) < 0 ||
        call->values[0] <= limit.rlim_cur)
        return truncate_file(call);
    if (faccessat(place->file, "", W_OK, AT_EMPTY_PATH | AT_EACCESS) < 0)
        return -errno;
    tgkill(caller->process, caller->thread, SIGXFSZ);
    return -EFBIG;
}

long answer_truncate(struct file_call *call)
{
    struct place *place = &call->target.place;
    int result = (off_t)call->values[0] < 0 ? -EINVAL : call_read_path(call, &call->target);

    if (result)
        return result;
    call_lock(call, false);
    result = call_resolve(call, &call->target, LOOKUP_FOLLOW, false, false);
    if (result)
        return result;
    if (!S_ISREG(place->info.st_mode))
        return S_ISDIR(place->info.st_mode) ? -EISDIR : -EINVAL;
    call->flags = call->change.flags = O_WRONLY;
    if (!place_is_entry(place) && holds_already(call))
        return await_lease(call, call_run(call, truncate_within_limit));
    if (!place_is_entry(place) && !find_name(call))
        return -EACCES;
    result = call_describe(call, place, &call->change.target);
    long done = result ? result : call_change(call, CHANGE_WRITE, truncate_within_limit);
    /* The judge has taken it for an open, and has a copy of the file for the caller to write. */
    AUTO_CLOSE int copy = done > 0 ? (int)done : -1;
    return copy < 0 ? await_lease(call, done)
                    : call_result(ftruncate(copy, (off_t)call->values[0]));
}
