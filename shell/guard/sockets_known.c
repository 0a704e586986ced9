#include "shell/guard/sockets_known.h"

#include "backends/confine/privileges.h"
#include "lib/base/io.h"
#include "lib/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <sched.h>
#include <stdio.h>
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
    BIND_MS = 10 * 1000,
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

void known_sockets_allow(struct known_sockets *known, const struct plan *plan)
{
    VEC_EACH (path, &plan->unix_sockets) {
        /* No other thread changes the list, so only a change needs the lock. */
        if (string_list_has(&known->allowed, *path))
            continue;
        pthread_mutex_lock(&known->allowed_lock);
        VEC_PUSH(&known->arena, &known->allowed, arena_strdup(&known->arena, *path));
        pthread_mutex_unlock(&known->allowed_lock);
    }
}

bool known_sockets_start(struct known_sockets *known, const struct plan *plan)
{
    AUTO_CLOSE int own = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    *known = (struct known_sockets){.allowed_lock = PTHREAD_MUTEX_INITIALIZER,
                                    .lock = PTHREAD_MUTEX_INITIALIZER};
    known_sockets_allow(known, plan);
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

/* This takes CAP_NET_ADMIN over the socket's network, which we lack for one of the host's. */
static int open_file_of(int socket)
{
    int file = privileges_for_guard(true) ? ioctl(socket, SIOCUNIXFILE) : -1;

    /* Only a lack of memory can fail this, and no call must be made until it is done. */
    while (!privileges_for_guard(false))
        sched_yield();
    return file;
}

static void add(struct known_sockets *known, const struct trap *trap, int socket)
{
    size_t limit = MIN(KNOWN_SOCKET_LIMIT, (size_t)trap->descriptor_limit / 3);
    AUTO_CLOSE int file = open_file_of(socket);
    struct stat info;

    if (!known->items)
        known->items = calloc(limit, sizeof(*known->items));
    if (file < 0 || !known->items || fstat(file, &info) < 0 || find(known, &info))
        return;
    make_room(known, limit);
    known->items[known->count++] = (struct known_socket){io_take(&file), info.st_dev, info.st_ino};
}

static bool has_name(int socket)
{
    struct sockaddr name;
    socklen_t size = sizeof(name);

    return getsockname(socket, &name, &size) == 0 && size > sizeof(name.sa_family);
}

/*
 * Takes the lock, and lets go of the expected sockets that are bound by now. Every call that could
 * tell that we hold one, such as a send to it after its owner has closed it, comes here first.
 */
static void enter(struct known_sockets *known, const struct trap *trap)
{
    pthread_mutex_lock(&known->lock);
    for (size_t i = known->expected_count; i-- > 0;) {
        struct expected_socket *one = &known->expected[i];
        if (has_name(one->socket))
            add(known, trap, one->socket);
        else if (trap->began < one->until)
            continue;
        close(one->socket);
        memmove(one, one + 1, (--known->expected_count - i) * sizeof(*one));
    }
}

void known_sockets_add(struct known_sockets *known, const struct trap *trap, int socket)
{
    if (socket_option(socket, SO_DOMAIN) != AF_UNIX)
        return;
    enter(known, trap);
    add(known, trap, socket);
    pthread_mutex_unlock(&known->lock);
}

void known_sockets_expect(struct known_sockets *known, const struct trap *trap, int socket)
{
    if (socket_option(socket, SO_DOMAIN) != AF_UNIX)
        return;
    enter(known, trap);
    int copy =
        socket_option(socket, SO_TYPE) == SOCK_DGRAM ? fcntl(socket, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy >= trap->descriptor_limit)
        io_close(&copy);
    if (copy >= 0 && known->expected_count == EXPECTED_SOCKET_LIMIT) {
        close(known->expected[0].socket);
        memmove(known->expected, known->expected + 1,
                --known->expected_count * sizeof(*known->expected));
    }
    if (copy >= 0)
        known->expected[known->expected_count++] =
            (struct expected_socket){copy, trap->began + BIND_MS};
    pthread_mutex_unlock(&known->lock);
}

static bool is_allowed(struct known_sockets *known, int file)
{
    char link[32];
    char path[PATH_MAX];
    bool found = false;

    snprintf(link, sizeof(link), "/proc/self/fd/%d", file);
    ssize_t length = readlink(link, path, sizeof(path) - 1);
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
    enter(known, trap);
    *is_inside = find(known, &info);
    pthread_mutex_unlock(&known->lock);
    if (*is_inside || is_allowed(known, file))
        return 0;
    if (fstatvfs(file, &mount) < 0)
        return -errno;
    /* An earlier sandbox may have left it. A server such as tmux starts anew on this error only. */
    return S_ISSOCK(info.st_mode) && (mount.f_flag & ST_RDONLY) ? -EACCES : -ECONNREFUSED;
}

int known_sockets_judge_abstract(struct known_sockets *known, const struct trap *trap, int socket)
{
    uint64_t network;

    enter(known, trap);
    pthread_mutex_unlock(&known->lock);
    if (!find_network(socket, &network))
        return -errno;
    return network == known->network ? 0 : -EPERM;
}
