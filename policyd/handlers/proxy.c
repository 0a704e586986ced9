#include "policyd/handlers/proxy.h"

#include "lib/base/digest.h"
#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/variables.h"
#include "lib/credentials/program.h"
#include "lib/daemon/folders.h"
#include "lib/daemon/places.h"
#include "lib/daemon/secret_command.h"
#include "lib/daemon/store.h"
#include "lib/wire/proxy.h"
#include "policyd/account.h"
#include "policyd/handlers/approval.h"
#include "policyd/scribe_link.h"
#include "policyd/trust.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* More than its socket holds, yet an end: a busy proxy must not keep the worker from the rest. */
enum {
    BATCH = 4096,
    DIGEST_DIGITS = 32,
};

/* Root never reads it. Without it a proxy knows earlier values only from the store. */
static int open_ledger(uid_t account)
{
    AUTO_CLOSE int folder = -1;
    char name[32];
    struct error err;

    snprintf(name, sizeof(name), "earlier-%u", account);
    if (folder_make(&folder, REPLACED_FOLDER, FOLDER_PRIVATE, &err))
        return openat(folder, name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    log_line("%s", err.text);
    return -1;
}

static _Noreturn void become_proxy(const struct worker *worker, const struct passwd *user,
                                   int authority, int session)
{
    int ledger = open_ledger(worker->audit.uid);
    int null = open("/dev/null", O_RDWR);
    sigset_t none;

    /* Out of the way first, as each may have another's number. */
    authority = fcntl(authority, F_DUPFD, PROXY_LEDGER_FD + 1);
    session = fcntl(session, F_DUPFD, PROXY_LEDGER_FD + 1);
    ledger = fcntl(ledger >= 0 ? ledger : null, F_DUPFD, PROXY_LEDGER_FD + 1);
    sigemptyset(&none);
    if (dup2(null, STDIN_FILENO) >= 0 && dup2(null, STDOUT_FILENO) >= 0 &&
        dup2(authority, PROXY_AUTHORITY_FD) >= 0 && dup2(session, PROXY_SESSION_FD) >= 0 &&
        dup2(ledger, PROXY_LEDGER_FD) >= 0 && close_range(PROXY_LEDGER_FD + 1, ~0U, 0) == 0 &&
        setsid() >= 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0 && setgroups(0, NULL) == 0 &&
        setresgid(user->pw_gid, user->pw_gid, user->pw_gid) == 0 &&
        setresuid(user->pw_uid, user->pw_uid, user->pw_uid) == 0)
        execve(worker->proxy, (char *[]){"sbxproxy", NULL}, (char *[]){NULL});
    log_line("cannot start %s as " PROXY_USER ": %m", worker->proxy);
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
    proxy->authority = ours[0];
    proxy->pid = ready ? fork() : -1;
    if (proxy->pid == 0)
        become_proxy(worker, user, ours[1], shells[1]);
    *session = shells[0];
    io_close(&ours[1]);
    io_close(&shells[1]);
    return proxy->pid > 0 || error_set(err, "sbxpolicyd cannot start a proxy: %m");
}

static bool unheard(struct error *err)
{
    return error_set(err, "the proxy did not start: %m; ask an admin to see sbxpolicyd's log");
}

struct value {
    enum proxy_value kind;
    const char *name;
    const char *text; /* NULL if there is none */
};

/* All that the proxy gets besides the policy and its files of trust. */
struct supplies {
    string_list hosts;
    VEC(struct value) values;
    const char *digest;
};

static bool add_stored(struct supplies *supplies, struct arena *arena, const struct worker *worker,
                       struct value value, const char *stored, struct error *err)
{
    bool found = store_find(&value.text, arena, worker->account.name, stored, err);

    VEC_PUSH(arena, &supplies->values, value);
    return found;
}

static bool gather(struct supplies *supplies, struct arena *arena,
                   const struct managed_proxy *proxy, const struct worker *worker,
                   struct error *err)
{
    const string_list *stored = &proxy->terms.of[TERM_STORED];
    struct digest digest;
    bool good = true;

    for (size_t i = 0; good && i + 1 < stored->count; i += 2)
        good = add_stored(supplies, arena, worker,
                          (struct value){VALUE_STORED, stored->items[i], NULL},
                          stored->items[i + 1], err);
    VEC_EACH (name, &proxy->terms.of[TERM_SSH_KEYS])
        good = good && add_stored(supplies, arena, worker,
                                  (struct value){VALUE_SSH_STORED, *name, NULL}, *name, err);
    VEC_EACH (name, &proxy->terms.of[TERM_WANTED])
        VEC_PUSH(arena, &supplies->values,
                 (struct value){VALUE_HANDED, *name, variables_get(&proxy->handed, *name)});
    digest_start(&digest);
    VEC_EACH (value, &supplies->values)
        digest_text(&digest, value->text);
    VEC_EACH (host, &supplies->hosts)
        digest_text(&digest, *host);
    supplies->digest = digest_name(&digest, arena, DIGEST_DIGITS);
    return good;
}

static bool send_replaced(int socket, struct arena *arena, const char *name, const char *key)
{
    size_t length;
    const char *values = store_read_replaced(arena, key, &length);

    return !values || proxy_send_value(socket, VALUE_REPLACED, name, values, length);
}

static bool send_batch(struct managed_proxy *proxy, struct worker *worker, struct error *err)
{
    struct arena *arena = &proxy->arena;
    int socket = proxy->authority;

    arena_free(arena);
    proxy->terms = (struct parser_reply){0};
    struct supplies supplies = {.hosts = approval_hosts(arena, worker)};
    if (!active_policy_ask(worker->current, &proxy->terms, arena, &worker->account,
                           &(struct question){.type = PARSER_POLICY, .hosts = supplies.hosts},
                           err) ||
        !gather(&supplies, arena, proxy, worker, err))
        return false;
    proxy->sent = supplies.digest;
    account_guard_secrets(worker, &proxy->handed);
    if (!proxy_send_encoded_policy(socket,
                                   parser_reply_text(&proxy->terms, TERM_PROXY_POLICY, 0) ?: ""))
        return unheard(err);
    if (!trust_send(socket, &proxy->terms, arena, err))
        return false;
    VEC_EACH (value, &supplies.values)
        if (value->text &&
            !proxy_send_value(socket, value->kind, value->name, value->text, strlen(value->text)))
            return unheard(err);
    const string_list *stored = &proxy->terms.of[TERM_STORED];
    for (size_t i = 0; i + 1 < stored->count; i += 2)
        if (!send_replaced(socket, arena, stored->items[i], stored->items[i + 1]) ||
            !send_replaced(socket, arena, stored->items[i],
                           store_key(arena, stored->items[i + 1], worker->account.name)))
            return unheard(err);
    return proxy_send_bare(socket, PROXY_DELEGATE) || unheard(err);
}

bool managed_proxy_start(struct managed_proxy *proxy, int *session, struct worker *worker,
                         struct error *err)
{
    if (spawn(proxy, session, worker, err) && send_batch(proxy, worker, err))
        return true;
    managed_proxy_stop(proxy, worker);
    return false;
}

void managed_proxy_update(struct managed_proxy *proxy, struct worker *worker, bool is_new_policy)
{
    struct arena arena = {0};
    struct supplies supplies = {.hosts = approval_hosts(&arena, worker)};
    struct error err;

    if (proxy->authority >= 0 &&
        (is_new_policy || !gather(&supplies, &arena, proxy, worker, &err) ||
         strcmp(supplies.digest, proxy->sent) != 0) &&
        !send_batch(proxy, worker, &err)) {
        log_line("a proxy of %s is stopped, as its rules or secrets are old: %s",
                 worker->account.name, err.text);
        managed_proxy_stop(proxy, worker);
    }
    arena_free(&arena);
}

/* The proxy only names the mask. The words, and all else that the command sees, are root's. */
static void run_command(const struct managed_proxy *proxy, const struct worker *worker,
                        struct message *message)
{
    const string_list *words = &proxy->terms.of[TERM_COMMANDS];
    const char *name = message_get_text(message);
    struct arena arena = {0};
    string_list argv = {0};
    string_list variables = {0};
    struct error err;
    bool good = true;

    for (size_t i = 0; i + 1 < words->count; i += 2)
        if (!strcmp(words->items[i], name))
            VEC_PUSH(&arena, &argv, words->items[i + 1]);
    string_list paths = program_paths(&arena, &argv);
    VEC_EACH (path, &paths)
        good = good && program_check_path(&arena, *path, &err);
    variables_set(&variables, &arena, "HOME", "/root");
    variables_set(&variables, &arena, "SBXSH_USER", worker->account.name);
    if (good)
        secret_command_run(message->fd, &argv, &variables, true);
    else
        message_post_error(message->fd, PROXY_FAILED, &err);
    arena_free(&arena);
}

/* Returns whether more may come. */
static bool log_events(const struct managed_proxy *proxy, struct worker *worker)
{
    struct message message;
    struct arena arena = {0};
    string_list events = {0};
    struct error ignored; /* the log has a mark */
    bool is_open = true;

    for (int count = 0; count < BATCH; count++) {
        if (!message_receive(proxy->authority, &message, MSG_DONTWAIT)) {
            is_open = errno == EAGAIN;
            break;
        }
        if (message.type == PROXY_ASK)
            approval_workers_assign(&worker->approval_workers, &message,
                                    approval_brief_approval_worker, worker);
        else if (message.type == PROXY_RUN && proxy->pid > 0)
            run_command(proxy, worker, &message);
        else if (message.type == PROXY_EVENT)
            audit_take(&events, &arena, &message);
        io_close(&message.fd);
    }
    if (events.count)
        scribe_write(&worker->audit, SOURCE_PROXY, &events, &ignored);
    arena_free(&arena);
    return is_open;
}

void managed_proxy_hear(struct managed_proxy *proxy, struct worker *worker)
{
    if (proxy->authority >= 0 && !log_events(proxy, worker))
        managed_proxy_stop(proxy, worker);
}

void managed_proxy_stop(struct managed_proxy *proxy, struct worker *worker)
{
    if (proxy->pid > 0) {
        kill(proxy->pid, SIGKILL);
        waitpid(proxy->pid, NULL, 0);
        proxy->pid = 0;
        log_events(proxy, worker);
    }
    io_close(&proxy->authority);
    proxy->pid = 0;
}
