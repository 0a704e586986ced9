#include "ctl/sessions.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/daemon/enrolment.h"
#include "lib/session/address.h"
#include "lib/session/processes.h"
#include "lib/wire/message.h"
#include "lib/wire/supervisor.h"

#include <errno.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 10 * 1000
};

/* Init would wait for processes that are frozen. Its death kills them with no step further. */
static void kill_init(const struct listed_session *session)
{
    AUTO_CLOSE int init = pidfd_open(session->init, 0);
    struct arena arena = {0};

    if (process_is_of(&arena, session->init, session->uid))
        pidfd_send_signal(init, SIGKILL, NULL, 0);
    arena_free(&arena);
}

/* The path is the account's to change, so root follows it with no more rights than the account. */
static int call(const struct listed_session *session, enum supervisor_message type)
{
    uid_t own = geteuid();
    struct message message;

    if (seteuid(session->uid) < 0)
        return -1;
    AUTO_CLOSE int socket = address_call(session->socket, session->uid);
    int cause = errno;
    if (seteuid(own) < 0)
        abort();
    errno = cause;
    message_start(&message, type);
    if (socket < 0 || !message_send(socket, &message, 0))
        return -1;
    if (type == SUPERVISOR_END && enrolment_is_suspended(session->uid))
        kill_init(session);
    errno = ETIMEDOUT;
    return poll(&(struct pollfd){socket, POLLIN, 0}, 1, PATIENCE_MS) == 1 ? io_take(&socket) : -1;
}

/* A supervisor that hangs up may be on its way out, which a second call shows. */
static bool has_hung_up(void)
{
    return errno == EPIPE || errno == ECONNRESET;
}

static bool is_gone(void)
{
    return errno == ENOENT || errno == ECONNREFUSED;
}

static bool ask_for_description(const struct listed_session *session, struct message *message)
{
    AUTO_CLOSE int socket = call(session, SUPERVISOR_DESCRIBE);

    return socket >= 0 && message_receive(socket, message, 0);
}

/* Returns false if there is no such session any more. One that cannot be asked gets no id. */
static bool describe(struct listed_session *session, struct arena *arena)
{
    struct message message;

    if (!ask_for_description(session, &message) &&
        !(has_hung_up() && ask_for_description(session, &message)))
        return !is_gone();
    io_close(&message.fd);
    session->id = arena_strdup(arena, message_get_text(&message));
    session->workspace = arena_strdup(arena, message_get_text(&message));
    session->started = message_get_number(&message);
    session->init = (pid_t)message_get_number(&message);
    session->commands = message_get_number(&message);
    session->stale = message_get_number(&message);
    session->isolated = message_get_number(&message);
    while (!message_complete(&message) && !message.broken) {
        struct listed_call call = {.step = arena_strdup(arena, message_get_text(&message))};
        call.login = arena_strdup(arena, message_get_text(&message));
        call.text = arena_strdup(arena, message_get_text(&message));
        call.started = message_get_number(&message);
        call.client = (pid_t)message_get_number(&message);
        VEC_PUSH(arena, &session->calls, call);
    }
    if (message.type != SUPERVISOR_DESCRIPTION || message.broken)
        *session = (struct listed_session){.uid = session->uid, .socket = session->socket};
    return true;
}

static int by_age(const void *one, const void *other)
{
    const struct listed_session *left = one;
    const struct listed_session *right = other;

    return left->started != right->started ? (left->started < right->started ? -1 : 1)
                                           : left->init - right->init;
}

session_list sessions_find(struct arena *arena)
{
    const char *homes =
        geteuid() ? runtime_dir_path(arena, "/tmp", geteuid()) : "/tmp/" SESSIONS_PREFIX "*";
    session_list sessions = {0};
    struct stat info;
    glob_t found;

    if (glob(arena_printf(arena, "%s/*/*.sock", homes), 0, NULL, &found) != 0)
        return sessions;
    for (char **path = found.gl_pathv; *path; path++) {
        struct listed_session session = {
            .uid = (uid_t)strtoul(*path + strlen("/tmp/" SESSIONS_PREFIX), NULL, 10),
            .socket = arena_strdup(arena, *path)};
        const char *home = runtime_dir_path(arena, "/tmp", session.uid);
        /* Anyone can make a folder whose name only starts as the account's does. */
        if (path_within(*path, home) && lstat(home, &info) == 0 && S_ISDIR(info.st_mode) &&
            info.st_uid == session.uid && describe(&session, arena))
            VEC_PUSH(arena, &sessions, session);
    }
    globfree(&found);
    if (sessions.count)
        qsort(sessions.items, sessions.count, sizeof(*sessions.items), by_age);
    return sessions;
}

bool sessions_end(const struct listed_session *session, struct arena *arena)
{
    AUTO_CLOSE int socket = call(session, SUPERVISOR_END);

    if (socket < 0 && has_hung_up())
        socket = call(session, SUPERVISOR_END);
    if (socket < 0 && (errno == ETIMEDOUT || errno == EAGAIN)) {
        log_line("the session at %s does not answer; kill its sbxsh-session process",
                 session->socket);
        return false;
    }
    if (socket < 0 && !is_gone()) {
        log_line("cannot reach the session at %s: %m; kill its sbxsh-session process",
                 session->socket);
        return false;
    }
    printf("ended %s\n", text_escape(arena, session->id ? session->id : session->socket));
    return true;
}
