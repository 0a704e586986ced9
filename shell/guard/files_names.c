#include "shell/guard/files_names.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static int find_name(struct file_call *call, struct operand *operand)
{
    return call_resolve(call, operand, LOOKUP_NAME, false, false);
}

/*
 * A call that must fail is answered here, so that the judge hears only of real changes. To make
 * it unjudged would not do: the host may have made or removed the name by then.
 */
static long add_name(struct file_call *call, enum change_kind kind, call_action *action)
{
    const struct place *place = &call->target.place;
    int result = find_name(call, &call->target);

    if (result)
        return result;
    if (!place_is_entry(place))
        return faccessat(place->folder, ".", F_OK, 0) < 0 ? -errno : -EEXIST;
    result = call_describe(call, place, &call->change.target);
    if (result || call->change.target.type)
        return result ? result : -EEXIST;
    if (strchr(place->spelled, '/') && !S_ISDIR(call->change.mode))
        return -ENOENT;
    if (kind == CHANGE_LINK && !lookup_share_mount(call->source.place.file, place->folder))
        return is_on_read_only_mount(place->folder) ? -EROFS : -EXDEV;
    if (kind == CHANGE_MAKE && !S_ISLNK(call->change.mode) && (result = call_take_umask(call)))
        return result;
    return call_change(call, kind, action);
}

static long make(struct file_call *call, mode_t mode, call_action *action)
{
    int result = call_read_path(call, &call->target);

    if (result)
        return result;
    call->change.mode = mode;
    call_lock(call, false);
    return add_name(call, CHANGE_MAKE, action);
}

static long make_folder(const struct file_call *call)
{
    const struct place *place = &call->target.place;

    return call_result(mkdirat(place->folder, place->name, call->change.mode & ALLPERMS));
}

long answer_mkdir(struct file_call *call)
{
    return make(call, S_IFDIR | (call->values[0] & ALLPERMS), make_folder);
}

static long make_node(const struct file_call *call)
{
    const struct place *place = &call->target.place;

    return call_result(
        syscall(SYS_mknodat, place->folder, place->name, call->change.mode, call->values[1]));
}

long answer_mknod(struct file_call *call)
{
    mode_t mode = (uint16_t)call->values[0];

    switch (mode & S_IFMT) {
    case 0:
    case S_IFREG:
        return make(call, S_IFREG | mode, make_node);
    case S_IFIFO:
    case S_IFSOCK:
    case S_IFCHR:
    case S_IFBLK:
        return make(call, mode, make_node);
    default:
        return S_ISDIR(mode) ? -EPERM : -EINVAL;
    }
}

static long make_symlink(const struct file_call *call)
{
    const struct place *place = &call->target.place;

    return call_result(symlinkat(call->change.link_text, place->folder, place->name));
}

long answer_symlink(struct file_call *call)
{
    int result = call_read_path(call, &call->source);

    if (result || !*call->source.path)
        return result ? result : -ENOENT;
    call->change.link_text = call->source.path;
    return make(call, S_IFLNK | ACCESSPERMS, make_symlink);
}

/*
 * The socket keeps the path as it is given, and peers answer to that. So the kernel must look it
 * up once more, which leads to the same place as no command can change a name meanwhile.
 */
static long bind_socket(const struct file_call *call)
{
    const struct operand *target = &call->target;
    const bool shortens = target->place.through_proc;
    const char *path = shortens ? target->place.name : target->path;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(path);

    memcpy(address.sun_path, path, length);
    if (*path != '/' && fchdir(shortens ? target->place.folder : target->start) < 0)
        return -errno;
    return call_result(bind(call->source.place.file, (struct sockaddr *)&address,
                            (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)));
}

long answer_bind(struct file_call *call)
{
    const size_t start = offsetof(struct sockaddr_un, sun_path);
    size_t size = (socklen_t)call->values[1];
    struct sockaddr_un address = {0};
    int family = 0;

    /* Landlock refuses a path that the caller swaps in afterwards. */
    if (size <= start || size > sizeof(address) ||
        trap_read(call->trap, &address, call->values[0], size) || address.sun_family != AF_UNIX ||
        !address.sun_path[0] || call_resolve(call, &call->source, LOOKUP_LINK, false, false) ||
        getsockopt(call->source.place.file, SOL_SOCKET, SO_DOMAIN, &family,
                   &(socklen_t){sizeof(family)}) < 0 ||
        family != AF_UNIX)
        return TRAP_CONTINUE;
    call->target.is_path = true;
    call->target.path =
        arena_strndup(&call->arena, address.sun_path, strnlen(address.sun_path, size - start));
    call->change.mode = S_IFSOCK | ACCESSPERMS;
    call_lock(call, true);
    long result = add_name(call, CHANGE_MAKE, bind_socket);
    return result == -EEXIST ? -EADDRINUSE : result;
}

static long make_link(const struct file_call *call)
{
    const struct place *place = &call->target.place;

    return call_result(linkat(call->trap->context->processes.own_descriptors,
                              descriptor_name(call->source.place.file).text, place->folder,
                              place->name, AT_SYMLINK_FOLLOW));
}

long answer_link(struct file_call *call)
{
    if (call->flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    int result = call_read_path(call, &call->source);
    int unread = call_read_path(call, &call->target);

    if (result)
        return result;
    call_lock(call, true);
    result = call_resolve(call, &call->source,
                          call->flags & AT_SYMLINK_FOLLOW ? LOOKUP_FOLLOW : LOOKUP_LINK,
                          call->flags & AT_EMPTY_PATH, false);
    /* A link stays within one mount, so the source's path is one in the view if it is judged. */
    if (result || (result = unread) ||
        (result = call_describe(call, &call->source.place, &call->change.source)))
        return result;
    return add_name(call, CHANGE_LINK, make_link);
}

/* The kernel asks for a writable mount before it looks the last name up. */
static int missing(const struct place *place, int result)
{
    if (result != -EACCES && result != -ENOTDIR && is_on_read_only_mount(place->folder))
        return -EROFS;
    return result ? result : -ENOENT;
}

long answer_unlink(struct file_call *call)
{
    const struct place *place = &call->target.place;
    int result = call->flags & ~AT_REMOVEDIR ? -EINVAL : call_read_path(call, &call->target);

    if (result)
        return result;
    call->change.flags = call->flags;
    call_lock(call, false);
    result = find_name(call, &call->target);
    if (result)
        return result;
    /* It fails, and the kernel knows best with which error. */
    if (!place_is_entry(place))
        return call_unlink(call);
    result = call_describe(call, place, &call->change.target);
    if (result || !call->change.target.type)
        return missing(place, result);
    return call_change(call, CHANGE_REMOVE, call_unlink);
}

static long move(const struct file_call *call)
{
    const struct place *from = &call->source.place;
    const struct place *to = &call->target.place;

    return call_result(
        renameat2(from->folder, from->spelled, to->folder, to->spelled, (unsigned)call->flags));
}

/* find_name, and the check that the kernel makes on its way to the last name. */
static int find_in_open_folder(struct file_call *call, struct operand *operand)
{
    int result = find_name(call, operand);

    if (result || !operand->place.name[0])
        return result;
    return (int)call_result(faccessat(operand->place.folder, ".", F_OK, 0));
}

long answer_rename(struct file_call *call)
{
    const struct place *from = &call->source.place;
    const struct place *to = &call->target.place;
    struct change *change = &call->change;

    /* A whiteout is a second new name, and only overlayfs has a use for one. */
    if (call->flags != 0 && call->flags != RENAME_NOREPLACE && call->flags != RENAME_EXCHANGE)
        return -EINVAL;
    int result = call_read_path(call, &call->source);
    int unread = call_read_path(call, &call->target);

    if (result)
        return result;
    change->flags = call->flags;
    call_lock(call, true);
    if ((result = find_in_open_folder(call, &call->source)) || (result = unread) ||
        (result = find_in_open_folder(call, &call->target)))
        return result;
    if (!lookup_share_mount(from->folder, to->folder))
        return -EXDEV;
    if (!place_is_entry(from) || !place_is_entry(to))
        return move(call);
    result = call_describe(call, from, &change->source);
    if (result || !change->source.type || (result = call_describe(call, to, &change->target)))
        return missing(from, result);
    return call_change(call, CHANGE_RENAME, move);
}
