/* Serves the PAM module: logs a login, says what to remove, and keeps what policy masks. */
#include "lib/base/io.h"
#include "lib/base/variables.h"
#include "lib/wire/blob.h"
#include "policyd/account.h"
#include "policyd/handlers/handlers.h"
#include "policyd/login_secrets.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <unistd.h>

static bool send_rules(struct worker *worker, const struct parser_reply *terms, struct error *err)
{
    bool defaults = terms->of[TERM_DEFAULT_CREDENTIALS].count;
    bool good = true;

    VEC_EACH (name, &terms->of[TERM_WANTED])
        good = good && worker_send_text(worker, DAEMON_WANT, *name, err);
    VEC_EACH (pattern, &terms->of[TERM_REMOVED])
        good = good && worker_send_text(worker, DAEMON_REMOVE, *pattern, err);
    VEC_EACH (pattern, &terms->of[TERM_PASSED])
        good = good && worker_send_text(worker, DAEMON_PASS, *pattern, err);
    return good && (message_send_number(worker->socket, DAEMON_RULES, defaults, -1) ||
                    error_set(err, "sbxpolicyd cannot answer: %m"));
}

/* Sets `news` if any value came. */
static bool take_values(struct worker *worker, const string_list *wanted, string_list *entries,
                        bool *news, struct error *err)
{
    struct message message;

    for (size_t count = 0; worker_receive(worker, &message, err); count++) {
        if (message.type == DAEMON_DONE)
            return true;
        AUTO_CLOSE int blob = message.fd;
        const char *name = message_get_text(&message);
        if (message.type != DAEMON_VALUE || !message_complete(&message) || count == wanted->count)
            return worker_reject(&message, err);
        const char *value = blob_read(&worker->arena, blob, DAEMON_SECRET_LIMIT, NULL);
        if (!value)
            return error_set(err, "sbxpolicyd cannot take %s, of at most %d bytes: %m", name,
                             DAEMON_SECRET_LIMIT);
        variables_set(entries, &worker->arena, name, value);
        *news = true;
    }
    return false;
}

/* The values last as long as the process that logged in: sshd's, su or login. */
static bool hold(struct worker *worker, const string_list *entries, struct error *err)
{
    AUTO_CLOSE int process = pidfd_open(worker->peer.pid, 0);
    AUTO_CLOSE int holder = -1;
    const char *ticket;

    if (process < 0)
        return error_set(err, "sbxpolicyd cannot follow the login's process: %m");
    if (!login_secrets_keep(&ticket, &holder, &worker->arena, worker->audit.uid, entries,
                            worker->salt, err))
        return false;
    bool good = worker_send_text(worker, DAEMON_DONE, ticket, err);
    struct pollfd events[] = {{process, POLLIN, 0}, {worker->signals, POLLIN, 0}};
    while (good && !events[0].revents && !worker_must_stop(worker))
        poll(events, COUNT_OF(events), -1);
    login_secrets_forget(&worker->arena, worker->audit.uid, ticket);
    return good;
}

/* Those of DAEMON_LOGIN. */
enum {
    LOGIN_SERVICE,
    LOGIN_HOST,
    LOGIN_TERMINAL,
    LOGIN_TICKET,
    LOGIN_ID,
    LOGIN_BY,
    LOGIN_CONNECTION,
    LOGIN_METHODS,
    LOGIN_TEXTS
};

static void record_login(struct worker *worker, const char *const *texts)
{
    struct record record = record_start(&worker->audit, "login");
    const char *port = strchr(texts[LOGIN_CONNECTION], ' ');

    record_text(&record, "id", texts[LOGIN_ID]);
    record_text(&record, "login", texts[LOGIN_ID]);
    record_text(&record, "service", texts[LOGIN_SERVICE]);
    record_text(&record, "from", texts[LOGIN_HOST]);
    record_text(&record, "terminal", texts[LOGIN_TERMINAL]);
    record_text(&record, "by", texts[LOGIN_BY]);
    /* Under any other service, these variables would be the caller's own word. */
    if (!strcmp(texts[LOGIN_SERVICE], "sshd")) {
        if (port)
            record_number(&record, "port", strtol(port, NULL, 10));
        record_text(&record, "methods", texts[LOGIN_METHODS]);
    }
    record_write(&record);
}

bool login_serve(struct worker *worker, struct message *request, struct error *err)
{
    uid_t uid = message_get_number(request);
    bool is_new = message_get_number(request) != 0;
    const char *texts[LOGIN_TEXTS];
    struct parser_reply terms;
    bool news = false;

    for (size_t i = 0; i < LOGIN_TEXTS; i++)
        texts[i] = i > LOGIN_TICKET && message_complete(request) ? "" : message_get_text(request);
    if (!message_complete(request))
        return worker_reject(request, err);
    if (!account_adopt(worker, uid, err) ||
        !active_policy_ask(worker->current, &terms, &worker->arena, &worker->account, NULL, err))
        return false;
    if (is_new)
        record_login(worker, texts);
    string_list entries = login_secrets_find(&worker->arena, uid, texts[LOGIN_TICKET]);
    if (!send_rules(worker, &terms, err) ||
        !take_values(worker, &terms.of[TERM_WANTED], &entries, &news, err))
        return false;
    return news ? hold(worker, &entries, err) : worker_send_text(worker, DAEMON_DONE, "", err);
}

bool login_judge_forwarding(struct worker *worker, struct message *request, struct error *err)
{
    uid_t uid = message_get_number(request);
    struct parser_reply terms;

    if (!message_complete(request))
        return worker_reject(request, err);
    if (!account_adopt(worker, uid, err) ||
        !active_policy_ask(worker->current, &terms, &worker->arena, &worker->account, NULL, err))
        return false;
    return terms.of[TERM_SSH_FORWARDING].count
               ? worker_send_text(worker, DAEMON_DONE, "", err)
               : error_refuse(err, "sshd would forward for this account, but policy no longer has "
                                   "network.sshForwarding; ask an admin to run sbxctl reload");
}
