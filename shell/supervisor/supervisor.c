#include "shell/supervisor/supervisor.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/plan/transfer.h"
#include "lib/policy/encoding.h"
#include "lib/wire/authority.h"
#include "lib/wire/blob.h"
#include "lib/wire/init.h"
#include "lib/wire/supervisor.h"
#include "shell/client/approval.h"
#include "shell/supervisor/proxy_masks.h"
#include "shell/supervisor/session_key.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

struct client {
    int fd; /* -1 once it has gone */
    enum {
        CALLER,
        COMMAND,
        WAITER,
        TERMINAL
    } role;
};

struct supervisor {
    struct session *session;
    struct proxy_link *proxy;
    struct init_link init;
    uint32_t joins;
    long end_at; /* 0 unless it is idle */
    time_t started;
    bool built;
    bool retired;
    bool killed;
    VEC(struct client) clients;
    VEC(struct pollfd) events;
};

/* The proxy cannot tell whose connection it refused, so every running command is told. */
static void announce(void *owner, const char *text)
{
    struct supervisor *supervisor = owner;

    VEC_EACH (client, &supervisor->clients)
        if (client->role == COMMAND)
            message_post(client->fd, SUPERVISOR_NOTICE, text);
}

static bool brief(void *owner, struct pending_approval *pending_approval, struct error *err)
{
    const struct session *session = ((struct supervisor *)owner)->session;

    pending_approval->request.session = session->id;
    pending_approval->request.folder = session->command->plan.anchor;
    return approval_prepare(pending_approval, session->policy, session->sources, err);
}

static void retire(struct supervisor *supervisor)
{
    struct session *session = supervisor->session;

    if (!supervisor->retired)
        address_step_aside(&session->address, session->arena, session->id);
    supervisor->retired = true;
}

/* Whether its creator's command, run now, would get another session. */
static bool is_stale(const struct supervisor *supervisor)
{
    const struct session *session = supervisor->session;
    struct policy_sources sources = *session->sources;
    struct managed_link managed = {.socket = -1};
    struct arena arena = {0};
    struct policy policy;
    struct error err;

    bool current =
        !supervisor->retired && managed_connect(&managed, &sources, &arena, &err) &&
        (managed.socket >= 0) == session->policy->enrolled &&
        policy_load(&policy, &arena, &sources, &err) &&
        !strcmp(session->place_key,
                key_of_place(&arena, &policy, &sources, session->command->plan.anchor)) &&
        !strcmp(session->supplies_key, key_of_supplies(&arena, &policy, &managed, session->caller));
    io_close(&managed.socket);
    arena_free(&arena);
    return !current;
}

static bool describe(const struct supervisor *supervisor, int socket)
{
    const struct session *session = supervisor->session;
    struct message message;
    uint32_t commands = 0;

    VEC_EACH (client, &supervisor->clients)
        commands += client->role == COMMAND && client->fd >= 0;
    message_start(&message, SUPERVISOR_DESCRIPTION);
    message_put_text(&message, session->id);
    message_put_text(&message, session->command->plan.anchor);
    message_put_number(&message, (uint32_t)supervisor->started);
    message_put_number(&message, (uint32_t)supervisor->init.pid);
    message_put_number(&message, commands);
    message_put_number(&message, is_stale(supervisor));
    message_put_number(&message, session->isolated);
    return message_send(socket, &message, MSG_DONTWAIT);
}

static bool hand_blob(int socket, enum supervisor_message type, int blob)
{
    struct message message;

    message_start(&message, type);
    message.fd = blob;
    return blob >= 0 && message_send(socket, &message, MSG_DONTWAIT);
}

static bool recite_masks(const struct supervisor *supervisor, int socket)
{
    AUTO_CLOSE int blob =
        proxy_masks_pack(supervisor->session->masked, supervisor->session->mask_warnings);

    return hand_blob(socket, SUPERVISOR_MASKS, blob);
}

static bool recite_survey(const struct supervisor *supervisor, int socket)
{
    struct arena arena = {0};
    struct codec codec = {.arena = &arena};

    repository_cache_transfer(&codec, &supervisor->session->command->plan.survey);
    AUTO_CLOSE int blob = blob_make(codec.out.items, codec.out.count);
    arena_free(&arena);
    return hand_blob(socket, SUPERVISOR_SURVEY, blob);
}

/* The proxy has a command's host rules before init has the command. */
static bool take_policy(struct supervisor *supervisor, struct message *message)
{
    struct arena arena = {0};
    const char *ticket = message_get_text(message);
    const char *policy = blob_read(&arena, message->fd, PROXY_BLOB_LIMIT, NULL);

    struct proxy_link *link = supervisor->proxy;
    struct policy decoded;
    struct error ignored; /* the next connection meets the same fault, and reports it */

    if (policy && strcmp(policy, link->encoded_policy) != 0 &&
        policy_decode(&decoded, &arena, policy, &ignored))
        proxy_link_update(link, &decoded, link->seed ? &link->real : NULL, link->seed, ticket,
                          &ignored);
    proxy_link_greet(link, ticket);
    arena_free(&arena);
    return policy != NULL;
}

static bool take_plan(struct supervisor *supervisor, int blob)
{
    const struct rlimits *rlimits = &supervisor->session->command->rlimits;
    struct plan_terms terms = {rlimits->enlists ? (size_t)rlimits->memory : 0, false};
    struct arena arena = {0};
    struct codec codec = {.arena = &arena, .in = blob_read(&arena, blob, INT32_MAX, NULL)};
    struct plan plan = {0};
    struct error err;

    if (codec.in)
        plan_transfer(&codec, &plan);
    bool good =
        codec.in && !codec.broken && init_link_send_plan(&supervisor->init, &plan, terms, &err);
    arena_free(&arena);
    return good;
}

static bool admit(struct supervisor *supervisor, struct client *client, int job, pid_t pid)
{
    const time_t day = 24L * 60 * 60;

    /* Running programs would never read a renewed CA, so the session makes way on its last day. */
    if (supervisor->proxy->kept_authority >= 0 &&
        time(NULL) - supervisor->started > (CA_DAYS - 1) * day)
        retire(supervisor);
    client->role = COMMAND;
    supervisor->end_at = 0;
    return !supervisor->retired && !supervisor->killed &&
           message_post(client->fd, SUPERVISOR_WELCOME, supervisor->session->id) &&
           init_link_join(&supervisor->init, job, pid) && ++supervisor->joins;
}

/* Returns whether the client stays. */
static bool obey(struct supervisor *supervisor, struct client *client, struct message *message)
{
    switch (message->type) {
    case SUPERVISOR_DESCRIBE:
        return describe(supervisor, client->fd);
    case SUPERVISOR_END:
        supervisor->killed = true;
        shutdown(supervisor->init.socket, SHUT_WR);
        client->role = WAITER;
        return true;
    case SUPERVISOR_ASK_MASKS:
        return recite_masks(supervisor, client->fd);
    case SUPERVISOR_ASK_SURVEY:
        return recite_survey(supervisor, client->fd);
    case SUPERVISOR_POLICY:
        return take_policy(supervisor, message);
    case SUPERVISOR_JOIN:
        return admit(supervisor, client, message->fd, (pid_t)message_get_number(message));
    case SUPERVISOR_PLAN:
        return take_plan(supervisor, message->fd);
    case SUPERVISOR_RETIRE:
        retire(supervisor);
        return false;
    case SUPERVISOR_LEAVE:
        proxy_link_hear(supervisor->proxy);
        if (message->fd < 0)
            return false;
        /* Background processes would get errors for what they write to a closed terminal. */
        io_close(&client->fd);
        *client = (struct client){io_take(&message->fd), TERMINAL};
        return true;
    default:
        return false;
    }
}

static void serve_client(struct supervisor *supervisor, struct client *client)
{
    struct message message;
    bool stays;

    if (client->role == TERMINAL) {
        ssize_t got = read(client->fd, message.bytes, sizeof(message.bytes));
        stays = got > 0 || (got < 0 && errno == EAGAIN);
    } else if (message_receive(client->fd, &message, MSG_DONTWAIT)) {
        stays = obey(supervisor, client, &message);
        io_close(&message.fd);
    } else {
        stays = errno == EAGAIN;
    }
    if (!stays)
        io_close(&client->fd);
}

static void welcome(struct supervisor *supervisor)
{
    struct session *session = supervisor->session;
    int fd = accept4(session->listener, NULL, NULL, SOCK_CLOEXEC);

    if (fd >= 0)
        VEC_PUSH(session->arena, &supervisor->clients, (struct client){fd, CALLER});
    else if (errno != EAGAIN)
        usleep(10 * 1000); /* out of descriptors, with the socket still ready */
}

/* Returns whether init is still there. */
static bool hear_init(struct supervisor *supervisor)
{
    struct message message;

    if (!message_receive(supervisor->init.socket, &message, 0))
        return false;
    if (message.type == INIT_LISTENER)
        VEC_PUSH(supervisor->session->arena, &supervisor->proxy->listeners,
                 (struct proxy_listener){message.fd, message_get_number(&message)});
    supervisor->built |= message.type == INIT_BUILT;
    if (message.type == INIT_IDLE && message_get_number(&message) == supervisor->joins)
        supervisor->end_at = clock_now() + 1000;
    if (message.type == INIT_CHECK)
        message_send_number(supervisor->init.socket, INIT_CHECKED, 0, -1);
    if (message.type == INIT_NOTICE)
        announce(supervisor, message_get_text(&message));
    return true;
}

static void wait_for(struct supervisor *supervisor, int fd)
{
    VEC_PUSH(supervisor->session->arena, &supervisor->events, (struct pollfd){fd, POLLIN, 0});
}

static bool serve(struct supervisor *supervisor)
{
    enum {
        INIT,
        LISTENER,
        MOUNTS,
        CLIENTS
    };
    size_t clients = 0;

    supervisor->events.count = 0;
    wait_for(supervisor, supervisor->init.socket);
    wait_for(supervisor, supervisor->session->listener);
    VEC_PUSH(supervisor->session->arena, &supervisor->events,
             (struct pollfd){supervisor->init.mounts, POLLPRI, 0});
    VEC_EACH (client, &supervisor->clients)
        if (client->fd >= 0) {
            supervisor->clients.items[clients++] = *client;
            wait_for(supervisor, client->fd);
        }
    supervisor->clients.count = clients;
    for (size_t i = 0; supervisor->built && proxy_link_socket(supervisor->proxy, i) >= 0; i++)
        wait_for(supervisor, proxy_link_socket(supervisor->proxy, i));

    const struct pollfd *events = supervisor->events.items;
    if (poll(supervisor->events.items, supervisor->events.count,
             supervisor->end_at ? clock_until(supervisor->end_at) : -1) < 0)
        return errno == EINTR;
    struct error err;
    if (events[MOUNTS].revents && !init_link_follow_mounts(&supervisor->init, &err))
        retire(supervisor);
    if (supervisor->end_at && !clock_until(supervisor->end_at)) {
        supervisor->end_at = 0;
        shutdown(supervisor->init.socket, SHUT_WR);
    }
    bool called = false;
    for (size_t i = CLIENTS + clients; i < supervisor->events.count; i++)
        called |= events[i].revents != 0;
    if (called && !proxy_link_serve(supervisor->proxy))
        retire(supervisor);
    for (size_t i = 0; i < clients; i++)
        if (events[CLIENTS + i].revents)
            serve_client(supervisor, &supervisor->clients.items[i]);
    if (events[LISTENER].revents)
        welcome(supervisor);
    return !events[INIT].revents || hear_init(supervisor);
}

/* Nothing of the creator's may stay open: its caller waits for the end of its output. */
static void detach(struct supervisor *supervisor, int creator)
{
    struct session *session = supervisor->session;
    int kept[] = {supervisor->init.socket,   supervisor->init.mounts,
                  supervisor->init.process,  creator,
                  session->listener,         supervisor->proxy->control,
                  supervisor->proxy->daemon, supervisor->proxy->kept_authority};
    struct rlimit files;
    struct error ignored; /* an isolated session then runs unlisted */
    sigset_t ending;

    io_close_others(0, kept, COUNT_OF(kept));
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        open("/dev/null", O_RDWR);
    setsid();
    if (chdir("/") == 0 && getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    title_set(session->title, "sbxsh-session");
    /* What was sent to the creator's group meanwhile is not meant for us. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGTERM, SIG_DFL);
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    sigprocmask(SIG_UNBLOCK, &ending, NULL);
    if (session->listener < 0 && session->address.socket &&
        !address_claim(&session->address, &session->supervisor, &session->listener, &ignored))
        session->address.socket = NULL;
    fcntl(session->listener, F_SETFL, O_NONBLOCK);
    proxy_link_adopt(supervisor->proxy, announce, brief, supervisor);
}

void supervisor_run(struct session *session, const struct init_link *init, int creator)
{
    struct supervisor supervisor = {.session = session,
                                    .proxy = &session->proxy,
                                    .init = *init,
                                    .joins = 1,
                                    .started = time(NULL)};

    detach(&supervisor, creator);
    VEC_PUSH(session->arena, &supervisor.clients, (struct client){creator, COMMAND});
    while (serve(&supervisor))
        continue;
    proxy_link_finish(supervisor.proxy);
    address_vacate(&session->address, session->arena, supervisor.killed);
    _exit(0);
}
