#include "shell/supervisor/requests.h"

#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/daemon/enrolment.h"
#include "lib/session/processes.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static bool describe(struct supervisor *supervisor, int socket)
{
    struct session *session = supervisor->session;
    struct arena arena = {0};
    struct message message;
    bool upgraded = strcmp(session->release, key_of_release(&arena, session->creator.self)) != 0;
    bool enrolled = enrolment_of(geteuid()) != ENROLMENT_NONE;

    arena_free(&arena);
    if (session->busy && !supervisor->ending)
        upkeep_review(supervisor);
    message_start(&message, SUPERVISOR_DESCRIPTION);
    message_put_text(&message, session->id);
    message_put_text(&message, session->workspace);
    message_put_number(&message, (uint32_t)supervisor->started);
    message_put_number(&message, (uint32_t)session->init.pid);
    message_put_number(&message, (uint32_t)peers_count(&supervisor->peers, PEER_COMMAND));
    message_put_number(&message, session->stale || supervisor->retired || upgraded ||
                                     enrolled != session->context->policy.enrolled);
    message_put_number(&message, session->isolated);
    peers_describe(&supervisor->peers, &message);
    return message_send(socket, &message, MSG_DONTWAIT);
}

/* Init reports that the session is idle only some time after the last client has left. */
static bool has_processes(const struct supervisor *supervisor)
{
    const struct session *session = supervisor->session;
    struct arena arena = {0};

    if (!session->busy)
        return false;
    if (peers_count(&supervisor->peers, PEER_COMMAND))
        return true;
    pid_list processes = processes_below(&arena, session->init.pid);
    bool found = !processes.count; /* not even the spawner: this kernel lists no children */
    VEC_EACH (pid, &processes)
        found = found || !text_starts_with(process_status(&arena, *pid, "Name"), "sbxsh-");
    arena_free(&arena);
    return found;
}

/* Whether a new session would serve the call better. Nothing is lost with an idle one. */
static bool must_make_way(struct supervisor *supervisor, const struct call *call)
{
    const struct session *session = supervisor->session;

    if (!supervisor->open)
        return false;
    if (session->isolated)
        return true;
    return (strcmp(call->release, session->release) != 0 ||
            !attributes_allow(&session->attributes, &call->attributes)) &&
           !has_processes(supervisor);
}

/* Returns whether the client stays. One that is dropped with no answer tries again. */
static bool take_call(struct supervisor *supervisor, struct peer *peer, struct message *message)
{
    struct session *session = supervisor->session;
    struct served_call *served = &peer->served;
    bool read = call_read(&served->call, &served->arena, message);

    if (!read && errno != EPROTO) {
        message_post_number(peer->fd, SUPERVISOR_DECLINED, 0);
        return false;
    }
    if (!read || must_make_way(supervisor, &served->call))
        upkeep_retire(supervisor);
    /* An init that could not build the sandbox tells the first command why. */
    if (supervisor->retired && supervisor->open)
        return false;
    struct extra_hosts hosts = peers_hosts(&supervisor->peers, peer, &served->arena);
    enum call_outcome outcome = served_call_start(served, session, &hosts, !supervisor->open);

    supervisor->open = true;
    if (served->joined)
        upkeep_count_join(supervisor);
    if (outcome == CALL_NEEDS_LATER_RELEASE)
        upkeep_retire(supervisor);
    if (outcome != CALL_STARTED)
        return false;
    peer->role = PEER_COMMAND;
    peers_catch_up(&supervisor->peers, peer);
    if (served->call.checked && !session->isolated)
        address_add_alias(&session->address, session->arena, served->call.alias);
    return true;
}

static bool take_part(struct peer *peer, struct message *message)
{
    uint32_t part = message_get_number(message);

    if (part >= CALL_PARTS || peer->served.parts[part] >= 0)
        return false;
    peer->served.parts[part] = io_take(&message->fd);
    return true;
}

/* Returns whether the peer stays. */
static bool handle(struct supervisor *supervisor, struct peer *peer, struct message *message)
{
    struct session *session = supervisor->session;

    switch (message->type) {
    case SUPERVISOR_DESCRIBE:
        return describe(supervisor, peer->fd);
    case SUPERVISOR_END:
        supervisor->killed = true;
        upkeep_end(supervisor);
        peer->role = PEER_WAITER;
        return true;
    case SUPERVISOR_PART:
        return take_part(peer, message);
    case SUPERVISOR_CALL:
        return peer->role == PEER_NEW && take_call(supervisor, peer, message);
    case SUPERVISOR_ENLIST:
        served_call_enlist(&peer->served, message);
        return true;
    case SUPERVISOR_REPORT:
        if (peer->role == PEER_COMMAND)
            served_call_report(&peer->served, message);
        return true;
    case SUPERVISOR_TERMINAL:
        /* Background processes would get errors for what they write to a closed terminal. */
        if (message->fd >= 0)
            peers_add(&supervisor->peers, io_take(&message->fd), PEER_TERMINAL);
        return true;
    case SUPERVISOR_LEAVE:
        guard_link_drain(session);
        proxy_link_hear(&session->proxy);
        if (peer->role == PEER_COMMAND)
            served_call_finish(&peer->served, session, message);
        return false;
    case SUPERVISOR_RETIRE:
        upkeep_retire(supervisor);
        return false;
    default:
        return false;
    }
}

void requests_serve(struct supervisor *supervisor, struct peer *peer)
{
    struct message message;
    bool stays;

    do {
        if (peer->role == PEER_TERMINAL) {
            ssize_t got = read(peer->fd, message.bytes, sizeof(message.bytes));
            stays = got > 0 || (got < 0 && errno == EAGAIN);
            break;
        }
        if (!message_receive(peer->fd, &message, MSG_DONTWAIT)) {
            stays = errno == EAGAIN;
            break;
        }
        if (peer->role == PEER_TASK)
            tasks_start(&supervisor->tasks, supervisor->session, peer->fd, &message);
        stays = peer->role != PEER_TASK && handle(supervisor, peer, &message);
        io_close(&message.fd);
    } while (stays && message.type == SUPERVISOR_PART);
    if (stays)
        return;
    /* Its hosts go with it. */
    if (peer->served.call.invocation.sources.allowed_hosts.count && !supervisor->ending)
        supervisor->review_at = 0;
    peer_drop(peer);
}
