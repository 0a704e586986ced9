#include "shell/guard/sockets_known.h"

#include "backends/confine/privileges.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "shell/guard/lookup.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define SIOCUNIXFILE SIOCPROTOPRIVATE /* <linux/un.h> clashes with libc's headers */

enum {
    SWEEP_EVERY = 64, /* new sockets, between two searches for removed ones */
};

int socket_option(int socket, int name)
{
    int value;

    return getsockopt(socket, SOL_SOCKET, name, &value, &(socklen_t){sizeof(value)}) < 0 ? -1
                                                                                         : value;
}

static bool find_network(int socket, uint64_t *cookie)
{
    return !getsockopt(socket, SOL_SOCKET, SO_NETNS_COOKIE, cookie, &(socklen_t){sizeof(*cookie)});
}

void known_sockets_allow(struct known_sockets *known, const string_list *allowed)
{
    pthread_mutex_lock(&known->allowed_lock);
    arena_free(&known->arena);
    known->allowed = (string_list){0};
    known->allows_any = allowed->count > 0;
    VEC_EACH (path, allowed)
        VEC_PUSH(&known->arena, &known->allowed, arena_strdup(&known->arena, *path));
    pthread_mutex_unlock(&known->allowed_lock);
}

bool known_sockets_start(struct known_sockets *known)
{
    AUTO_CLOSE int own = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    *known = (struct known_sockets){.allowed_lock = PTHREAD_MUTEX_INITIALIZER,
                                    .lock = PTHREAD_MUTEX_INITIALIZER};
    return own >= 0 && find_network(own, &known->network);
}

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
    for (size_t i = known->count; i-- > 0;) {
        if (known->items[i].device == info->st_dev && known->items[i].number == info->st_ino) {
            struct known_socket found = take(known, i);
            known->items[known->count++] = found;
            return true;
        }
    }
    return false;
}

static void make_room(struct known_sockets *known, size_t limit)
{
    struct stat info;

    if (known->count % SWEEP_EVERY == 0 || known->count == limit)
        for (size_t i = known->count; i-- > 0;)
            if (fstat(known->items[i].file, &info) < 0 || info.st_nlink == 0)
                close(take(known, i).file);
    if (known->count == limit)
        close(take(known, 0).file);
}

void known_sockets_add(struct known_sockets *known, struct trap *trap, int socket)
{
    size_t limit = MIN(KNOWN_SOCKET_LIMIT, (size_t)trap->context->processes.descriptor_limit / 3);

    if (socket_option(socket, SO_DOMAIN) != AF_UNIX)
        return;
    /* This takes CAP_NET_ADMIN over the socket's network, which we lack for one of the host's. */
    AUTO_CLOSE int file = trap_use(trap, GUARD_TO_FIND_SOCKETS) ? -1 : ioctl(socket, SIOCUNIXFILE);
    struct stat info;

    if (file < 0 || fstat(file, &info) < 0 || !S_ISSOCK(info.st_mode))
        return;
    pthread_mutex_lock(&known->lock);
    if (!known->items)
        known->items = calloc(limit, sizeof(*known->items));
    if (known->items && !find(known, &info)) {
        make_room(known, limit);
        known->items[known->count++] =
            (struct known_socket){io_take(&file), info.st_dev, info.st_ino};
    }
    pthread_mutex_unlock(&known->lock);
}

static bool is_allowed(struct known_sockets *known, const struct trap *trap, int file)
{
    char path[PATH_MAX];
    bool found = false;

    ssize_t length = readlinkat(trap->context->processes.own_descriptors,
                                descriptor_name(file).text, path, sizeof(path) - 1);
    if (length < 0)
        return false;
    path[length] = '\0';
    pthread_mutex_lock(&known->allowed_lock);
    VEC_EACH (allowed, &known->allowed)
        found = found || path_within(path, *allowed);
    pthread_mutex_unlock(&known->allowed_lock);
    return found;
}

int known_sockets_judge(struct known_sockets *known, const struct trap *trap, int file,
                        bool *is_inside)
{
    struct statvfs mount;
    struct stat info;

    if (fstat(file, &info) < 0)
        return -errno;
    pthread_mutex_lock(&known->lock);
    *is_inside = find(known, &info);
    pthread_mutex_unlock(&known->lock);
    if (*is_inside || is_allowed(known, trap, file))
        return 0;
    if (fstatvfs(file, &mount) < 0)
        return -errno;
    /* An earlier sandbox may have left it. A server such as tmux starts anew on this error only. */
    return S_ISSOCK(info.st_mode) && (mount.f_flag & ST_RDONLY) ? -EACCES : -ECONNREFUSED;
}

int known_sockets_judge_abstract(const struct known_sockets *known, int socket)
{
    uint64_t network;

    if (!find_network(socket, &network))
        return -errno;
    return network == known->network ? 0 : -EPERM;
}
