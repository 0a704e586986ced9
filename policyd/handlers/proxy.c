#include "policyd/handlers/proxy.h"

#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/variables.h"
#include "lib/daemon/places.h"
#include "lib/daemon/store.h"
#include "lib/wire/proxy.h"
#include "policyd/handlers/approval.h"
#include "policyd/trust.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* More than its socket holds, yet an end: a busy proxy must not keep the worker from the rest. */
enum {
    BATCH = 4096
};

static _Noreturn void become_proxy(const char *program, const struct passwd *user, int authority,
                                   int session)
{
    int null = open("/dev/null", O_RDWR);
    sigset_t none;

    /* Out of the way first, as either may have the other's number. */
    authority = fcntl(authority, F_DUPFD, PROXY_SESSION_FD + 1);
    session = fcntl(session, F_DUPFD, PROXY_SESSION_FD + 1);
    sigemptyset(&none);
    if (dup2(null, STDIN_FILENO) >= 0 && dup2(null, STDOUT_FILENO) >= 0 &&
        dup2(authority, PROXY_AUTHORITY_FD) >= 0 && dup2(session, PROXY_SESSION_FD) >= 0 &&
        close_range(PROXY_SESSION_FD + 1, ~0U, 0) == 0 && setsid() >= 0 &&
        sigprocmask(SIG_SETMASK, &none, NULL) == 0 && setgroups(0, NULL) == 0 &&
        setresgid(user->pw_gid, user->pw_gid, user->pw_gid) == 0 &&
        setresuid(user->pw_uid, user->pw_uid, user->pw_uid) == 0)
        execve(program, (char *[]){"sbxproxy", NULL}, (char *[]){NULL});
    log_line("cannot start %s as " PROXY_USER ": %m", program);
    _exit(EXIT_FAULT);
}

static bool spawn(struct managed_proxy *proxy, int *session, const struct worker *worker,
                  struct error *err)
{
    const struct timeval patience = {.tv_sec = DAEMON_PATIENCE_SECONDS};
    const struct passwd *user = getpwnam(PROXY_USER);
    int ours[2] = {-1, -1};
    int shells[2] = {-1, -1};

    if (!user || user->pw_uid == 0 || user->pw_gid == 0 || user->pw_uid == worker->peer.uid)
        return error_set(err, "the proxy has no user of its own, " PROXY_USER
                              "; ask an admin to run sbxctl enroll again");
    bool ready = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ours) == 0 &&
                 socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, shells) == 0 &&
                 setsockopt(ours[0], SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) == 0;
    *proxy = (struct managed_proxy){ours[0], ready ? fork() : -1};
    if (proxy->pid == 0)
        become_proxy(worker->proxy, user, ours[1], shells[1]);
    *session = shells[0];
    io_close(&ours[1]);
    io_close(&shells[1]);
    return proxy->pid > 0 || error_set(err, "sbxpolicyd cannot start a proxy: %m");
}

static bool unheard(struct error *err)
{
    return error_set(err, "the proxy did not start: %m; ask an admin to see sbxpolicyd's log");
}

static bool send_value(int socket, enum proxy_value kind, const char *name, const char *value,
                       struct error *err)
{
    return !value || proxy_send_value(socket, kind, name, value, strlen(value)) || unheard(err);
}

static bool send_policy(int socket, struct parser_reply *terms, struct arena *arena,
                        const struct worker *worker, struct error *err)
{
    const struct question question = {.type = PARSER_POLICY,
                                      .hosts = approval_hosts(arena, worker)};

    return active_policy_ask(worker->current, terms, arena, &worker->account, &question, err) &&
           (proxy_send_encoded_policy(socket,
                                      parser_reply_text(terms, TERM_PROXY_POLICY, 0) ?: "") ||
            unheard(err));
}

static bool configure(int socket, struct arena *arena, const struct worker *worker,
                      const string_list *handed, struct error *err)
{
    struct parser_reply terms;
    const char *stored;

    if (!send_policy(socket, &terms, arena, worker, err) || !trust_send(socket, &terms, arena, err))
        return false;
    VEC_EACH (name, &terms.of[TERM_WANTED])
        if (!store_get(&stored, arena, *name, err) ||
            !send_value(socket, VALUE_STORED, *name, stored, err) ||
            !send_value(socket, VALUE_HANDED, *name, variables_get(handed, *name), err))
            return false;
    return proxy_send_bare(socket, PROXY_DELEGATE) || unheard(err);
}

bool managed_proxy_start(struct managed_proxy *proxy, int *session, struct worker *worker,
                         const string_list *handed, struct error *err)
{
    struct arena arena = {0};
    bool good = spawn(proxy, session, worker, err) &&
                configure(proxy->authority, &arena, worker, handed, err);

    arena_free(&arena);
    if (!good)
        managed_proxy_stop(proxy, worker);
    return good;
}

void managed_proxy_update(struct managed_proxy *proxy, struct worker *worker)
{
    struct arena arena = {0};
    struct parser_reply terms;
    struct error err;

    if (proxy->authority >= 0 && !send_policy(proxy->authority, &terms, &arena, worker, &err)) {
        log_line("a proxy of %s is stopped, as its rules are old: %s", worker->account.name,
                 err.text);
        managed_proxy_stop(proxy, worker);
    }
    arena_free(&arena);
}

static void log_event(struct message *message, const struct audit *audit)
{
    bool connection = message->type == PROXY_CONNECTION;
    struct record record;

    if (message->type == PROXY_DROPPED) {
        record = record_start(audit, "dropped");
        record_number(&record, "count", message_get_number(message));
    } else if (connection || message->type == PROXY_SECRET_USE) {
        record = record_start(audit, connection ? "connection" : "secret");
        record_text(&record, "host", message_get_text(message));
        record_number(&record, "port", message_get_number(message));
        if (connection)
            record_text(&record, "verdict", message_get_number(message) ? "allowed" : "refused");
        record_text(&record, connection ? "rule" : "name", message_get_text(message));
    } else {
        return;
    }
    record_write(&record);
}

/* Returns whether more may come. */
static bool log_events(int socket, struct worker *worker)
{
    struct message message;

    for (int count = 0; count < BATCH; count++) {
        if (!message_receive(socket, &message, MSG_DONTWAIT))
            return errno == EAGAIN;
        if (message.type == PROXY_ASK)
            approval_workers_assign(&worker->approval_workers, &message,
                                    approval_brief_approval_worker, worker);
        else
            log_event(&message, &worker->audit);
        io_close(&message.fd);
    }
    return true;
}

void managed_proxy_hear(struct managed_proxy *proxy, struct worker *worker)
{
    if (proxy->authority >= 0 && !log_events(proxy->authority, worker))
        managed_proxy_stop(proxy, worker);
}

void managed_proxy_stop(struct managed_proxy *proxy, struct worker *worker)
{
    if (proxy->pid > 0) {
        kill(proxy->pid, SIGKILL);
        waitpid(proxy->pid, NULL, 0);
        log_events(proxy->authority, worker);
    }
    io_close(&proxy->authority);
    proxy->pid = 0;
}
