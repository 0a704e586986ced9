#include "policyd/worker.h"

#include "lib/base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77
#endif

enum {
    MAP_SIZE = 256
};

static bool read_uid_map(char map[MAP_SIZE], pid_t pid)
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%d/uid_map", pid);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && read(fd, map, MAP_SIZE - 1) > 0;
}

/* The caller may have ended, and another process taken its id. Linux before 6.5 cannot tell. */
static bool peer_is_alive(int socket)
{
    AUTO_CLOSE int pidfd = -1;

    if (getsockopt(socket, SOL_SOCKET, SO_PEERPIDFD, &pidfd, &(socklen_t){sizeof(pidfd)}) < 0)
        return errno == ENOPROTOOPT;
    return pidfd_send_signal(pidfd, 0, NULL, 0) == 0;
}

bool worker_check_outside(int socket, struct error *err)
{
    struct ucred peer;
    char theirs[MAP_SIZE] = "";
    char ours[MAP_SIZE] = "";

    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) < 0 ||
        !read_uid_map(ours, getpid()) || !read_uid_map(theirs, peer.pid) || !peer_is_alive(socket))
        return error_set(err, "sbxpolicyd cannot see its caller in /proc: %m");
    return !strcmp(ours, theirs) ||
           error_refuse(err, "sbxpolicyd serves no caller in a sandbox or other user namespace");
}

bool worker_must_stop(const struct worker *worker)
{
    struct signalfd_siginfo info;

    while (read(worker->signals, &info, sizeof(info)) == sizeof(info))
        if (info.ssi_signo == SIGINT || info.ssi_signo == SIGTERM)
            return true;
    return false;
}

void worker_refuse(int socket, const struct error *err)
{
    message_post_error(socket, DAEMON_FAILED, err);
}

bool worker_send(const struct worker *worker, struct message *message, struct error *err)
{
    return message_send(worker->socket, message, 0) ||
           error_set(err, "sbxpolicyd cannot answer: %m");
}

bool worker_send_text(const struct worker *worker, enum daemon_message type, const char *text,
                      struct error *err)
{
    struct message message;

    message_start(&message, type);
    message_put_text(&message, text);
    return worker_send(worker, &message, err);
}

bool worker_receive(const struct worker *worker, struct message *message, struct error *err)
{
    return message_receive(worker->socket, message, 0) ||
           error_set(err, "sbxpolicyd got no message of at most %d bytes in %d seconds: %m",
                     MESSAGE_LIMIT, DAEMON_PATIENCE_SECONDS);
}

bool worker_reject(const struct message *message, struct error *err)
{
    return error_set(err, "sbxpolicyd got a malformed or untimely message of type %u",
                     message->type);
}
