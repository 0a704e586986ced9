#include "lib/daemon/link.h"

#include "lib/base/io.h"
#include "lib/base/variables.h"
#include "lib/daemon/audit/audit.h"
#include "lib/daemon/call.h"
#include "lib/daemon/enrolment.h"
#include "lib/daemon/places.h"
#include "lib/daemon/policy_bundle.h"
#include "lib/wire/blob.h"

#include <string.h>
#include <unistd.h>

bool managed_connect(struct managed_link *link, struct policy_sources *sources, struct arena *arena,
                     struct error *err)
{
    enum enrolment enrolment = enrolment_of(geteuid());
    struct message message;

    *link = (struct managed_link){.socket = -1};
    if (enrolment == ENROLMENT_NONE)
        return true;
    if (enrolment == ENROLMENT_UNKNOWN)
        return error_set(err, "cannot tell whether this account is enrolled: " ENROLLED_FOLDER
                              ": %m; ask an admin to run sbxctl doctor");
    AUTO_CLOSE int socket = call_open(&message, DAEMON_OPEN, err);
    if (socket < 0 || !call_ask(socket, &message, DAEMON_POLICY, err))
        return false;
    AUTO_CLOSE int blob = message.fd;
    policy_documents *documents = arena_alloc(arena, sizeof(*documents));
    if (!policy_bundle_read(&sources->account, documents, &link->stored, arena, blob))
        return call_garbled(err);
    sources->managed = documents;
    link->socket = io_take(&socket);
    return true;
}

bool managed_announce(const struct managed_link *link, const char *step, const char *folder,
                      const string_list *environment, const char *text, struct error *err)
{
    AUTO_CLOSE int blob = blob_make(text, strnlen(text, DAEMON_TEXT_LIMIT));
    const char *login = variables_get(environment, DAEMON_LOGIN_VARIABLE);
    struct message message;

    if (blob < 0)
        return error_set(err, "cannot pass the command to the audit log: %m; check the limits on "
                              "open files and file size");
    message_start(&message, DAEMON_COMMAND);
    message_put_text(&message, folder);
    message_put_text(&message, managed_ticket(variables_get(environment, DAEMON_TICKET_VARIABLE)));
    message_put_text(&message, step);
    message_put_text(&message, login && strlen(login) == AUDIT_ID_DIGITS ? login : "");
    message.fd = blob;
    return call_send(link->socket, &message, err);
}

const char *managed_ticket(const char *ticket)
{
    return ticket && strlen(ticket) == DAEMON_TICKET_LENGTH ? ticket : "";
}

int managed_open_proxy(int *daemon, const char *session, const char *ticket, struct error *err)
{
    struct message message;

    *daemon = call_open(&message, DAEMON_OPEN_PROXY, err);
    message_put_text(&message, session);
    message_put_text(&message, managed_ticket(ticket));
    if (*daemon < 0 || !call_ask(*daemon, &message, DAEMON_PROXY, err))
        return -1;
    if (message.fd < 0)
        call_garbled(err);
    return message.fd;
}

bool managed_refresh_proxy(int daemon, const char *ticket)
{
    struct message message;
    struct error ignored; /* the next proxy will meet the same fault, and report it */

    message_start(&message, DAEMON_REFRESH);
    message_put_text(&message, managed_ticket(ticket));
    return call_ask(daemon, &message, DAEMON_DONE, &ignored);
}

bool managed_is_current(int line, bool command_follows)
{
    struct message message;
    struct error ignored; /* a new line will meet the same fault, and report it */

    message_start(&message, DAEMON_AGAIN);
    message_put_number(&message, command_follows);
    return call_ask(line, &message, DAEMON_DONE, &ignored);
}

bool managed_join(const struct managed_link *link, const char *session, struct error *err)
{
    struct message message;

    message_start(&message, DAEMON_JOINED);
    message_put_text(&message, session);
    return call_ask(link->socket, &message, DAEMON_DONE, err);
}

bool managed_log_end(const struct managed_link *link, int status, const char *session)
{
    struct message message;
    struct error ignored; /* the command is over, and the daemon logs that its end is unknown */

    message_start(&message, DAEMON_EXIT);
    message_put_number(&message, (uint32_t)status);
    message_put_text(&message, session ? session : "");
    return call_ask(link->socket, &message, DAEMON_DONE, &ignored);
}

void managed_finish(struct managed_link *link, int status, const char *session)
{
    if (link->socket >= 0)
        managed_log_end(link, status, session);
    io_close(&link->socket);
}
