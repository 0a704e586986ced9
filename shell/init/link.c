#include "shell/init/link.h"

#include "backends/confine/namespaces.h"
#include "backends/net/publish.h"
#include "lib/base/io.h"
#include "lib/daemon/call.h"
#include "lib/daemon/enrolment.h"
#include "lib/plan/transfer.h"
#include "lib/wire/blob.h"
#include "lib/wire/daemon.h"
#include "lib/wire/init.h"
#include "lib/wire/message.h"
#include "shell/init/held_opens.h"
#include "shell/init/host_mounts.h"
#include "shell/init/init.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

static _Noreturn void become_init(int socket, uid_t uid, gid_t gid, bool isolated)
{
    const char *argv[] = {INIT_NAME, isolated ? INIT_ISOLATED : INIT_LASTING, NULL};
    struct error err;
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    dup2(socket, INIT_SOCKET_NUMBER);
    fcntl(INIT_SOCKET_NUMBER, F_SETFD, 0);
    io_close_others(0, (int[]){INIT_SOCKET_NUMBER}, 1);
    if (namespaces_set_up(uid, gid, &err)) {
        execve("/proc/self/exe", (char *const *)argv, (char *const[]){NULL});
        error_format(&err, ERROR_FAULT, "cannot run sbxsh as the sandbox's first process: %m");
    }
    init_refuse(&err);
}

bool init_link_start(struct init_link *link, bool isolated, struct error *err)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();
    int pair[2];

    /* Before init's copy of the mounts is made, so that no change falls between the two. */
    *link = (struct init_link){.socket = -1,
                               .process = -1,
                               .guard = {-1, -1},
                               .mounts = open("/proc/self/mounts", O_RDONLY | O_CLOEXEC)};
    if (link->mounts < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_set(err, "cannot start the session: %m; check the limit on open files");
    AUTO_CLOSE int theirs = pair[1];
    link->socket = pair[0];
    if (!namespaces_fork(&link->pid, &link->process, err))
        return false;
    if (link->pid == 0)
        become_init(theirs, uid, gid, isolated);
    for (enum guard_socket which = 0; which < GUARD_SOCKETS; which++) {
        if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
            return error_set(err, "cannot start the session: %m; check the limit on open files");
        AUTO_CLOSE int guards = pair[1];
        link->guard[which] = pair[0];
        setsockopt(guards, SOL_SOCKET, SO_SNDBUF, &(int){1 << 20}, sizeof(int));
        /* An init that has failed already says why to the first command. */
        message_send_number(link->socket, INIT_GUARD, which, guards);
    }
    return true;
}

static bool send_socket(const void *data, int family, int fd)
{
    const struct init_link *link = data;

    return message_send_number(link->socket, INIT_SOCKET, (uint32_t)family, fd);
}

static bool needs_held_opens(const struct plan *plan)
{
    VEC_EACH (step, &plan->steps)
        if (held_opens_concern(plan, step))
            return true;
    return false;
}

/* The daemon serves no caller in another user namespace, so init cannot call it. */
static bool send_daemon(struct init_link *link, const struct plan *plan, struct error *err)
{
    struct message message;

    if (link->holds_opens || !needs_held_opens(plan) || enrolment_of(geteuid()) == ENROLMENT_NONE)
        return true;
    AUTO_CLOSE int daemon = call_open(&message, DAEMON_HOLD_OPENS, err);
    if (daemon < 0)
        return false;
    message_put_number(&message, (uint32_t)link->pid);
    if (!call_send(daemon, &message, err))
        return false;
    link->holds_opens = message_send_number(link->socket, INIT_DAEMON, 0, daemon);
    return link->holds_opens || error_set(err, "cannot reach the sandbox: %m");
}

bool init_link_send_plan(struct init_link *link, const struct plan *plan, struct plan_terms terms,
                         struct error *err)
{
    struct arena arena = {0};
    struct codec codec = {.arena = &arena};
    struct plan copy = *plan;
    struct message message;
    bool good = true;

    if (!send_daemon(link, plan, err))
        return false;
    for (size_t i = 0; good && i < plan->published_ports.count; i++)
        good = publish_make_sockets(send_socket, link);
    plan_transfer(&codec, &copy);
    AUTO_CLOSE int blob = good ? blob_make(codec.out.items, codec.out.count) : -1;
    arena_free(&arena);
    message_start(&message, INIT_PLAN);
    message_put_bytes(&message, &terms.memory, sizeof(terms.memory));
    message_put_number(&message, terms.revised);
    message_put_number(&message, terms.same_call);
    message_put_bytes(&message, &plan->began, sizeof(plan->began));
    message.fd = blob;
    return (blob >= 0 && message_send(link->socket, &message, 0)) ||
           error_set(err, "cannot pass the plan to the sandbox: %m; check the limits on open files "
                          "and file size");
}

bool init_link_join(const struct init_link *link, int job, struct join_wishes wishes)
{
    struct message message;

    message_start(&message, INIT_JOIN);
    message_put_bytes(&message, &wishes, sizeof(wishes));
    message.fd = job;
    return message_send(link->socket, &message, 0);
}

bool init_link_follow_mounts(const struct init_link *link, struct error *err)
{
    return host_mounts_send(link->socket, link->process) ||
           error_set(err, "cannot follow the host's mounts: %m; check the limits on processes and "
                          "on mount namespaces");
}

void init_link_close(struct init_link *link)
{
    io_close(&link->socket);
    io_close(&link->process);
    io_close(&link->mounts);
    io_close(&link->guard[GUARD_EVENTS]);
    io_close(&link->guard[GUARD_TALK]);
}
