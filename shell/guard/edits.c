#include "shell/guard/edits.h"

#include "lib/base/diff.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/change/ruling.h"
#include "lib/wire/approval.h"
#include "lib/wire/blob.h"
#include "lib/wire/init.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    DRAFT_DIGITS = 12,
    CHECK_MS = 50 /* between looks at whether the caller still waits */
};

bool content_read_open(struct content *content, struct arena *arena, int fd)
{
    struct stat info;

    if (fstat(fd, &info) < 0 || !S_ISREG(info.st_mode) || info.st_size > GIT_FILE_LIMIT)
        return false;
    char *text = arena_alloc(arena, (size_t)info.st_size + 1);
    *content = (struct content){text, info.st_mode & ACCESSPERMS};
    return pread(fd, text, (size_t)info.st_size, 0) == info.st_size &&
           strlen(text) == (size_t)info.st_size;
}

bool content_read(struct content *content, struct arena *arena, const char *path)
{
    AUTO_CLOSE int fd = path_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK);

    *content = (struct content){0};
    return fd < 0 ? errno == ENOENT : content_read_open(content, arena, fd);
}

bool content_save(struct arena *arena, const char *path, struct content content)
{
    AUTO_CLOSE int folder = path_open(AT_FDCWD, path_parent(arena, path), O_PATH | O_DIRECTORY);

    if (folder < 0 || !content.text)
        return folder >= 0 && unlinkat(folder, path_name(path), 0) == 0;
    const char *draft = arena_printf(arena, DRAFT_PREFIX "%s", text_draw(arena, DRAFT_DIGITS));
    AUTO_CLOSE int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    fchmod(fd, content.mode); /* some file systems have no modes */
    if (io_write_all(fd, content.text, strlen(content.text)) &&
        renameat(folder, draft, folder, path_name(path)) == 0)
        return true;
    int cause = errno;
    unlinkat(folder, draft, 0);
    errno = cause;
    return false;
}

static bool is_same(struct content one, struct content other)
{
    if (!one.text || !other.text)
        return one.text == other.text;
    return !strcmp(one.text, other.text) && !((one.mode ^ other.mode) & S_IXUSR);
}

bool edit_is_idle(const struct edit *edit)
{
    return is_same(edit->before, edit->after);
}

static const char *heading(struct arena *arena, const char *path, struct content content)
{
    return content.text
               ? arena_printf(arena, "%s (mode %o)", text_escape(arena, path), content.mode)
               : "/dev/null";
}

/* NULL if it is more than an approver is shown. */
static const char *describe(struct arena *arena, const edit_list *edits)
{
    const char *diff = "";

    VEC_EACH (edit, edits) {
        diff = arena_printf(arena, "%s--- %s\n+++ %s\n%s", diff,
                            heading(arena, edit->path, edit->before),
                            heading(arena, edit->path, edit->after),
                            diff_hunks(arena, edit->before.text ?: "", edit->after.text ?: ""));
        if (strlen(diff) > APPROVAL_TEXT_LIMIT)
            return NULL;
    }
    return diff;
}

/* Returns our end of the socket on which the answer will come, or -1. */
static int send_request(const struct client *client, struct file_report report, const char *diff)
{
    int ends[2];
    struct message message;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    AUTO_CLOSE int blob = blob_make(diff, strlen(diff));
    message_start(&message, APPROVAL_REQUEST);
    message.fd = blob;
    report.kind = REPORT_ASKING;
    return blob >= 0 && message_send(ours, &message, MSG_DONTWAIT) &&
                   client_report(client, &report, theirs)
               ? io_take(&ours)
               : -1;
}

/* Sets `denial`, to NULL for a yes. The request is withdrawn when our end closes. */
static long await_verdict(const char **denial, struct arena *arena, int socket,
                          const struct client *client, struct trap *trap)
{
    struct message message;

    for (;;) {
        /* With no event asked for, the client's socket reports only its hang-up. */
        struct pollfd events[] = {{socket, POLLIN, 0}, {client->socket, 0, 0}};
        int ready = poll(events, COUNT_OF(events), trap ? CHECK_MS : -1);
        long answer = ready <= 0 && trap ? trap_check_wait(trap, 0) : 0;
        if (answer)
            return answer;
        if (ready <= 0)
            continue;
        if (!events[0].revents || !message_receive(socket, &message, MSG_DONTWAIT))
            return 0;
        io_close(&message.fd);
        if (message.type == APPROVAL_VERDICT)
            break;
        message_post(client->socket, INIT_NOTICE, message_get_text(&message));
    }
    uint32_t scope = message_get_number(&message);
    const char *text = arena_strdup(arena, message_get_text(&message));
    *denial = message_complete(&message) && scope != APPROVAL_NONE ? NULL : text;
    return 0;
}

/* What was approved is a diff, so it holds only for the files that it was made from. */
static const char *save_all(struct arena *arena, const edit_list *edits)
{
    struct content now;

    VEC_EACH (edit, edits)
        if (!content_read(&now, arena, edit->path) || !is_same(now, edit->before))
            return "it was approved, but has changed meanwhile";
    VEC_EACH (edit, edits)
        if (!content_save(arena, edit->path, edit->after))
            return arena_printf(arena, "it was approved, but cannot be saved: %m");
    return NULL;
}

long edits_ask(struct arena *arena, const edit_list *edits, const struct client *client,
               struct file_report *report, struct trap *trap)
{
    const char *diff = describe(arena, edits);
    AUTO_CLOSE int socket = diff ? send_request(client, *report, diff) : -1;
    const char *denial = diff ? "nobody could be asked" : "the change is too large to ask about";
    long answer = socket < 0 ? 0 : await_verdict(&denial, arena, socket, client, trap);

    if (answer || !(denial = denial ?: save_all(arena, edits)))
        return answer;
    report->kind = REPORT_LOUD;
    report->reason = arena_printf(arena, "%s, and %s", report->reason, denial);
    report->yields = false;
    return -EROFS;
}

long edits_propose(struct arena *arena, const edit_list *edits, const struct client *client,
                   struct file_report report, struct trap *trap)
{
    long answer = edits_ask(arena, edits, client, &report, trap);

    if (answer == -EROFS)
        client_report(client, &report, -1);
    return answer;
}
