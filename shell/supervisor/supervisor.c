#include "shell/supervisor/supervisor.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/daemon/enrolment.h"
#include "lib/wire/authority.h"
#include "lib/wire/blob.h"
#include "lib/wire/init.h"
#include "shell/record/connections.h"
#include "shell/supervisor/peers.h"
#include "shell/supervisor/user_approval.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum {
    REVIEW_MS = 400, /* so that what policy takes away is gone within a second */
    SETTLE_MS = 20,  /* between two looks at the events of files, which a build makes in floods */
    IDLE_LOOK_MS = 5000,
    SHORT_IDLE_MS = 1000,
    LONG_IDLE_MS = 30 * 1000,
    /* Each session takes two of the 128 inotify instances that a user has by default. */
    MANY_SESSIONS = 24,
    FAREWELL_MS = 1000, /* for the clients of a session that was ended from outside */
};

struct supervisor {
    struct session *session;
    struct peers peers;
    VEC(struct pollfd) events;
    time_t started;
    uint32_t joins;
    uint32_t joins_since_idle;
    bool open;       /* the creator has had its turn, for which the first plan was made */
    bool built;      /* init has sent the listeners */
    bool retired;    /* no further command joins */
    bool killed;     /* by sbxctl */
    bool ending;     /* init has been told to end */
    bool owes_check; /* an answer to INIT_CHECK */
    long review_at;  /* these three are as from clock_now */
    long settled_at;
    long idle_since;
};

/* The proxy cannot tell whose connection it refused, so every running command is told. */
static void announce(void *owner, const char *text)
{
    peers_notify(&((struct supervisor *)owner)->peers, text, false);
}

/* A command that has had the session to itself also keeps its hosts for processes that detach. */
static void answer_whose(void *owner, struct message *question)
{
    const struct supervisor *supervisor = owner;
    uint16_t port = (uint16_t)message_get_number(question);
    AUTO_CLOSE int blob =
        blob_make_list(peers_hosts_of(&supervisor->peers, port, supervisor->joins_since_idle == 1));

    message_send_number(question->fd, PROXY_WHOSE, 0, blob);
}

static void answer_who(void *owner, struct message *question)
{
    struct supervisor *supervisor = owner;
    struct session *session = supervisor->session;
    struct arena arena = {0};
    struct connection_owner found = connection_find_owner(
        &session->records, &arena, session->init.pid, (uint16_t)message_get_number(question));
    const char *texts[] = {found.step ?: peers_only_step(&supervisor->peers) ?: "", found.program ?: ""};
    AUTO_CLOSE int blob = blob_make_list(&(string_list){texts, COUNT_OF(texts), 0});

    message_send_number(question->fd, PROXY_WHO, 0, blob);
    arena_free(&arena);
}

static bool brief(void *owner, struct pending_approval *pending_approval, struct error *err)
{
    const struct session *session = ((struct supervisor *)owner)->session;

    pending_approval->request.session = session->id;
    pending_approval->request.folder = session->workspace;
    return user_approval_prepare(pending_approval, &session->context->policy,
                                 &session->context->sources, err);
}

static void retire(struct supervisor *supervisor)
{
    struct session *session = supervisor->session;

    if (!supervisor->retired)
        address_step_aside(&session->address, session->arena, session->id);
    supervisor->retired = true;
}

/* Init kills every process, and its socket closes when they are gone. */
static void end(struct supervisor *supervisor)
{
    retire(supervisor);
    supervisor->ending = true;
    shutdown(supervisor->session->init.socket, SHUT_WR);
}

static void review(struct supervisor *supervisor)
{
    struct session *session = supervisor->session;
    struct arena arena = {0};
    struct extra_hosts hosts = peers_hosts(&supervisor->peers, NULL, &arena);
    long began = clock_now();
    struct error err;
    enum review review = session_review(session, &hosts, &err);
    long now = clock_now();

    if (review == REVIEW_FATAL) {
        announce(
            supervisor,
            arena_printf(&arena, "ended the session, as its policy has changed: %s", err.text));
        end(supervisor);
    }
    if (review == REVIEW_CURRENT && supervisor->owes_check)
        supervisor->owes_check = !message_send_number(session->init.socket, INIT_CHECKED, 0, -1);
    /* A command that spoils a costly plan all the time gets at most half of our time. */
    supervisor->review_at = now + MAX(REVIEW_MS, MIN(now - began, 2 * REVIEW_MS));
    supervisor->settled_at =
        review == REVIEW_CURRENT ? now + SETTLE_MS + 4 * (now - began) : supervisor->review_at;
    arena_free(&arena);
}

static bool describe(struct supervisor *supervisor, int socket)
{
    struct session *session = supervisor->session;
    struct arena arena = {0};
    struct message message;
    bool upgraded = strcmp(session->release, key_of_release(&arena, session->creator.self)) != 0;
    bool enrolled = enrolment_of(geteuid()) != ENROLMENT_NONE;

    arena_free(&arena);
    if (session->busy && !supervisor->ending)
        review(supervisor);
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

/* Whether a new session would serve the call better. Nothing is lost with an idle one. */
static bool must_make_way(struct supervisor *supervisor, const struct call *call)
{
    const struct session *session = supervisor->session;
    const time_t day = 24L * 60 * 60;

    if (!supervisor->open)
        return false;
    /* Running programs would never read a renewed CA, so the session makes way on its last day. */
    if (session->isolated || (session->proxy.kept_authority >= 0 &&
                              time(NULL) - supervisor->started > (CA_DAYS - 1) * day))
        return true;
    return !session->busy && (strcmp(call->release, session->release) != 0 ||
                              !attributes_allow(&session->attributes, &call->attributes));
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
        retire(supervisor);
    /* An init that could not build the sandbox tells the first command why. */
    if (supervisor->retired && supervisor->open)
        return false;
    struct extra_hosts hosts = peers_hosts(&supervisor->peers, peer, &served->arena);
    enum call_outcome outcome = served_call_start(served, session, &hosts, !supervisor->open);

    supervisor->open = true;
    if (served->joined) {
        supervisor->joins++;
        supervisor->joins_since_idle = session->busy ? supervisor->joins_since_idle + 1 : 1;
        supervisor->owes_check = false;
        supervisor->review_at = clock_now() + REVIEW_MS;
        supervisor->settled_at = clock_now() + SETTLE_MS;
        session->busy = true;
    }
    if (outcome == CALL_NEEDS_LATER_RELEASE)
        retire(supervisor);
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
        end(supervisor);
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
        proxy_link_hear(&session->proxy);
        if (peer->role == PEER_COMMAND)
            served_call_finish(&peer->served, session, message);
        return false;
    case SUPERVISOR_RETIRE:
        retire(supervisor);
        return false;
    default:
        return false;
    }
}

static void serve_peer(struct supervisor *supervisor, struct peer *peer)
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
        stays = handle(supervisor, peer, &message);
        io_close(&message.fd);
    } while (stays && message.type == SUPERVISOR_PART);
    if (stays)
        return;
    /* Its hosts go with it. */
    if (peer->served.call.invocation.sources.allowed_hosts.count && !supervisor->ending)
        supervisor->review_at = 0;
    peer_drop(peer);
}

static void accept_peer(struct supervisor *supervisor)
{
    int fd = accept4(supervisor->session->listener, NULL, NULL, SOCK_CLOEXEC);

    if (fd >= 0)
        peers_add(&supervisor->peers, fd, PEER_NEW);
    else if (errno != EAGAIN)
        usleep(10 * 1000); /* out of descriptors, with the socket still ready */
}

static void handle_init(struct supervisor *supervisor, struct message *message)
{
    struct session *session = supervisor->session;

    switch (message->type) {
    case INIT_LISTENER:
        proxy_link_add_listener(&session->proxy, io_take(&message->fd),
                                message_get_number(message));
        break;
    case INIT_BUILT:
        supervisor->built = true;
        break;
    case INIT_UNFIT:
        retire(supervisor);
        break;
    case INIT_NOTICE:
        peers_notify(&supervisor->peers, message_get_text(message), true);
        break;
    case INIT_CHECK:
        supervisor->owes_check = true;
        supervisor->review_at = 0;
        break;
    case INIT_IDLE:
        /* A join may have crossed it. */
        if (message_get_number(message) == supervisor->joins) {
            session->busy = session->stale = false;
            supervisor->idle_since = clock_now();
            supervisor->review_at = 0;
        }
        break;
    default:
        break;
    }
}

/* Closes the socket when init has. */
static void serve_init(struct supervisor *supervisor)
{
    struct session *session = supervisor->session;
    struct message message;

    while (message_receive(session->init.socket, &message, MSG_DONTWAIT)) {
        handle_init(supervisor, &message);
        io_close(&message.fd);
    }
    if (errno == EAGAIN)
        return;
    supervisor->ending = supervisor->retired = true;
    supervisor->review_at = clock_now() + FAREWELL_MS;
    session->busy = false;
    init_link_close(&session->init);
    proxy_link_finish(&session->proxy);
    address_vacate(&session->address, session->arena, supervisor->killed);
    io_close(&session->listener);
    VEC_EACH (peer, &supervisor->peers.list)
        if ((*peer)->role == PEER_COMMAND)
            message_post_number((*peer)->fd, SUPERVISOR_ENDED, 0);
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
        end(supervisor);
    else
        session_prove(session);
}

/* Side by side, commands can hold many contexts at once, whose memory libc would keep. */
static void return_memory(struct supervisor *supervisor)
{
    struct session *session = supervisor->session;

    if (!session->has_replanned || !session->proven ||
        peers_count(&supervisor->peers, PEER_COMMAND))
        return;
    malloc_trim(0);
    session->has_replanned = false;
}

/* Does what is due, and returns for how long nothing more is. */
static int keep_time(struct supervisor *supervisor)
{
    struct session *session = supervisor->session;
    size_t clients =
        peers_count(&supervisor->peers, PEER_NEW) + peers_count(&supervisor->peers, PEER_COMMAND);

    if (!supervisor->ending && !session->busy && !clients &&
        (!supervisor->joins || supervisor->retired))
        end(supervisor);
    if (supervisor->ending)
        return supervisor->killed && session->init.socket < 0 ? clock_until(supervisor->review_at)
                                                              : -1;
    /* A client that is on its way in or out should not have to wait for the proof. */
    if (!session->busy && (!supervisor->joins || peers_count(&supervisor->peers, PEER_COMMAND)))
        return -1;
    if (!clock_until(supervisor->review_at))
        (session->busy ? review : spend_idle_time)(supervisor);
    return_memory(supervisor);
    if (session->busy && clock_until(supervisor->settled_at))
        return clock_until(MIN(supervisor->review_at, supervisor->settled_at));
    if (session->busy)
        session_prove(session);
    return clock_until(supervisor->review_at);
}

/* Of two timeouts for poll. */
static int sooner(int one, int other)
{
    return one < 0 || other < 0 ? MAX(one, other) : MIN(one, other);
}

static int keep_records(struct supervisor *supervisor)
{
    struct records *records = &supervisor->session->records;
    int timeout = records_keep_time(records);

    VEC_EACH (peer, &supervisor->peers.list)
        timeout = sooner(timeout, recorded_call_keep_time(&(*peer)->served.recorded, records));
    return timeout;
}

enum {
    EVENT_INIT,
    EVENT_MOUNTS,
    EVENT_FILES,
    EVENT_LISTENER,
    EVENT_PEERS /* and after those, the proxy's */
};

static void wait_for(struct supervisor *supervisor, int fd, short wanted)
{
    VEC_PUSH(supervisor->session->arena, &supervisor->events, (struct pollfd){fd, wanted, 0});
}

static void list_events(struct supervisor *supervisor)
{
    struct session *session = supervisor->session;
    bool follows_files = session->busy && !supervisor->ending && session->watcher.open &&
                         !clock_until(supervisor->settled_at);

    supervisor->events.count = 0;
    wait_for(supervisor, session->init.socket, POLLIN);
    wait_for(supervisor, session->init.mounts, POLLPRI);
    wait_for(supervisor, follows_files ? session->watcher.events : -1, POLLIN);
    wait_for(supervisor, supervisor->open ? session->listener : -1, POLLIN);
    VEC_EACH (peer, &supervisor->peers.list)
        wait_for(supervisor, (*peer)->fd, POLLIN);
    for (size_t i = 0; supervisor->built && session->init.socket >= 0 &&
                       proxy_link_socket(&session->proxy, i) >= 0;
         i++)
        wait_for(supervisor, proxy_link_socket(&session->proxy, i), POLLIN);
}

/* A command must never start in a view that lacks a mount which the host has made before. */
static void follow_mounts(struct supervisor *supervisor)
{
    struct error ignored; /* the next command's session will meet the same fault, and report it */

    if (!init_link_follow_mounts(&supervisor->session->init, &ignored))
        retire(supervisor);
}

static bool serve(struct supervisor *supervisor)
{
    struct session *session = supervisor->session;
    int timeout = sooner(keep_time(supervisor), keep_records(supervisor));

    peers_sweep(&supervisor->peers);
    list_events(supervisor);
    const struct pollfd *events = supervisor->events.items;
    size_t peers = supervisor->peers.list.count;
    bool called = false;

    if (poll(supervisor->events.items, supervisor->events.count, timeout) < 0)
        return errno == EINTR;
    for (size_t i = EVENT_PEERS + peers; i < supervisor->events.count; i++)
        called |= events[i].revents != 0;
    if (called && !proxy_link_serve(&session->proxy))
        retire(supervisor);
    if (events[EVENT_MOUNTS].revents)
        follow_mounts(supervisor);
    if (events[EVENT_FILES].revents)
        supervisor->review_at = 0;
    if (events[EVENT_INIT].revents)
        serve_init(supervisor);
    for (size_t i = 0; i < peers; i++)
        if (events[EVENT_PEERS + i].revents)
            serve_peer(supervisor, supervisor->peers.list.items[i]);
    if (events[EVENT_LISTENER].revents && session->listener >= 0)
        accept_peer(supervisor);
    /* After init has ended, clients still get their notes and their records. */
    return session->init.socket >= 0 ||
           (peers_count(&supervisor->peers, PEER_COMMAND) &&
            (!supervisor->killed || clock_until(supervisor->review_at)));
}

/* Nothing of the creator's may stay open: its caller waits for the end of its output. */
static void detach(struct session *session, const struct title *title, int creator)
{
    int kept[] = {creator,
                  session->listener,
                  session->init.socket,
                  session->init.process,
                  session->init.mounts,
                  session->proxy.control,
                  session->proxy.daemon,
                  session->proxy.kept_authority};
    struct rlimit files;
    struct error ignored; /* an isolated session then runs unlisted */
    sigset_t ending;
    int connected;

    io_close_others(0, kept, COUNT_OF(kept));
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        open("/dev/null", O_RDWR);
    setsid();
    if (chdir("/") == 0 && getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    title_set(title, "sbxsh-session");
    /* What was sent to the creator's group meanwhile is not meant for us. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGTERM, SIG_DFL);
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    sigprocmask(SIG_UNBLOCK, &ending, NULL);
    if (session->listener < 0 && session->address.socket &&
        !address_claim(&session->address, &connected, &session->listener, &ignored))
        session->address.socket = NULL;
    fcntl(session->listener, F_SETFL, O_NONBLOCK);
}

void supervisor_run(struct session *session, const struct title *title, int creator)
{
    struct supervisor supervisor = {.session = session, .started = time(NULL)};

    detach(session, title, creator);
    proxy_link_adopt(&session->proxy, announce, brief, &supervisor);
    session->proxy.whose = answer_whose;
    session->proxy.who = answer_who;
    session->proxy.records = &session->records;
    records_start(&session->records, session->id, session->workspace);
    peers_add(&supervisor.peers, creator, PEER_NEW);
    while (serve(&supervisor))
        continue;
    address_vacate(&session->address, session->arena, supervisor.killed);
    VEC_EACH (peer, &supervisor.peers.list)
        if ((*peer)->role == PEER_COMMAND)
            peer_drop(*peer);
    proxy_link_drain(&session->proxy);
    records_finish(&session->records);
    _exit(0);
}
