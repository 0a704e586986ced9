#include "shell/supervisor/supervisor.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/history/cut.h"
#include "lib/wire/blob.h"
#include "lib/wire/init.h"
#include "shell/record/connections.h"
#include "shell/supervisor/requests.h"
#include "shell/supervisor/user_approval.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum {
    TASK_PEER_LIMIT = 64,
    INIT_EXIT_MS = 10 * 1000,
    FAREWELL_MS = 1000, /* for the clients of a session that was ended from outside */
};

/* A server that an earlier command left may have connected for any that runs now. */
static void announce(void *owner, const char *step, const char *text)
{
    struct supervisor *supervisor = owner;

    guard_link_tell_step(supervisor->session, step, text);
    if (!peers_notify_step(&supervisor->peers, step, text))
        peers_notify(&supervisor->peers, text, false);
}

static void announce_wait(void *owner, const char *text)
{
    struct supervisor *supervisor = owner;

    guard_link_send_note(supervisor->session, text);
    peers_urge(&supervisor->peers, text);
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

    guard_link_drain(session);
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

static void accept_peer(struct supervisor *supervisor, int listener, enum peer_role role)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

    if (fd < 0 && errno == EMFILE && supervisor->reserve >= 0) {
        io_close(&supervisor->reserve);
        fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    }
    if (fd >= 0)
        peers_add(&supervisor->peers, fd, role);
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
    case INIT_TASKS:
        supervisor->tasks.listener = io_take(&message->fd);
        break;
    case INIT_BUILT:
        supervisor->built = true;
        break;
    case INIT_UNFIT:
        upkeep_retire(supervisor);
        break;
    case INIT_NOTICE:
        peers_notify(&supervisor->peers, message_get_text(message), true);
        break;
    case INIT_CHECK:
        supervisor->owed_check = message_get_number(message);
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

/* The guard may have been killed too. The kernel ends init only after all the commands. */
static void close_history(const struct supervisor *supervisor)
{
    const struct session *session = supervisor->session;
    const struct history_terms *terms = &session->context->plan.history;

    if (terms->is_on && terms->folder &&
        poll(&(struct pollfd){session->init.process, POLLIN, 0}, 1, INIT_EXIT_MS) == 1)
        history_mark_cut(terms->folder, terms->workspace, supervisor->started);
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
    if (session->busy && !session->isolated)
        close_history(supervisor);
    supervisor->ending = supervisor->retired = true;
    supervisor->review_at = clock_now() + FAREWELL_MS;
    session->busy = false;
    guard_link_drain(session);
    init_link_close(&session->init);
    proxy_link_finish(&session->proxy);
    address_vacate(&session->address, session->arena, supervisor->killed);
    io_close(&session->listener);
    VEC_EACH (peer, &supervisor->peers.list)
        if ((*peer)->role == PEER_COMMAND)
            message_post_number((*peer)->fd, SUPERVISOR_ENDED, 0);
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
    EVENT_SEEN,
    EVENT_QUESTION,
    EVENT_TASKS,
    EVENT_PEERS /* and after those, the proxy's */
};

static void wait_for(struct supervisor *supervisor, int fd, short wanted)
{
    VEC_PUSH(supervisor->session->arena, &supervisor->events, (struct pollfd){fd, wanted, 0});
}

static void list_events(struct supervisor *supervisor, bool rests)
{
    struct session *session = supervisor->session;
    bool follows_files = session->busy && !supervisor->ending && session->watcher.open &&
                         !clock_until(supervisor->settled_at);
    bool takes_tasks =
        !supervisor->ending && peers_count(&supervisor->peers, PEER_TASK) < TASK_PEER_LIMIT;

    supervisor->events.count = 0;
    wait_for(supervisor, session->init.socket, POLLIN);
    wait_for(supervisor, session->init.mounts, POLLPRI);
    wait_for(supervisor, follows_files ? session->watcher.events : -1, POLLIN);
    wait_for(supervisor, supervisor->open ? session->listener : -1, POLLIN);
    wait_for(supervisor, rests ? -1 : session->init.guard[GUARD_EVENTS], POLLIN);
    wait_for(supervisor, session->init.guard[GUARD_TALK], POLLIN);
    wait_for(supervisor, takes_tasks ? supervisor->tasks.listener : -1, POLLIN);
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
        upkeep_retire(supervisor);
}

static bool serve(struct supervisor *supervisor)
{
    struct session *session = supervisor->session;

    if (supervisor->reserve < 0)
        supervisor->reserve = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    int timeout = sooner(upkeep_do_due(supervisor), keep_records(supervisor));
    int rest = clock_until(session->guard.rests_until);

    peers_sweep(&supervisor->peers);
    list_events(supervisor, rest);
    const struct pollfd *events = supervisor->events.items;
    size_t peers = supervisor->peers.list.count;
    bool called = false;

    if (poll(supervisor->events.items, supervisor->events.count, sooner(timeout, rest ?: -1)) < 0)
        return errno == EINTR;
    for (size_t i = EVENT_PEERS + peers; i < supervisor->events.count; i++)
        called |= events[i].revents != 0;
    if (called && !proxy_link_serve(&session->proxy))
        upkeep_retire(supervisor);
    if (events[EVENT_SEEN].revents)
        guard_link_drain(session);
    if (events[EVENT_QUESTION].revents)
        guard_link_answer(session);
    if (events[EVENT_MOUNTS].revents)
        follow_mounts(supervisor);
    if (events[EVENT_FILES].revents)
        supervisor->review_at = 0;
    if (events[EVENT_INIT].revents)
        serve_init(supervisor);
    for (size_t i = 0; i < peers; i++)
        if ((events[EVENT_PEERS + i].revents & POLLHUP) &&
            supervisor->peers.list.items[i]->role == PEER_NEW && supervisor->open)
            peer_drop(supervisor->peers.list.items[i]); /* it has given up on us */
        else if (events[EVENT_PEERS + i].revents)
            requests_serve(supervisor, supervisor->peers.list.items[i]);
    if (events[EVENT_LISTENER].revents && session->listener >= 0)
        accept_peer(supervisor, session->listener, PEER_NEW);
    if (events[EVENT_TASKS].revents)
        accept_peer(supervisor, supervisor->tasks.listener, PEER_TASK);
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
                  session->init.guard[GUARD_EVENTS],
                  session->init.guard[GUARD_TALK],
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
}

void supervisor_run(struct session *session, const struct title *title, int creator)
{
    struct supervisor supervisor = {
        .session = session, .reserve = -1, .tasks.listener = -1, .started = time(NULL)};

    detach(session, title, creator);
    if (session->address.socket)
        address_keep_from_ageing(&session->address);
    supervisor.socket_file = address_open_socket_file(&session->address);
    proxy_link_adopt(&session->proxy, announce, brief, &supervisor);
    session->proxy.announce_wait = announce_wait;
    session->proxy.whose = answer_whose;
    session->proxy.who = answer_who;
    session->proxy.records = &session->records;
    records_start(&session->records, session->id, session->workspace);
    session->records.step_of = guard_link_step_of;
    session->records.owner = session;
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
