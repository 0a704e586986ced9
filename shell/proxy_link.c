#include "shell/proxy_link.h"

#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/wire/parcel.h"
#include "shell/mask_helper.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* A proxy that dies is replaced. One that keeps dying leaves the command with no network. */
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
        !posix_spawn_file_actions_addchdir_np(&files, "/"))
        cause = posix_spawn(&link->pid, link->program, &files, &attributes, argv, environment);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

static void stop(struct proxy_link *link)
{
    io_close(&link->control);
    if (link->pid > 0) {
        kill(link->pid, SIGKILL);
        waitpid(link->pid, NULL, 0);
    }
    link->pid = 0;
    link->serving = false;
}

static bool open_control(struct proxy_link *link, struct error *err)
{
    int pair[2];

    if (link->managed && link->managed->socket >= 0) {
        link->control = managed_open_proxy(link->managed, err);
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
        answer.bytes = parcel_read(link->arena, message->fd, PROXY_PARCEL_LIMIT, &answer.length);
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
            log_line("%s", message_get_text(&message));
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

static bool start(struct proxy_link *link, mask_values *masked, struct error *err)
{
    if (++link->starts > START_LIMIT)
        return error_set(err, "%s keeps ending; run the command again", link->program);
    if (!open_control(link, err))
        return false;
    if (!proxy_send_policy(link->control, link->policy) || (link->real && !send_values(link)))
        return explain(link, err);
    return !link->real || hear_answers(link, masked, err);
}

static bool mask(void *owner, const mask_values *real, mask_values *masked, struct error *err)
{
    struct proxy_link *link = owner;
    uint64_t seed[2];

    if (getrandom(seed, sizeof(seed), 0) != sizeof(seed))
        return error_set(err, "cannot get random bytes for the placeholders: %m");
    link->seed = arena_printf(link->arena, "%016" PRIx64 "%016" PRIx64, seed[0], seed[1]);
    link->real = real;
    if (start(link, masked, err))
        return true;
    stop(link);
    return false;
}

void proxy_link_init(struct proxy_link *link, struct arena *arena, const struct policy *policy,
                     struct caller *caller, const struct managed_link *managed)
{
    *link = (struct proxy_link){.arena = arena,
                                .policy = policy,
                                .managed = managed,
                                .program = path_join(arena, caller->programs, "sbxproxy"),
                                .control = -1,
                                .masker = {link, mask, mask_helper_ask},
                                .kept_authority = -1};
    caller->masker = &link->masker;
    /* A core dump would land in the workspace, with all that the plan reads for the masks. */
    if (policy->tls_terminate.on || policy->masked_variables.count || policy->masked_files.count)
        link->shielded = prctl(PR_SET_DUMPABLE, 0) == 0;
}

void proxy_link_forget(struct proxy_link *link)
{
    io_close(&link->control);
    io_close(&link->kept_authority);
    if (link->real)
        VEC_EACH (value, link->real)
            explicit_bzero((char *)value->bytes, value->length);
    if (link->shielded)
        prctl(PR_SET_DUMPABLE, 1);
}

static bool hand_over_listeners(struct proxy_link *link, struct error *err)
{
    VEC_EACH (listener, &link->listeners)
        if (!message_send_number(link->control, PROXY_LISTENER, listener->kind, listener->fd))
            return explain(link, err);
    link->serving = proxy_send_bare(link->control, PROXY_SERVE);
    return link->serving || explain(link, err);
}

static void print_notices(struct proxy_link *link)
{
    struct message message;

    while (message_receive(link->control, &message, MSG_DONTWAIT)) {
        io_close(&message.fd);
        if (message.type == PROXY_FAILED)
            message_get_number(&message);
        if (message.type == PROXY_NOTICE || message.type == PROXY_FAILED)
            log_line("%s", message_get_text(&message));
    }
    if (errno != EAGAIN)
        stop(link);
}

static void answer_connection(struct proxy_link *link)
{
    struct error err;

    /* One that started early may have ended since. */
    if (link->control >= 0)
        print_notices(link);
    if ((link->control >= 0 || start(link, NULL, &err)) && hand_over_listeners(link, &err))
        return;
    log_line("this command has no network: %s", err.text);
    stop(link);
    while (link->listeners.count)
        io_close(&link->listeners.items[--link->listeners.count].fd);
}

size_t proxy_link_prepare(const struct proxy_link *link, struct pollfd *events)
{
    if (link->serving) {
        events[0] = (struct pollfd){link->control, POLLIN, 0};
        return 1;
    }
    for (size_t i = 0; i < link->listeners.count; i++)
        events[i] = (struct pollfd){link->listeners.items[i].fd, POLLIN, 0};
    return link->listeners.count;
}

void proxy_link_serve(struct proxy_link *link, const struct pollfd *events, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!events[i].revents)
            continue;
        if (link->serving)
            print_notices(link);
        else
            answer_connection(link);
        return;
    }
}

void proxy_link_finish(struct proxy_link *link)
{
    /* A command may have connected, written and exited before it was noticed. */
    for (size_t i = 0; !link->serving && i < link->listeners.count; i++)
        if (poll(&(struct pollfd){link->listeners.items[i].fd, POLLIN, 0}, 1, 0) == 1)
            answer_connection(link);
    if (link->control >= 0)
        print_notices(link);
    io_close(&link->control);
}
