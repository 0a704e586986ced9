#include "shell/proxy_link.h"

#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/wire/message.h"
#include "lib/wire/proxy.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A proxy that dies is replaced. One that keeps dying leaves the command with no network. */
enum {
    START_LIMIT = 5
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
    if (!posix_spawn_file_actions_adddup2(&files, control, PROXY_CONTROL_FD) &&
        !posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0) &&
        !posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) &&
        !posix_spawn_file_actions_addchdir_np(&files, "/"))
        cause = posix_spawn(&link->pid, link->program, &files, &attributes, argv, environment);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

static bool send_rules(int control, enum proxy_message type, const policy_list *rules)
{
    struct message message;

    VEC_EACH (rule, rules) {
        message_start(&message, type);
        message_put_text(&message, rule->text);
        message_put_text(&message, rule->origin.source);
        if (!message_send(control, &message, 0))
            return false;
    }
    return true;
}

static bool configure(const struct proxy_link *link)
{
    struct message message;

    if (!send_rules(link->control, PROXY_DENY, &link->policy->denied_domains) ||
        !send_rules(link->control, PROXY_ALLOW, &link->policy->allowed_domains))
        return false;
    VEC_EACH (listener, &link->listeners)
        if (!message_send_number(link->control, PROXY_LISTENER, listener->kind, listener->fd))
            return false;
    message_start(&message, PROXY_SERVE);
    message_put_text(&message, link->policy->unlisted_remedy);
    return message_send(link->control, &message, 0);
}

static void stop(struct proxy_link *link)
{
    io_close(&link->control);
    if (link->pid > 0) {
        kill(link->pid, SIGKILL);
        waitpid(link->pid, NULL, 0);
    }
    link->pid = 0;
}

static bool start(struct proxy_link *link)
{
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return false;
    link->control = pair[0];
    errno = spawn(link, pair[1]);
    io_close(&pair[1]);
    return errno == 0 && configure(link);
}

static void answer_connection(struct proxy_link *link)
{
    if (++link->starts > START_LIMIT)
        log_line("%s keeps ending, so this command has no network; run it again", link->program);
    else if (!start(link))
        log_line("cannot start %s: %m; this command has no network; install sbxsh again",
                 link->program);
    else
        return;
    stop(link);
    while (link->listeners.count)
        io_close(&link->listeners.items[--link->listeners.count].fd);
}

static void print_notices(struct proxy_link *link)
{
    struct message message;

    while (message_receive(link->control, &message, MSG_DONTWAIT)) {
        io_close(&message.fd);
        if (message.type == PROXY_NOTICE)
            log_line("%s", message_get_text(&message));
    }
    if (errno != EAGAIN)
        stop(link);
}

size_t proxy_link_prepare(const struct proxy_link *link, struct pollfd *events)
{
    if (link->control >= 0) {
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
        if (link->control >= 0)
            print_notices(link);
        else
            answer_connection(link);
        return;
    }
}

void proxy_link_finish(struct proxy_link *link)
{
    /* A command may have connected, written and exited before it was noticed. */
    for (size_t i = 0; link->control < 0 && i < link->listeners.count; i++)
        if (poll(&(struct pollfd){link->listeners.items[i].fd, POLLIN, 0}, 1, 0) == 1)
            answer_connection(link);
    if (link->control >= 0)
        print_notices(link);
    io_close(&link->control);
}
