#include "shell/supervisor/upkeep.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/explain/ports.h"
#include "lib/wire/init.h"

#include <malloc.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    REVIEW_MS = 400, /* so that what policy takes away is gone within a second */
    SETTLE_MS = 20,  /* between two looks at the events of files, which a build makes in floods */
    PORTS_MS = 1500,
    IDLE_LOOK_MS = 5000,
    SHORT_IDLE_MS = 1000,
    LONG_IDLE_MS = 30 * 1000,
    /* Each session takes two of the 128 inotify instances that a user has by default. */
    MANY_SESSIONS = 24,
};

void upkeep_retire(struct supervisor *supervisor)
{
    struct session *session = supervisor->session;

    if (!supervisor->retired)
        address_step_aside(&session->address, session->arena, session->id);
    supervisor->retired = true;
}

void upkeep_end(struct supervisor *supervisor)
{
    upkeep_retire(supervisor);
    supervisor->ending = true;
    shutdown(supervisor->session->init.socket, SHUT_WR);
}

/* Most listeners belong to tests, so a program is told only of web development servers' ports. */
static void note_ports(struct supervisor *supervisor, struct arena *arena)
{
    const port_list web = {(uint16_t[]){3000, 4173, 4200, 4321, 5173}, 5, 5};
    struct session *session = supervisor->session;
    bool prompts = false;

    if (clock_until(supervisor->ports_at) || !peers_count(&supervisor->peers, PEER_COMMAND))
        return;
    supervisor->ports_at = clock_now() + PORTS_MS;
    VEC_EACH (peer, &supervisor->peers.list)
        prompts |= (*peer)->fd >= 0 && (*peer)->role == PEER_COMMAND &&
                   call_prompts(&(*peer)->served.call);
    port_list ports = ports_unpublished(arena, arena_printf(arena, "/proc/%d", session->init.pid),
                                        &session->context->plan);
    VEC_EACH (port, &ports)
        if ((prompts || ports_have(&web, *port)) && !ports_have(&supervisor->noted_ports, *port)) {
            VEC_PUSH(session->arena, &supervisor->noted_ports, *port);
            peers_notify(&supervisor->peers, ports_publish_note(arena, *port), false);
        }
}

/* If the host has cleared its /tmp, sbxctl must still find the processes. Ours has gone with it. */
static void stay_listed(struct supervisor *supervisor)
{
    struct session *session = supervisor->session;
    struct stat info;

    if (!session->address.socket || fstat(supervisor->socket_file, &info) < 0 || info.st_nlink)
        return;
    int listener = address_listen_aside(&session->address, session->arena, session->id);
    if (listener < 0)
        return;
    io_close(&session->listener);
    session->listener = listener;
    io_close(&supervisor->socket_file);
    supervisor->socket_file = address_open_socket_file(&session->address);
    supervisor->retired = true;
}

void upkeep_review(struct supervisor *supervisor)
{
    struct session *session = supervisor->session;
    struct arena arena = {0};
    struct extra_hosts hosts = peers_hosts(&supervisor->peers, NULL, &arena);
    long began = clock_now();
    struct error err;
    enum review review = session_review(session, &hosts, &err);
    long now = clock_now();

    if (review == REVIEW_FATAL) {
        peers_notify(
            &supervisor->peers,
            arena_printf(&arena, "ended the session, as its policy has changed: %s", err.text),
            false);
        upkeep_end(supervisor);
    }
    if (review == REVIEW_CURRENT && supervisor->owed_check &&
        message_send_number(session->init.socket, INIT_CHECKED, supervisor->owed_check, -1))
        supervisor->owed_check = 0;
    note_ports(supervisor, &arena);
    stay_listed(supervisor);
    /* A command that spoils a costly plan all the time gets at most half of our time. */
    supervisor->review_at = now + MAX(REVIEW_MS, MIN(now - began, 2 * REVIEW_MS));
    supervisor->settled_at =
        review == REVIEW_CURRENT ? now + SETTLE_MS + 4 * (now - began) : supervisor->review_at;
    arena_free(&arena);
}

void upkeep_count_join(struct supervisor *supervisor)
{
    struct session *session = supervisor->session;

    supervisor->joins++;
    supervisor->joins_since_idle = session->busy ? supervisor->joins_since_idle + 1 : 1;
    supervisor->owed_check = 0;
    supervisor->review_at = clock_now() + REVIEW_MS;
    supervisor->settled_at = clock_now() + SETTLE_MS;
    session->busy = true;
}

/*
 * An idle session ends early if no command could come, as its workspace or its socket has gone, or
 * if it is one of many. It also gives up its ports of the host, and its line to the daemon, which
 * takes a process of root's.
 */
static void spend_idle_time(struct supervisor *supervisor)
{
    struct session *session = supervisor->session;
    long due = supervisor->idle_since + session->context->policy.idle_timeout.value * 1000;
    long settles = supervisor->idle_since + SHORT_IDLE_MS;
    bool settled = !clock_until(settles);
    struct error ignored; /* the session then ends, which frees the ports too */
    bool long_idle = !clock_until(supervisor->idle_since + LONG_IDLE_MS);

    if (long_idle)
        io_close(&session->briefing.spare);
    supervisor->review_at = MIN(due, settled ? clock_now() + IDLE_LOOK_MS : settles);
    if (!clock_until(due) || supervisor->retired || session->ran_out_of_memory ||
        access(session->workspace, F_OK) < 0 || !address_is_held(&session->address) ||
        (settled && !session_publish(session, false, &ignored)) ||
        (long_idle && address_count_sessions(&session->address) > MANY_SESSIONS))
        upkeep_end(supervisor);
    else
        session_prove(session);
}

/* libc would keep what planning has freed, and the contexts of commands that ran side by side. */
static void return_memory(struct supervisor *supervisor)
{
    struct session *session = supervisor->session;

    if (!session->has_replanned || !session->proven)
        return;
    malloc_trim(0);
    session->has_replanned = peers_count(&supervisor->peers, PEER_COMMAND) > 0;
}

int upkeep_do_due(struct supervisor *supervisor)
{
    struct session *session = supervisor->session;
    size_t clients =
        peers_count(&supervisor->peers, PEER_NEW) + peers_count(&supervisor->peers, PEER_COMMAND);

    if (!supervisor->ending && !session->busy && !clients &&
        (!supervisor->joins || supervisor->retired))
        upkeep_end(supervisor);
    if (supervisor->ending)
        return supervisor->killed && session->init.socket < 0 ? clock_until(supervisor->review_at)
                                                              : -1;
    /* A client that is on its way in or out should not have to wait for the proof. */
    if (!session->busy && (!supervisor->joins || peers_count(&supervisor->peers, PEER_COMMAND)))
        return -1;
    bool is_due = !clock_until(supervisor->review_at);
    if (is_due)
        (session->busy ? upkeep_review : spend_idle_time)(supervisor);
    if (is_due || !peers_count(&supervisor->peers, PEER_COMMAND))
        return_memory(supervisor);
    if (session->busy && clock_until(supervisor->settled_at))
        return clock_until(MIN(supervisor->review_at, supervisor->settled_at));
    if (session->busy)
        session_prove(session);
    return clock_until(supervisor->review_at);
}
