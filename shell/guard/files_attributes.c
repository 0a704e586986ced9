#include "shell/guard/files_attributes.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/wire/guard.h"
#include "lib/wire/message.h"
#include "shell/guard/step.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/limits.h>
#include <linux/posix_acl_xattr.h>
#include <poll.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <utime.h>

#define PATH_FLAGS (AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)
#define MQUEUE_MAGIC 0x19800202 /* mq_open uses a mount that no path leads to */

enum {
    SUPERVISOR_WAIT_MS = 10 * 1000,
    SEARCHED_DESCRIPTORS = 64,
};

static bool is_open_on(int fd, const struct stat *file)
{
    struct stat info;

    return fstat(fd, &info) == 0 && info.st_dev == file->st_dev && info.st_ino == file->st_ino;
}

/*
 * Read-only places are left to their mounts. But a descriptor keeps the mount that it was opened
 * on, which may be the host's, or one that a later plan has covered. One that writes is the
 * opener's word that the file may change.
 */
static bool evades_view(struct file_call *call)
{
    const struct place *place = &call->target.place;
    const char *path = call->change.target.path;
    struct statfs system;

    if (!path || place_is_entry(place) || (place->held & O_ACCMODE) == O_WRONLY ||
        (place->held & O_ACCMODE) == O_RDWR)
        return false;
    if (fstatfs(place->file, &system) == 0 &&
        ((system.f_flags & ST_RDONLY) || system.f_type == MQUEUE_MAGIC))
        return false;
    AUTO_CLOSE int shown = path_open(AT_FDCWD, path, O_PATH | O_NOFOLLOW);
    return is_open_on(shown, &place->info) ? is_on_read_only_mount(shown)
                                           : !is_on_writable_mount_in_view(call);
}

static long change_attributes(struct file_call *call, call_action *action)
{
    struct operand *target = &call->target;
    int result = call->flags & ~PATH_FLAGS ? -EINVAL : call_read_path(call, target);

    if (result)
        return result;
    if (!target->is_path && target->fd < 0)
        return -EBADF;
    call_lock(call, false);
    result =
        call_resolve(call, target, call->flags & AT_SYMLINK_NOFOLLOW ? LOOKUP_LINK : LOOKUP_FOLLOW,
                     call->flags & AT_EMPTY_PATH, false);
    if (result)
        return result;
    if (!target->is_path && (target->place.held & O_PATH))
        return -EBADF;
    result = call_describe(call, &target->place, &call->change.target);
    /* A file too deep for the kernel to name was judged when it was opened for writing. */
    if (result && (result != -ENAMETOOLONG || (target->place.held & O_ACCMODE) == O_RDONLY))
        return result;
    if (evades_view(call))
        return -EROFS;
    return call->change.target.path ? call_change(call, CHANGE_ATTRIBUTES, action)
                                    : call_run(call, action);
}

static long set_mode(const struct file_call *call)
{
    const struct place *place = &call->target.place;
    mode_t mode = call->values[0] & ALLPERMS;

    /* Before Linux 6.6, some file systems would take a mode for a link. */
    if (S_ISLNK(place->info.st_mode) && !is_on_read_only_mount(place->file))
        return -EOPNOTSUPP;
    if (!call->target.is_path)
        return call_result(fchmod(place->file, mode));
    return call_result(fchmodat(call->trap->context->processes.own_descriptors,
                                descriptor_name(place->file).text, mode, 0));
}

long answer_chmod(struct file_call *call)
{
    if (call->values[0] & (S_IXUSR | S_IXGRP | S_IXOTH))
        files_await_handovers(call->files);
    call->change.mode = ~call->values[0] & S_IRWXU; /* what the owner loses */
    return change_attributes(call, set_mode);
}

/* See shell/supervisor/foreign_ids.h. The wait has an end, as it holds up other changes. */
static long ask_supervisor(const struct file_call *call, struct message *message, int original)
{
    message->fd = call->target.place.file;
    AUTO_CLOSE int answers = list_ask_by(steps_socket(call->files->steps), message, original);

    if (answers < 0 || poll(&(struct pollfd){answers, POLLIN, 0}, 1, SUPERVISOR_WAIT_MS) <= 0 ||
        !message_receive(answers, message, MSG_DONTWAIT))
        return -EIO;
    return -(long)message_get_number(message);
}

/*
 * Only the account's user and first group exist in the sandbox's user namespace, and the kernel
 * says EINVAL to any other. Outside it would say EPERM, which fakeroot, tar and cp know to pass
 * over.
 */
static long set_owner(const struct file_call *call)
{
    const struct place *place = &call->target.place;
    uid_t user = (uid_t)call->values[0];
    gid_t group = (gid_t)call->values[1];
    struct message request;

    /* All other groups show as one id. To ask for the one that a file shows is to keep its group.
     */
    if (group == place->info.st_gid && group != getegid())
        group = (gid_t)-1;
    long result = call_result(fchownat(place->file, "", user, group, AT_EMPTY_PATH));
    if (result != -EINVAL)
        return result;
    if (user != (uid_t)-1 && user != geteuid())
        return -EPERM;
    message_start(&request, LIST_GROUP);
    message_put_number(&request, group);
    return ask_supervisor(call, &request, -1);
}

long answer_chown(struct file_call *call)
{
    return change_attributes(call, set_owner);
}

static long set_times(const struct file_call *call)
{
    return call_result(utimensat(call->target.place.file, "", call->data, AT_EMPTY_PATH));
}

/* `times` is used unless the caller passed none. */
static long change_times(struct file_call *call, const struct timespec times[static 2])
{
    struct operand *target = &call->target;

    call->data = call->values[0] ? times : NULL;
    /* With no path it is futimens, which tar and cp call for each file that they make. */
    if (!target->address && target->fd != AT_FDCWD) {
        target->is_path = false;
        int result = call->flags ? -EINVAL : call_resolve(call, target, LOOKUP_LINK, false, false);
        if (result)
            return result;
        /* It was judged when it was opened, and a write would change its times too. */
        if ((target->place.held & O_ACCMODE) == O_WRONLY ||
            (target->place.held & O_ACCMODE) == O_RDWR)
            return call_run(call, set_times);
    }
    return change_attributes(call, set_times);
}

static int read_times(const struct file_call *call, void *times, size_t size)
{
    return call->values[0] ? trap_read(call->trap, times, call->values[0], size) : 0;
}

long answer_utime(struct file_call *call)
{
    struct utimbuf given = {0};
    int result = read_times(call, &given, sizeof(given));

    return result ? result
                  : change_times(call, (struct timespec[]){{given.actime, 0}, {given.modtime, 0}});
}

long answer_utimes(struct file_call *call)
{
    struct timeval given[2] = {0};
    struct timespec times[2];
    int result = read_times(call, given, sizeof(given));

    if (result)
        return result;
    for (size_t i = 0; i < 2; i++) {
        if (given[i].tv_usec < 0 || given[i].tv_usec >= 1000 * 1000)
            return -EINVAL;
        times[i] = (struct timespec){given[i].tv_sec, given[i].tv_usec * 1000};
    }
    return change_times(call, times);
}

long answer_utimensat(struct file_call *call)
{
    struct timespec times[2] = {0};
    int result = read_times(call, times, sizeof(times));

    /* With nothing to set, the kernel does not even look at the path. */
    if (result || (times[0].tv_nsec == UTIME_OMIT && times[1].tv_nsec == UTIME_OMIT))
        return result;
    return change_times(call, times);
}

struct attribute {
    char name[XATTR_NAME_MAX + 1];
    void *value; /* NULL to remove it */
};

/*
 * Returns the file that this ACL was read from, or -1. cp, mv and `sed -i` open it just before the
 * copy, and give the ACL to the copy's descriptor. The ACLs of two files can look alike here and
 * name different users, so with two such files open neither counts. The copy itself, or the
 * original once more, may be open as well: flock passes on the file that it has locked.
 */
static int find_original(const struct file_call *call, const struct attribute *acl, size_t size)
{
    const struct operand *copy = &call->target;
    AUTO_CLOSE int original = -1;
    char value[MESSAGE_LIMIT];
    struct stat found;

    if (copy->is_path)
        return -1;
    for (int fd = MAX(copy->fd - SEARCHED_DESCRIPTORS, STDERR_FILENO + 1); fd < copy->fd; fd++) {
        AUTO_CLOSE int file = caller_borrow(call->trap->caller, fd);
        if (file < 0 || (fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY ||
            fgetxattr(file, acl->name, value, sizeof(value)) != (ssize_t)size ||
            memcmp(value, acl->value, size) != 0 || is_open_on(file, &copy->place.info) ||
            (original >= 0 && is_open_on(file, &found)))
            continue;
        if (original >= 0 || fstat(file, &found) < 0)
            return -1;
        original = io_take(&file);
    }
    return io_take(&original);
}

/* These have no form that takes an O_PATH descriptor. */
static long set_attribute(const struct file_call *call)
{
    const struct attribute *attribute = call->data;
    struct descriptor_name file = descriptor_name(call->target.place.file);
    size_t size = call->values[2];
    struct message request;

    if (fchdir(call->trap->context->processes.own_descriptors) < 0)
        return -errno;
    if (!attribute->value)
        return call_result(removexattr(file.text, attribute->name));
    long result = call_result(
        setxattr(file.text, attribute->name, attribute->value, size, (int)call->values[3]));
    bool is_for_new = !strcmp(attribute->name, ACL_FOR_NEW_FILES);
    if (result != -EINVAL || (!is_for_new && strcmp(attribute->name, ACL_FOR_ACCESS) != 0))
        return result;
    /* It may name users or groups that do not exist here. */
    message_start(&request, LIST_ACL);
    message_put_number(&request, is_for_new);
    message_put_number(&request, (uint32_t)size);
    message_put_bytes(&request, attribute->value, size);
    if (request.broken)
        return -E2BIG;
    AUTO_CLOSE int original = find_original(call, attribute, size);
    return ask_supervisor(call, &request, original);
}

static int read_name(struct file_call *call, struct attribute *attribute)
{
    int result =
        trap_read_text(call->trap, attribute->name, call->values[0], sizeof(attribute->name));

    call->data = attribute;
    call->change.flags = BACKUP_EXTENDED;
    return result == -ENAMETOOLONG || (!result && !*attribute->name) ? -ERANGE : result;
}

long answer_setxattr(struct file_call *call)
{
    struct attribute attribute;
    size_t size = call->values[2];
    int result = (int)call->values[3] & ~(XATTR_CREATE | XATTR_REPLACE)
                     ? -EINVAL
                     : read_name(call, &attribute);

    if (result || size > XATTR_SIZE_MAX)
        return result ? result : -E2BIG;
    attribute.value = arena_alloc(&call->arena, size);
    result = trap_read(call->trap, attribute.value, call->values[1], size);
    /* An ACL sets the mode too. Its first entry is the owner's. */
    size_t rights =
        sizeof(struct posix_acl_xattr_header) + offsetof(struct posix_acl_xattr_entry, e_perm);
    if (size > rights && !strcmp(attribute.name, ACL_FOR_ACCESS))
        call->change.mode = ~((mode_t)((unsigned char *)attribute.value)[rights] << 6) & S_IRWXU;
    return result ? result : change_attributes(call, set_attribute);
}

long answer_removexattr(struct file_call *call)
{
    struct attribute attribute = {.value = NULL};
    int result = read_name(call, &attribute);

    return result ? result : change_attributes(call, set_attribute);
}

static long set_flags(const struct file_call *call)
{
    return call_result(ioctl(call->target.place.file, (unsigned)call->values[0], call->data));
}

long answer_ioctl(struct file_call *call)
{
    struct fsxattr argument = {0};
    size_t size = (unsigned)call->values[0] == FS_IOC_FSSETXATTR ? sizeof(argument) : sizeof(int);
    int result = trap_read(call->trap, &argument, call->values[1], size);

    call->data = &argument;
    call->change.flags = BACKUP_EXTENDED;
    return result ? result : change_attributes(call, set_flags);
}
