/*
 * Keeps a session's hidden files unread while the host saves them. When the host renames a new
 * version over one in a writable tree, the kernel drops the mount that hid it, and init takes a
 * moment to put another there. So this worker has fanotify hold every open of a file directly in
 * such a folder. It refuses those that come through the session's mount under a hidden name, and
 * lets all others go on. It opens and reads none of the account's files.
 *
 * The host's own programs wait for these answers, so nothing here may wait for the account.
 */
#include "lib/base/io.h"
#include "lib/base/no_linger.h"
#include "policyd/account.h"
#include "policyd/handlers/handlers.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fanotify.h>
#include <sys/fsuid.h>
#include <unistd.h>

#define DELETED " (deleted)"

struct name_set {
    struct arena arena;
    string_list names; /* each as `describe` writes it */
};

struct holder {
    struct worker *worker;
    int group;
    struct name_set hidden; /* in order */
    struct name_set next;
};

/* Writes "MOUNT PATH". Each mount has an id of its own, which tells the session's from the host's.
 */
static bool describe(int fd, char text[PATH_MAX], struct statx *info)
{
    char link[32];

    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS | STATX_MNT_ID, info) <
        0)
        return false;
    size_t start = (size_t)snprintf(text, PATH_MAX, "%llu ", info->stx_mnt_id);
    snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, text + start, PATH_MAX - start - 1);
    text[start + (length > 0 ? (size_t)length : 0)] = '\0';
    return length > 0;
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static bool is_hidden(const string_list *names, int fd)
{
    char text[PATH_MAX];
    const char *key = text;
    struct statx info;

    if (!names->count || !describe(fd, text, &info))
        return false;
    /* The host has saved it once more since the command looked it up. */
    size_t length = strlen(text);
    if (length > strlen(DELETED) && !strcmp(text + length - strlen(DELETED), DELETED))
        text[length - strlen(DELETED)] = '\0';
    return bsearch(&key, names->items, names->count, sizeof(key), by_text);
}

static void answer_opens(const struct holder *holder)
{
    struct fanotify_event_metadata events[64];
    ssize_t length = read(holder->group, events, sizeof(events));

    for (const struct fanotify_event_metadata *event = events; FAN_EVENT_OK(event, length);
         event = FAN_EVENT_NEXT(event, length)) {
        AUTO_CLOSE int fd = event->fd;
        struct fanotify_response response = {fd, is_hidden(&holder->hidden.names, fd) ? FAN_DENY
                                                                                      : FAN_ALLOW};
        if (write(holder->group, &response, sizeof(response)) < 0 && errno != ENOENT)
            _exit(EXIT_FAULT);
    }
}

/* Only in a folder that the account may write, so that it cannot slow down the system's. */
static bool add_name(struct holder *holder, int folder, const char *name)
{
    struct name_set *next = &holder->next;
    char text[PATH_MAX];
    struct statx info;

    errno = E2BIG;
    if (next->names.count == DAEMON_HIDDEN_LIMIT || strlen(name) > NAME_MAX ||
        !describe(folder, text, &info))
        return false;
    errno = EACCES;
    if ((info.stx_uid != holder->worker->peer.uid && !(info.stx_mode & (S_IWGRP | S_IWOTH))) ||
        fanotify_mark(holder->group, FAN_MARK_ADD | FAN_MARK_ONLYDIR,
                      FAN_OPEN_PERM | FAN_EVENT_ON_CHILD, folder, ".") < 0)
        return false;
    VEC_PUSH(&next->arena, &next->names, arena_printf(&next->arena, "%s/%s", text, name));
    return true;
}

/* Returns whether the session is still there. */
static bool handle_message(struct holder *holder, uint32_t *fault)
{
    struct name_set *next = &holder->next;
    struct no_linger no_linger;
    struct message message;

    no_linger_begin(&no_linger);
    bool received = message_receive(holder->worker->socket, &message, MSG_DONTWAIT);
    if (received && message.type == DAEMON_HIDDEN &&
        !add_name(holder, message.fd, message_get_text(&message)))
        *fault = (uint32_t)errno;
    io_close(&message.fd);
    no_linger_end(&no_linger);
    if (!received || message.type != DAEMON_DONE)
        return received;
    if (next->names.count)
        qsort(next->names.items, next->names.count, sizeof(char *), by_text);
    arena_free(&holder->hidden.arena);
    holder->hidden = *next;
    *next = (struct name_set){0};
    received = message_post_number(holder->worker->socket, DAEMON_HOLDING, *fault);
    *fault = 0;
    return received;
}

bool opens_serve(struct worker *worker, struct message *request, struct error *err)
{
    struct holder holder = {.worker = worker};
    uint32_t fault = 0;

    if (!message_complete(request))
        return worker_reject(request, err);
    if (!account_adopt(worker, worker->peer.uid, err))
        return false;
    holder.group =
        fanotify_init(FAN_CLASS_CONTENT | FAN_NONBLOCK | FAN_CLOEXEC | FAN_UNLIMITED_QUEUE,
                      O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (holder.group < 0 || initgroups(worker->account.name, worker->peer.gid) < 0)
        return error_set(err, "sbxpolicyd cannot use fanotify: %m");
    /* A mark takes the right to list the folder. The account cannot signal a process of root's. */
    setfsgid(worker->peer.gid);
    setfsuid(worker->peer.uid);
    for (;;) {
        struct pollfd events[] = {
            {holder.group, POLLIN, 0}, {worker->socket, POLLIN, 0}, {worker->signals, POLLIN, 0}};
        if (poll(events, COUNT_OF(events), -1) < 0 && errno != EINTR)
            return true;
        if (events[0].revents)
            answer_opens(&holder);
        if ((events[1].revents && !handle_message(&holder, &fault)) ||
            (events[2].revents && worker_must_stop(worker)))
            return true;
    }
}
