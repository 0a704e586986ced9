/*
 * Keeps a session's hidden files unread while the host replaces them. When the host renames a new
 * version over one in a writable tree, or makes its folder anew, the kernel drops the mount that
 * hid it, and init takes a moment to put another there. So this worker has fanotify hold each open
 * that comes through the session's mount of that tree, and refuses those under a hidden path.
 * A folder with no hidden name in it is exempt from its first open on, so reads stay fast.
 *
 * Only mounts of a namespace that the account has made are marked. No open of the host's, or of
 * another account, ever waits here. The worker reads none of the account's files.
 */
#include "lib/base/io.h"
#include "lib/base/no_linger.h"
#include "lib/base/path.h"
#include "lib/base/proc.h"
#include "policyd/account.h"
#include "policyd/handlers/handlers.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/nsfs.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fanotify.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DELETED " (deleted)"

struct path_set {
    struct arena arena;
    string_list keys; /* each an enum held_path, as a letter, and a path of the view */
};

struct holder {
    struct worker *worker;
    uint32_t init; /* its pid, as the caller claims */
    int group;
    int root;              /* of the view; -1 until the first list is whole */
    size_t root_length;    /* of the path that /proc gives for it */
    struct path_set paths; /* in order */
    struct path_set next;
};

/* Returns the length, which is 0 if the path cannot be told. */
static size_t read_path(int fd, char path[PATH_MAX])
{
    char link[32];

    snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
    return strlen(path);
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static bool has(const struct holder *holder, struct arena *arena, enum held_path kind,
                const char *path)
{
    const string_list *keys = &holder->paths.keys;
    const char *key = arena_printf(arena, "%c%s", kind, path);

    return keys->count && bsearch(&key, keys->items, keys->count, sizeof(key), by_text);
}

static bool is_hidden(const struct holder *holder, struct arena *arena, const char *path)
{
    for (; path[1] && !has(holder, arena, HELD_SHOWN, path); path = path_parent(arena, path))
        if (has(holder, arena, HELD_HIDDEN, path))
            return true;
    return false;
}

/* Linux before 6.0 cannot, and goes on asking. The kernel may forget it when memory is short. */
static void exempt(const struct holder *holder, const char *path)
{
    AUTO_CLOSE int folder = path_open(holder->root, path, O_PATH | O_DIRECTORY);

    fanotify_mark(holder->group, FAN_MARK_ADD | FAN_MARK_IGNORE_SURV | FAN_MARK_EVICTABLE,
                  FAN_OPEN_PERM | FAN_EVENT_ON_CHILD, folder, ".");
}

static uint32_t judge(const struct holder *holder, struct arena *arena, int fd)
{
    char text[PATH_MAX];
    size_t length = read_path(fd, text);

    /* The host has saved it once more since the command looked it up. */
    if (length > strlen(DELETED) && !strcmp(text + length - strlen(DELETED), DELETED))
        text[length -= strlen(DELETED)] = '\0';
    if (holder->root < 0 || length <= holder->root_length || text[holder->root_length] != '/')
        return FAN_ALLOW;
    const char *path = text + holder->root_length;
    const char *folder = path_parent(arena, path);
    if (is_hidden(holder, arena, path))
        return FAN_DENY;
    if (!has(holder, arena, HELD_FOLDER, folder) && !is_hidden(holder, arena, folder))
        exempt(holder, folder);
    return FAN_ALLOW;
}

static void answer_opens(const struct holder *holder)
{
    struct fanotify_event_metadata events[64];
    ssize_t length = read(holder->group, events, sizeof(events));
    struct arena arena = {0};

    for (const struct fanotify_event_metadata *event = events; FAN_EVENT_OK(event, length);
         event = FAN_EVENT_NEXT(event, length)) {
        AUTO_CLOSE int fd = event->fd;
        struct fanotify_response response = {fd, judge(holder, &arena, fd)};
        if (write(holder->group, &response, sizeof(response)) < 0 && errno != ENOENT)
            _exit(EXIT_FAULT);
        arena_free(&arena);
    }
}

/*
 * The pid needs no trust: any process will do whose mount namespace the account owns, and has this
 * mount. From such a namespace no process gets back into one of the host's.
 */
static bool is_accounts_mount(struct holder *holder, struct arena *arena, int folder)
{
    AUTO_CLOSE int process =
        open(arena_printf(arena, "/proc/%u", holder->init), O_PATH | O_CLOEXEC);
    AUTO_CLOSE int mounts = openat(process, "ns/mnt", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int users = ioctl(mounts, NS_GET_USERNS);
    struct statx info;
    uid_t owner;

    return ioctl(users, NS_GET_OWNER_UID, &owner) == 0 && owner == holder->worker->peer.uid &&
           statx(folder, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &info) == 0 &&
           strstr(arena_printf(arena, "\n%s", proc_read(arena, process, "mountinfo")),
                  arena_printf(arena, "\n%llu ", info.stx_mnt_id));
}

/* Returns 0, or an errno. */
static int mark_mount(struct holder *holder, int folder)
{
    struct arena arena = {0};
    bool is_own = is_accounts_mount(holder, &arena, folder);

    arena_free(&arena);
    if (!is_own)
        return EPERM;
    return fanotify_mark(holder->group, FAN_MARK_ADD | FAN_MARK_MOUNT, FAN_OPEN_PERM, folder, ".")
               ? errno
               : 0;
}

/* The same. */
static int add_path(struct holder *holder, struct message *message)
{
    struct path_set *next = &holder->next;
    int kind = (int)message_get_number(message);
    const char *path = message_get_text(message);

    if (next->keys.count == DAEMON_HIDDEN_LIMIT || strlen(path) >= PATH_MAX)
        return E2BIG;
    VEC_PUSH(&next->arena, &next->keys, arena_printf(&next->arena, "%c%s", kind, path));
    return message->fd < 0 ? 0 : mark_mount(holder, message->fd);
}

/* A folder that was exempt may have a hidden name now, or have been moved to one. */
static void take_list(struct holder *holder, int *root)
{
    struct path_set *next = &holder->next;
    char path[PATH_MAX];
    size_t length = read_path(*root, path);

    if (next->keys.count)
        qsort(next->keys.items, next->keys.count, sizeof(char *), by_text);
    arena_free(&holder->paths.arena);
    holder->paths = *next;
    *next = (struct path_set){0};
    io_close(&holder->root);
    holder->root = io_take(root);
    holder->root_length = length > 1 ? length : 0;
    fanotify_mark(holder->group, FAN_MARK_FLUSH, 0, AT_FDCWD, "/");
}

/* Returns whether the session is still there. */
static bool handle_message(struct holder *holder, int *fault)
{
    struct no_linger no_linger;
    struct message message;

    no_linger_begin(&no_linger);
    bool good = message_receive(holder->worker->socket, &message, MSG_DONTWAIT);
    /* Any other kind of descriptor could make its close wait. */
    if (!(fcntl(message.fd, F_GETFL) & O_PATH))
        io_close(&message.fd);
    no_linger_end(&no_linger);
    if (good && message.type == DAEMON_HIDDEN)
        *fault = add_path(holder, &message) ?: *fault;
    if (good && message.type == DAEMON_DONE) {
        take_list(holder, &message.fd);
        good = message_post_number(holder->worker->socket, DAEMON_HOLDING, (uint32_t)*fault);
        *fault = 0;
    }
    io_close(&message.fd);
    return good;
}

/*
 * From here on it has the account's rights to files, and uses up the account's share of fanotify,
 * not root's. Its real uid stays root's, so the account cannot signal or trace it.
 */
static bool act_for_account(const struct worker *worker)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {
        {.effective = 1U << CAP_SYS_ADMIN, .permitted = 1U << CAP_SYS_ADMIN}};

    return initgroups(worker->account.name, worker->peer.gid) == 0 &&
           setegid(worker->peer.gid) == 0 && seteuid(worker->peer.uid) == 0 &&
           syscall(SYS_capset, &header, sets) == 0;
}

bool opens_serve(struct worker *worker, struct message *request, struct error *err)
{
    const unsigned flags =
        FAN_CLASS_CONTENT | FAN_NONBLOCK | FAN_CLOEXEC | FAN_UNLIMITED_QUEUE | FAN_UNLIMITED_MARKS;
    struct holder holder = {.worker = worker, .init = message_get_number(request), .root = -1};
    int fault = 0;

    if (!message_complete(request))
        return worker_reject(request, err);
    if (!account_adopt(worker, worker->peer.uid, err))
        return false;
    holder.group =
        act_for_account(worker) ? fanotify_init(flags, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (holder.group < 0)
        return error_set(err, "sbxpolicyd cannot use fanotify: %m");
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
