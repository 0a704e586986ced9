/* Serves the PAM module: logs a login, says what to change, and keeps what policy masks. */
#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/base/variables.h"
#include "lib/wire/blob.h"
#include "policyd/account.h"
#include "policyd/handlers/handlers.h"
#include "policyd/login_secrets.h"
#include "policyd/scribe_link.h"

#include <poll.h>
#include <string.h>
#include <sys/pidfd.h>
#include <unistd.h>

static bool answer(struct worker *worker, const string_list *changes, struct error *err)
{
    AUTO_CLOSE int blob = blob_make_list(changes);

    return (blob >= 0 && message_send_number(worker->socket, DAEMON_DONE, 0, blob)) ||
           error_set(err, "sbxpolicyd cannot answer: %m");
}

/* The values last as long as the process that logged in: sshd's, su or login. */
static bool hold(struct worker *worker, const string_list *entries, string_list *changes,
                 struct error *err)
{
    AUTO_CLOSE int process = pidfd_open(worker->peer.pid, 0);
    AUTO_CLOSE int holder = -1;
    const char *ticket;

    if (process < 0)
        return error_set(err, "sbxpolicyd cannot follow the login's process: %m");
    if (!login_secrets_keep(&ticket, &holder, &worker->arena, worker->audit.uid, entries,
                            worker->salt, err))
        return false;
    variables_set(changes, &worker->arena, DAEMON_TICKET_VARIABLE, ticket);
    bool good = answer(worker, changes, err);
    struct pollfd events[] = {{process, POLLIN, 0}, {worker->signals, POLLIN, 0}};
    while (good && !events[0].revents && !worker_must_stop(worker))
        poll(events, COUNT_OF(events), -1);
    login_secrets_forget(&worker->arena, worker->audit.uid, ticket);
    return good;
}

/* The request has the rest of its texts. */
static void record_login(struct worker *worker, struct message *request,
                         const string_list *variables, string_list *changes)
{
    const char *id = worker->audit.login = text_draw(&worker->arena, AUDIT_ID_DIGITS);
    struct record record = record_start(&worker->audit, "login");
    const char *service = message_get_text(request);
    const char *port = strchr(variables_get(variables, "SSH_CONNECTION") ?: "", ' ');

    variables_set(changes, &worker->arena, DAEMON_LOGIN_VARIABLE, id);
    record_text(&record, "id", id);
    record_text(&record, "service", service);
    record_text(&record, "from", message_get_text(request));
    record_text(&record, "terminal", message_get_text(request));
    record_text(&record, "by", message_get_text(request));
    /* Under any other service, these variables would be the caller's own word. */
    if (!strcmp(service, "sshd")) {
        record_text(&record, "port", port);
        record_text(&record, "methods", variables_get(variables, "SSH_AUTH_INFO_0"));
    }
    record_write(&record);
}

bool login_serve(struct worker *worker, struct message *request, struct error *err)
{
    struct arena *arena = &worker->arena;
    uid_t uid = message_get_number(request);
    bool is_new = message_get_number(request) != 0;
    struct question question = {.type = PARSER_LOGIN};
    const string_list *variables = &question.variables;
    struct parser_reply terms;
    struct message message;
    bool news = false;

    if (is_new)
        scribe_prepare();
    if (!worker_receive(worker, &message, err))
        return false;
    AUTO_CLOSE int blob = message.fd;
    if (request->broken || message.type != DAEMON_VARIABLES ||
        !blob_read_list(&question.variables, arena, blob, DAEMON_TEXT_LIMIT))
        return worker_reject(&message, err);
    if (!account_adopt(worker, uid, err) ||
        !active_policy_ask(worker->current, &terms, arena, &worker->account, &question, err))
        return false;
    string_list *changes = &terms.of[TERM_CHANGES];
    if (is_new)
        record_login(worker, request, variables, changes);
    string_list entries =
        login_secrets_find(arena, uid, variables_get(variables, DAEMON_TICKET_VARIABLE) ?: "");
    VEC_EACH (name, &terms.of[TERM_WANTED]) {
        const char *value = variables_get(variables, *name);
        if (value && strlen(value) > DAEMON_SECRET_LIMIT)
            return error_set(err, "%s is longer than %d bytes", *name, DAEMON_SECRET_LIMIT);
        if (value)
            variables_set(&entries, arena, *name, value);
        news |= value != NULL;
    }
    return news ? hold(worker, &entries, changes, err) : answer(worker, changes, err);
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
