#include "shell/init/reopen.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/wire/message.h"
#include "lib/wire/spawner.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

/* The monitor's descriptor is its proof: it gets nothing that it did not have. */
static int open_apart(struct view *view, const char *path, int given)
{
    AUTO_CLOSE int file = path[0] == '/' ? path_open(view->host, path, O_PATH) : -1;
    int flags = fcntl(given, F_GETFL);
    struct stat theirs;
    struct stat ours;
    char link[32];

    if (file < 0 && errno != ENOTDIR && errno != ELOOP && errno != EACCES)
        return -1;
    if (file < 0 || (flags & O_PATH) || fstat(given, &theirs) < 0 || fstat(file, &ours) < 0 ||
        !(S_ISREG(ours.st_mode) || S_ISFIFO(ours.st_mode)) || ours.st_ino != theirs.st_ino ||
        ours.st_dev != theirs.st_dev) {
        errno = ENOENT;
        return -1;
    }
    AUTO_CLOSE int tree = view_expose(view, file, (flags & O_ACCMODE) != O_RDONLY);
    snprintf(link, sizeof(link), "self/fd/%d", tree);
    AUTO_CLOSE int fd = tree < 0 ? -1 : open(link, (flags & O_ACCMODE) | O_NONBLOCK | O_CLOEXEC);
    /* Whoever opened it for the caller had more rights, and the account can do nothing to it. */
    if (fd < 0 && errno == EACCES)
        errno = ENOENT;
    return fd >= 0 && fcntl(fd, F_SETFL, flags) == 0 ? io_take(&fd) : -1;
}

void reopen_serve(struct view *view, int socket)
{
    struct message message;

    if (!message_receive(socket, &message, MSG_DONTWAIT))
        return;
    AUTO_CLOSE int given = message.fd;
    AUTO_CLOSE int fd = open_apart(view, message_get_text(&message), given);
    uint32_t cause = fd < 0 ? (uint32_t)errno : 0;
    message_start(&message, SPAWNER_REOPEN);
    message_put_number(&message, cause);
    message.fd = fd;
    message_send(socket, &message, MSG_DONTWAIT);
}
