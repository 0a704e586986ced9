#include "lib/session/address.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define REMEDY "check the room in /tmp, or use --isolated"
#define CANNOT_LOCK "cannot lock %s: %m; look for a stopped sbxsh"

enum {
    PATIENCE_SECONDS = 10
};

const char *runtime_dir_path(struct arena *arena, const char *temporary, uid_t uid)
{
    return arena_printf(arena, "%s/" SESSIONS_PREFIX "%u", temporary, uid);
}

/* The caller's umask must not decide. */
static bool make_folder(const char *path, mode_t mode)
{
    mode_t mask = umask(0);
    bool made = mkdir(path, mode) == 0 || errno == EEXIST;

    umask(mask);
    return made;
}

bool runtime_dir_prepare(const char *home, struct error *err)
{
    struct stat info;

    if (lstat(home, &info) < 0 && (!make_folder(home, 0700) || lstat(home, &info) < 0))
        return error_set(err, "cannot make %s: %m", home);
    if (!S_ISDIR(info.st_mode) || info.st_uid != geteuid() || (info.st_mode & 077))
        return error_set(err, "%s is not a folder of this account's alone; have it removed", home);
    return true;
}

/* Returns the descriptor that holds the lock, or -1. Its holder may have been stopped. */
static int lock(const struct address *address)
{
    AUTO_CLOSE int fd = open(address->home, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    for (long limit = clock_now() + PATIENCE_SECONDS * 1000L; flock(fd, LOCK_EX | LOCK_NB) < 0;) {
        if (errno != EWOULDBLOCK || !clock_until(limit))
            return -1;
        usleep(200);
    }
    return io_take(&fd);
}

static int open_socket(struct sockaddr_un *address, const char *path, int flags)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (!memccpy(address->sun_path, path, '\0', sizeof(address->sun_path))) {
        errno = ENAMETOOLONG;
        return -1;
    }
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0);
}

int address_call(const char *path, uid_t uid)
{
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    struct sockaddr_un address;
    AUTO_CLOSE int fd = open_socket(&address, path, 0);
    struct ucred peer;
    socklen_t size = sizeof(peer);

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) < 0 ||
        connect(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return -1;
    errno = EPERM;
    return peer.uid == uid ? io_take(&fd) : -1;
}

static int start_listening(struct address *address)
{
    struct sockaddr_un name;
    struct stat info;
    AUTO_CLOSE int fd = open_socket(&name, address->socket, SOCK_NONBLOCK);

    if (fd < 0 || !make_folder(address->place, 0700) ||
        (unlink(address->socket) < 0 && errno != ENOENT))
        return -1;
    mode_t mask = umask(077);
    bool bound = bind(fd, (const struct sockaddr *)&name, sizeof(name)) == 0;
    umask(mask);
    if (!bound || listen(fd, SOMAXCONN) < 0 || lstat(address->socket, &info) < 0)
        return -1;
    address->inode = info.st_ino;
    return io_take(&fd);
}

/* If the host's /tmp was cleared, the name may be a later session's by now. */
static bool holds_socket(const struct address *address)
{
    struct stat info;

    return address->socket && (lstat(address->socket, &info) < 0 || info.st_ino == address->inode);
}

bool address_claim(struct address *address, int *connected, int *listener, struct error *err)
{
    *listener = -1;
    *connected = address_call(address->socket, geteuid());
    if (*connected >= 0)
        return true;

    AUTO_CLOSE int held = lock(address);
    if (held < 0)
        return error_set(err, CANNOT_LOCK, address->home);
    *connected = address_call(address->socket, geteuid());
    if (*connected < 0 && (errno == ENOENT || errno == ECONNREFUSED))
        *listener = start_listening(address);
    return *connected >= 0 || *listener >= 0 ||
           error_set(err, "cannot open the session's socket, %s: %m; " REMEDY, address->socket);
}

bool address_make_tmp(const struct address *address, struct arena *arena, struct error *err)
{
    const char *path = path_join(arena, address->place, "tmp");

    /* A command may have changed the mode. */
    return (make_folder(path, 01777) && chmod(path, 01777) == 0) ||
           error_set(err, "cannot make %s: %m; " REMEDY, path);
}

const char *address_seed(const struct address *address, struct arena *arena, struct error *err)
{
    const char *path = path_join(arena, address->place, "seed");
    AUTO_CLOSE int held = lock(address);
    int cause = errno;
    const char *seed = io_read_file(arena, AT_FDCWD, path, SEED_DIGITS, NULL);

    if (seed && strlen(seed) == SEED_DIGITS)
        return seed;
    /* A whole seed needs no lock. A new one could replace that which the lock's holder drew. */
    if (held < 0) {
        errno = cause;
        error_format(err, ERROR_FAULT, CANNOT_LOCK, address->home);
        return NULL;
    }
    seed = text_draw(arena, SEED_DIGITS);
    AUTO_CLOSE int fd = make_folder(address->place, 0700)
                            ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)
                            : -1;
    if (fd >= 0 && fchmod(fd, 0600) == 0 && io_write_all(fd, seed, SEED_DIGITS))
        return seed;
    error_format(err, ERROR_FAULT, "cannot write %s: %m; " REMEDY, path);
    return NULL;
}

bool address_is_held(const struct address *address)
{
    return holds_socket(address) && access(address->socket, F_OK) == 0;
}

size_t address_count_sessions(const struct address *address)
{
    char pattern[PATH_MAX];
    glob_t found = {0};

    snprintf(pattern, sizeof(pattern), "%s/*/*.sock", address->home);
    size_t count = glob(pattern, GLOB_NOSORT, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

/* A later session may have taken the name. */
static void remove_alias(const struct address *address, const char *alias)
{
    char target[sizeof(((struct sockaddr_un *)0)->sun_path)] = "";

    if (readlink(alias, target, sizeof(target) - 1) > 0 && !strcmp(target, address->socket))
        unlink(alias);
}

static void remove_aliases(struct address *address)
{
    VEC_EACH (alias, &address->aliases)
        remove_alias(address, *alias);
    address->aliases.count = 0;
}

void address_add_alias(struct address *address, struct arena *arena, const char *name)
{
    char path[sizeof(((struct sockaddr_un *)0)->sun_path)] = "";

    snprintf(path, sizeof(path), "%s/%s", address->home, name);
    if (!address->socket || strchr(name, '/') ||
        (symlink(address->socket, path) < 0 &&
         (unlink(path) < 0 || symlink(address->socket, path) < 0)) ||
        string_list_has(&address->aliases, path))
        return;
    if (address->aliases.count < ALIAS_LIMIT) {
        VEC_PUSH(arena, &address->aliases,
                 memcpy(arena_alloc(arena, sizeof(path)), path, sizeof(path)));
        return;
    }
    char *oldest = (char *)address->aliases.items[address->aliases_made++ % ALIAS_LIMIT];
    remove_alias(address, oldest);
    memcpy(oldest, path, sizeof(path));
}

int address_keep_from_ageing(const struct address *address)
{
    AUTO_CLOSE int fd = open(address->place, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) == 0 ? io_take(&fd) : -1;
}

int address_open_socket_file(const struct address *address)
{
    return address->socket ? open(address->socket, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
}

static const char *name_aside(const struct address *address, struct arena *arena, const char *id)
{
    return arena_printf(arena, "%s/%s.sock", address->place, id);
}

int address_listen_aside(struct address *address, struct arena *arena, const char *id)
{
    struct error ignored;
    AUTO_CLOSE int held = runtime_dir_prepare(address->home, &ignored) ? lock(address) : -1;

    if (held < 0)
        return -1;
    address->aliases.count = 0;
    address->socket = name_aside(address, arena, id);
    return start_listening(address);
}

void address_step_aside(struct address *address, struct arena *arena, const char *id)
{
    const char *aside = name_aside(address, arena, id);

    if (!holds_socket(address))
        return;
    remove_aliases(address);
    /* A full disk may have no room for the new name, and the old one would turn all commands away.
     */
    if (rename(address->socket, aside) == 0 || unlink(address->socket) == 0)
        address->socket = aside;
}

/* Removes the sockets of supervisors that were killed. Returns whether a live one is left. */
static bool sweep_sockets(const char *place, struct arena *arena)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, place, O_NOFOLLOW);
    bool live = false;

    for (const struct dirent *entry; dir && (entry = io_next_entry(dir));) {
        if (entry->d_type != DT_SOCK)
            continue;
        AUTO_CLOSE int fd = address_call(path_join(arena, place, entry->d_name), geteuid());
        if (fd < 0 && errno == ECONNREFUSED)
            unlinkat(dirfd(dir), entry->d_name, 0);
        else
            live = true;
    }
    return live;
}

/* Those of a supervisor that was killed lead nowhere, once its socket is swept. */
static void sweep_aliases(const char *home)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, home, O_NOFOLLOW);

    for (const struct dirent *entry; dir && (entry = io_next_entry(dir));)
        if (entry->d_type == DT_LNK && faccessat(dirfd(dir), entry->d_name, F_OK, 0) < 0 &&
            errno == ENOENT)
            unlinkat(dirfd(dir), entry->d_name, 0);
}

/* What was made only to be mounted on is empty, and has no permissions. */
static void remove_mount_points(const char *tmp)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(AT_FDCWD, tmp, O_NOFOLLOW);
    struct stat info;

    for (const struct dirent *entry; dir && (entry = io_next_entry(dir));)
        if (fstatat(dirfd(dir), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
            (info.st_mode == S_IFDIR || (info.st_mode == S_IFREG && !info.st_size)))
            unlinkat(dirfd(dir), entry->d_name, info.st_mode == S_IFDIR ? AT_REMOVEDIR : 0);
}

void address_vacate(struct address *address, struct arena *arena, bool forget_seed)
{
    if (!address->socket)
        return;
    AUTO_CLOSE int held = lock(address);
    const char *tmp = path_join(arena, address->place, "tmp");

    if (holds_socket(address)) {
        remove_aliases(address);
        unlink(address->socket);
    }
    address->socket = NULL;
    if (held < 0 || sweep_sockets(address->place, arena))
        return;
    sweep_aliases(address->home);
    if (forget_seed)
        unlink(path_join(arena, address->place, "seed"));
    remove_mount_points(tmp);
    rmdir(tmp);
    rmdir(address->place);
}
