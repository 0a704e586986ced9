#include "backends/sockets_known.h"

#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <limits.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define SIOCUNIXFILE SIOCPROTOPRIVATE /* <linux/un.h> clashes with libc's headers */

static struct known_socket take(struct known_sockets *known, size_t index)
{
    struct known_socket taken = known->items[index];

    memmove(&known->items[index], &known->items[index + 1],
            (--known->count - index) * sizeof(taken));
    return taken;
}

/* Also moves it to the end, as the latest in use. */
static bool find(struct known_sockets *known, const struct stat *info)
{
    for (size_t i = 0; i < known->count; i++) {
        if (known->items[i].device == info->st_dev && known->items[i].number == info->st_ino) {
            struct known_socket found = take(known, i);
            known->items[known->count++] = found;
            return true;
        }
    }
    return false;
}

static void make_room(struct known_sockets *known)
{
    struct stat info;

    for (size_t i = known->count; i-- > 0;)
        if (fstat(known->items[i].file, &info) < 0 || info.st_nlink == 0)
            close(take(known, i).file);
    if (known->count == KNOWN_SOCKET_LIMIT)
        close(take(known, 0).file);
}

void known_sockets_add(struct known_sockets *known, int socket)
{
    int family = 0;
    socklen_t size = sizeof(family);
    struct stat info;

    if (getsockopt(socket, SOL_SOCKET, SO_DOMAIN, &family, &size) < 0 || family != AF_UNIX)
        return;
    /* This takes CAP_NET_ADMIN over the socket's network, which we lack for one of the host's. */
    AUTO_CLOSE int file = ioctl(socket, SIOCUNIXFILE);
    if (!known->items)
        known->items = calloc(KNOWN_SOCKET_LIMIT, sizeof(*known->items));
    if (file < 0 || !known->items || fstat(file, &info) < 0 || find(known, &info))
        return;
    if (known->count == KNOWN_SOCKET_LIMIT)
        make_room(known);
    known->items[known->count++] = (struct known_socket){io_take(&file), info.st_dev, info.st_ino};
}

static bool is_allowed(const struct plan *plan, int file)
{
    char link[32];
    char path[PATH_MAX];

    snprintf(link, sizeof(link), "/proc/self/fd/%d", file);
    ssize_t length = readlink(link, path, sizeof(path) - 1);
    if (length < 0)
        return false;
    path[length] = '\0';
    VEC_EACH (allowed, &plan->unix_sockets)
        if (path_within(path, *allowed))
            return true;
    return false;
}

int known_sockets_judge(struct known_sockets *known, int file)
{
    struct statvfs mount;
    struct stat info;

    if (fstat(file, &info) < 0 || fstatvfs(file, &mount) < 0)
        return errno;
    if (find(known, &info) || is_allowed(known->plan, file))
        return 0;
    /* An earlier sandbox may have left it. A server such as tmux starts anew on this error only. */
    return S_ISSOCK(info.st_mode) && (mount.f_flag & ST_RDONLY) ? EACCES : ECONNREFUSED;
}
