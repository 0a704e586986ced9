/* Serves one session of an enrolled account: runs its proxy, keeps it current and logs for it. */
#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/no_linger.h"
#include "lib/daemon/enrolment.h"
#include "policyd/account.h"
#include "policyd/handlers/handlers.h"
#include "policyd/handlers/proxy.h"
#include "policyd/login_secrets.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

enum {
    PROXY_DRAIN_MS = 10 * 1000, /* after the session; the proxy gives itself less */
    FOLLOW_MS = 400,            /* so that a change counts within a second */
};

struct session {
    struct worker *worker;
    struct managed_proxy proxy;
    struct arena login; /* holds `ticket`, and the proxy's `handed` */
    const char *ticket;
    long refresh_due;
    long end_at; /* 0 while the caller is there */
};

/* The session may plan again for a login that has ended, and the next with its values will not. */
static void take_login(struct session *session, const char *ticket)
{
    if (session->proxy.handed.count && !strncmp(session->ticket, ticket, DAEMON_TICKET_COMMON))
        return;
    arena_free(&session->login);
    session->ticket = arena_strdup(&session->login, ticket);
    session->proxy.handed = login_secrets_find(&session->login, session->worker->peer.uid, ticket);
}

static void follow_changes(struct session *session)
{
    struct worker *worker = session->worker;

    session->refresh_due = clock_now() + FOLLOW_MS;
    /* So that a session that will not end loses root's secrets all the same. */
    if (enrolment_of(worker->peer.uid) == ENROLMENT_NONE)
        managed_proxy_stop(&session->proxy, worker);
    else
        managed_proxy_update(&session->proxy, worker, active_policy_refresh(worker->current));
}

static bool handle_refresh(struct session *session, struct error *err)
{
    struct message message;
    struct no_linger no_linger;

    /* While this process waited, the proxy would keep old rules. */
    no_linger_begin(&no_linger);
    bool received = worker_receive(session->worker, &message, err);
    io_close(&message.fd);
    no_linger_end(&no_linger);
    if (!received)
        return false;
    const char *ticket = message_get_text(&message);
    if (message.type != DAEMON_REFRESH || !message_complete(&message))
        return worker_reject(&message, err);
    take_login(session, ticket);
    follow_changes(session);
    return message_post(session->worker->socket, DAEMON_DONE, "");
}

static void attend(struct session *session)
{
    struct worker *worker = session->worker;
    struct error err;

    while (session->proxy.authority >= 0 && (!session->end_at || clock_until(session->end_at))) {
        struct pollfd events[] = {{worker->signals, POLLIN, 0},
                                  {session->proxy.authority, POLLIN, 0},
                                  {session->end_at ? -1 : worker->socket, POLLIN, 0}};
        if (poll(events, COUNT_OF(events), clock_until(session->refresh_due)) < 0 && errno != EINTR)
            return;
        if (events[0].revents && worker_must_stop(worker))
            return;
        /* The daemon signals a change. A worker may outlive it, so looks too. */
        if (events[0].revents || !clock_until(session->refresh_due))
            follow_changes(session);
        if (events[1].revents)
            managed_proxy_hear(&session->proxy, worker);
        if (events[2].revents && !handle_refresh(session, &err))
            session->end_at = clock_now() + PROXY_DRAIN_MS;
    }
}

bool session_serve(struct worker *worker, struct message *request, struct error *err)
{
    struct session session = {
        .worker = worker, .proxy.authority = -1, .refresh_due = clock_now() + FOLLOW_MS};
    const char *id = message_get_text(request);
    const char *ticket = message_get_text(request);
    struct message answer;

    if (!message_complete(request))
        return worker_reject(request, err);
    if (!active_policy_is_usable(worker->current, err) ||
        !account_adopt(worker, worker->peer.uid, err))
        return false;
    account_name_session(worker, id);
    take_login(&session, ticket);
    message_start(&answer, DAEMON_PROXY);
    bool good = managed_proxy_start(&session.proxy, &answer.fd, worker, err) &&
                worker_send(worker, &answer, err);
    io_close(&answer.fd);
    if (good)
        attend(&session);
    managed_proxy_stop(&session.proxy, worker);
    return good;
}
