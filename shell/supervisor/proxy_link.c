#include "shell/supervisor/proxy_link.h"

#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/base/variables.h"
#include "lib/daemon/link.h"
#include "lib/policy/encoding.h"
#include "lib/wire/blob.h"
#include "lib/wire/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* A proxy that dies is replaced. One that keeps dying leaves the session with no network. */
    START_LIMIT = 5,
    ANSWER_SECONDS = 30,
};

/* In a process session of its own, the proxy is spared the signals that are meant for the job. */
static int spawn(struct proxy_link *link, int control)
{
    char *argv[] = {"sbxproxy", NULL};
    char *environment[] = {NULL};
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none;

    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&files);
    int cause = ENOMEM;
    if (!posix_spawn_file_actions_adddup2(&files, control, PROXY_AUTHORITY_FD) &&
        !posix_spawn_file_actions_addclosefrom_np(&files, PROXY_AUTHORITY_FD + 1) &&
        !posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0) &&
        !posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) &&
        !posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO) &&
        !posix_spawn_file_actions_addchdir_np(&files, "/"))
        cause = posix_spawn(&link->pid, link->program, &files, &attributes, argv, environment);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

void proxy_link_stop(struct proxy_link *link)
{
    io_close(&link->daemon);
    io_close(&link->control);
    if (link->pid > 0) {
        kill(link->pid, SIGKILL);
        waitpid(link->pid, NULL, 0);
    }
    link->pid = 0;
    link->serving = link->outdated = false;
}

static bool open_control(struct proxy_link *link, struct error *err)
{
    int pair[2];

    if (link->policy->enrolled) {
        link->control = managed_open_proxy(&link->daemon, link->session, link->ticket, err);
        return link->control >= 0;
    }
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_set(err, "cannot make a socket: %m; check the limit on open files");
    link->control = pair[0];
    errno = spawn(link, pair[1]);
    io_close(&pair[1]);
    return errno == 0 || error_set(err, "cannot start %s: %m; install sbxsh again", link->program);
}

static bool take_failure(struct message *message, struct error *err)
{
    uint32_t kind = message_get_number(message);

    error_format(err, kind == ERROR_REFUSED ? ERROR_REFUSED : ERROR_FAULT, "%s",
                 message_get_text(message));
    return false;
}

/* A proxy that has stopped listening may have said why. */
static bool explain(const struct proxy_link *link, struct error *err)
{
    struct message message;

    error_format(err, ERROR_FAULT, "cannot set up the proxy: %m");
    while (message_receive(link->control, &message, MSG_DONTWAIT)) {
        io_close(&message.fd);
        if (message.type == PROXY_FAILED)
            return take_failure(&message, err);
    }
    return false;
}

static bool take_answer(struct proxy_link *link, struct message *message, mask_values *masked)
{
    struct mask_value answer = {.kind = message_get_number(message)};

    answer.name = arena_strdup(link->arena, message_get_text(message));
    if (message->fd >= 0)
        answer.bytes = blob_read(link->arena, message->fd, PROXY_BLOB_LIMIT, &answer.length);
    VEC_PUSH(link->arena, masked, answer);
    return message->fd < 0 || answer.bytes;
}

/* `masked` is NULL for a later proxy, whose answers and notices are the same again. */
static bool hear_answers(struct proxy_link *link, mask_values *masked, struct error *err)
{
    struct message message;

    for (;;) {
        if (poll(&(struct pollfd){link->control, POLLIN, 0}, 1, ANSWER_SECONDS * 1000) == 0)
            return error_set(err, "the proxy made no masks in %d seconds; simplify their patterns",
                             ANSWER_SECONDS);
        if (!message_receive(link->control, &message, 0))
            return explain(link, err);
        AUTO_CLOSE int fd = message.fd;
        if (message.type == PROXY_FAILED)
            return take_failure(&message, err);
        if (message.type == PROXY_READY) {
            io_close(&link->kept_authority);
            link->kept_authority = io_take(&fd);
            return true;
        }
        if (masked && message.type == PROXY_NOTICE)
            VEC_PUSH(link->arena, &link->warnings,
                     arena_strdup(link->arena, message_get_text(&message)));
        if (masked && message.type == PROXY_MASKED && !take_answer(link, &message, masked))
            return explain(link, err);
    }
}

static bool send_values(const struct proxy_link *link)
{
    struct message message;

    VEC_EACH (value, link->real)
        if (!proxy_send_value(link->control, value->kind, value->name, value->bytes, value->length))
            return false;
    message_start(&message, PROXY_MASK);
    message_put_text(&message, link->seed);
    message.fd = link->kept_authority;
    return message_send(link->control, &message, 0);
}

static bool send_policy(const struct proxy_link *link)
{
    return link->encoded_policy ? proxy_send_encoded_policy(link->control, link->encoded_policy)
                                : proxy_send_policy(link->control, link->policy);
}

static bool launch(struct proxy_link *link, struct error *err)
{
    if (++link->starts > START_LIMIT)
        return error_set(err, "%s keeps ending; run the command again", link->program);
    if (!open_control(link, err))
        return false;
    return (send_policy(link) && (!link->real || send_values(link))) || explain(link, err);
}

static bool start(struct proxy_link *link, struct error *err)
{
    return launch(link, err) && (!link->real || hear_answers(link, NULL, err));
}

bool proxy_link_order_masks(struct proxy_link *link, const mask_values *real, const char *seed,
                            struct error *err)
{
    link->seed = seed;
    link->real = real;
    return launch(link, err);
}

bool proxy_link_collect_masks(struct proxy_link *link, mask_values *masked, struct error *err)
{
    bool good = hear_answers(link, masked, err);

    link->masked = *masked;
    VEC_EACH (warning, &link->warnings)
        log_line("%s", *warning);
    return good;
}

void proxy_link_init(struct proxy_link *link, struct arena *arena, const struct policy *policy,
                     const struct caller *caller, const char *session)
{
    *link =
        (struct proxy_link){.arena = arena,
                            .policy = policy,
                            .program = path_join(arena, caller->programs, "sbxproxy"),
                            .session = session,
                            .ticket = variables_get(&caller->environment, DAEMON_TICKET_VARIABLE),
                            .control = -1,
                            .daemon = -1,
                            .kept_authority = -1};
    /* A core dump would land in the workspace, with all that the plan reads for the masks. */
    if (policy->tls_terminate.on || policy->masked_variables.count || policy->masked_files.count)
        prctl(PR_SET_DUMPABLE, 0);
}

void proxy_link_forget(struct proxy_link *link)
{
    io_close(&link->control);
    io_close(&link->daemon);
    io_close(&link->kept_authority);
    link->pid = 0;
    if (link->real)
        VEC_EACH (value, link->real)
            explicit_bzero((char *)value->bytes, value->length);
}

void proxy_link_adopt(struct proxy_link *link, void (*announce)(void *owner, const char *text),
                      approval_worker_policy_bundle *brief, void *owner)
{
    /* The creator's child is not ours to wait for, and its id may pass to another. */
    link->pid = 0;
    link->announce = announce;
    link->brief = brief;
    link->owner = owner;
}

/* A proxy that cannot be brought up to date is replaced. */
static void update(struct proxy_link *link)
{
    link->outdated = false;
    if (!send_policy(link) || (link->daemon >= 0 && !managed_refresh_proxy(link->daemon)))
        proxy_link_stop(link);
}

void proxy_link_greet(struct proxy_link *link, const char *encoded_policy, const char *ticket)
{
    struct arena latest = {0};
    const char *known = link->encoded_policy
                            ? link->encoded_policy
                            : policy_encode(&link->latest, link->policy, POLICY_WITH_PASSWORDS);

    link->outdated |= link->control >= 0 && strcmp(known, encoded_policy) != 0;
    link->encoded_policy = arena_strdup(&latest, encoded_policy);
    link->ticket = arena_strdup(&latest, ticket);
    arena_free(&link->latest);
    link->latest = latest;
    link->starts = 0;
    if (link->serving && link->outdated)
        update(link);
    if (link->serving && !message_post(link->control, PROXY_COMMAND, "") && errno != EAGAIN)
        proxy_link_stop(link);
}

static bool hand_over_listeners(struct proxy_link *link, struct error *err)
{
    /* Before it serves, as it would take a waiting connection first. */
    if (link->outdated) {
        proxy_link_stop(link);
        if (!start(link, err))
            return false;
    }
    VEC_EACH (listener, &link->listeners)
        if (!message_send_number(link->control, PROXY_LISTENER, listener->kind, listener->fd))
            return explain(link, err);
    link->serving = proxy_send_bare(link->control, PROXY_SERVE);
    return link->serving || explain(link, err);
}

void proxy_link_hear(struct proxy_link *link)
{
    struct message message;

    if (link->control < 0)
        return;
    while (message_receive(link->control, &message, MSG_DONTWAIT)) {
        if (message.type == PROXY_ASK)
            approval_workers_assign(&link->approval_workers, &message, link->brief, link->owner);
        io_close(&message.fd);
        if (message.type == PROXY_FAILED)
            message_get_number(&message);
        if (message.type == PROXY_NOTICE || message.type == PROXY_FAILED)
            link->announce(link->owner, message_get_text(&message));
    }
    if (errno != EAGAIN)
        proxy_link_stop(link);
}

static bool answer_connection(struct proxy_link *link)
{
    struct error err;

    /* One that started early may have ended since. */
    proxy_link_hear(link);
    if ((link->control >= 0 || start(link, &err)) && hand_over_listeners(link, &err))
        return true;
    link->announce(link->owner,
                   arena_printf(link->arena, "this session has no network: %s", err.text));
    proxy_link_stop(link);
    while (link->listeners.count)
        io_close(&link->listeners.items[--link->listeners.count].fd);
    return false;
}

int proxy_link_socket(const struct proxy_link *link, size_t index)
{
    if (link->serving)
        return index ? -1 : link->control;
    return index < link->listeners.count ? link->listeners.items[index].fd : -1;
}

bool proxy_link_serve(struct proxy_link *link)
{
    if (!link->serving)
        return answer_connection(link);
    proxy_link_hear(link);
    return true;
}

void proxy_link_finish(struct proxy_link *link)
{
    /* A command may have connected, written and exited before it was noticed. */
    for (size_t i = 0; !link->serving && i < link->listeners.count; i++)
        if (poll(&(struct pollfd){link->listeners.items[i].fd, POLLIN, 0}, 1, 0) == 1)
            answer_connection(link);
    proxy_link_hear(link);
    io_close(&link->control);
}
