#include "shell/supervisor/supervisor.h"

#include "lib/base/io.h"
#include "lib/plan/transfer.h"
#include "lib/wire/authority.h"
#include "lib/wire/blob.h"
#include "lib/wire/init.h"
#include "lib/wire/supervisor.h"
#include "shell/client/approval.h"
#include "shell/supervisor/session_key.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

struct guest {
    int fd; /* -1 once it has gone */
    enum {
        CALLER,
        COMMAND,
        MOURNER,
        TERMINAL
    } role;
};

struct steward {
    struct session *session;
    struct proxy_link *proxy;
    int keeper;
    pid_t keeper_pid;
    time_t started;
    bool built;
    bool retired;
    bool killed;
    VEC(struct guest) guests;
    VEC(struct pollfd) events;
};

/* The proxy cannot tell whose connection it refused, so every running command is told. */
static void announce(void *owner, const char *text)
{
    struct steward *steward = owner;

    VEC_EACH (guest, &steward->guests)
        if (guest->role == COMMAND)
            message_post(guest->fd, STEWARD_NOTICE, text);
}

static bool brief(void *owner, struct hearing *hearing, struct error *err)
{
    const struct session *session = ((struct steward *)owner)->session;

    hearing->request.session = session->id;
    hearing->request.folder = session->command->plan.anchor;
    return approval_prepare(hearing, session->policy, session->sources, err);
}

static void retire(struct steward *steward)
{
    struct session *session = steward->session;

    if (!steward->retired)
        berth_step_aside(&session->berth, session->arena, session->id);
    steward->retired = true;
}

/* Whether its founder's command, run now, would get another session. */
static bool is_stale(const struct steward *steward)
{
    const struct session *session = steward->session;
    struct policy_sources sources = *session->sources;
    struct managed_link managed = {.socket = -1};
    struct arena arena = {0};
    struct policy policy;
    struct error err;

    bool current =
        !steward->retired && managed_connect(&managed, &sources, &arena, &err) &&
        (managed.socket >= 0) == session->policy->enrolled &&
        policy_load(&policy, &arena, &sources, &err) &&
        !strcmp(session->place_key,
                key_of_place(&arena, &policy, &sources, session->command->plan.anchor)) &&
        !strcmp(session->supplies_key, key_of_supplies(&arena, &policy, &managed, session->caller));
    io_close(&managed.socket);
    arena_free(&arena);
    return !current;
}

static bool describe(const struct steward *steward, int socket)
{
    const struct session *session = steward->session;
    struct message message;
    uint32_t commands = 0;

    VEC_EACH (guest, &steward->guests)
        commands += guest->role == COMMAND && guest->fd >= 0;
    message_start(&message, STEWARD_DESCRIPTION);
    message_put_text(&message, session->id);
    message_put_text(&message, session->command->plan.anchor);
    message_put_number(&message, (uint32_t)steward->started);
    message_put_number(&message, (uint32_t)steward->keeper_pid);
    message_put_number(&message, commands);
    message_put_number(&message, is_stale(steward));
    message_put_number(&message, session->isolated);
    return message_send(socket, &message, MSG_DONTWAIT);
}

static bool hand_parcel(int socket, enum steward_message type, int parcel)
{
    struct message message;

    message_start(&message, type);
    message.fd = parcel;
    return parcel >= 0 && message_send(socket, &message, MSG_DONTWAIT);
}

static bool recite_masks(const struct steward *steward, int socket)
{
    AUTO_CLOSE int parcel = proxy_link_recite(steward->proxy);

    return hand_parcel(socket, STEWARD_MASKS, parcel);
}

static bool recite_survey(const struct steward *steward, int socket)
{
    struct arena arena = {0};
    struct codec codec = {.arena = &arena};

    survey_transfer(&codec, &steward->session->command->plan.survey);
    AUTO_CLOSE int parcel = parcel_make(codec.out.items, codec.out.count);
    arena_free(&arena);
    return hand_parcel(socket, STEWARD_SURVEY, parcel);
}

/* The proxy has a command's host rules before the keeper has the command. */
static bool take_policy(struct steward *steward, struct message *message)
{
    struct arena arena = {0};
    const char *ticket = message_get_text(message);
    const char *policy = parcel_read(&arena, message->fd, PROXY_PARCEL_LIMIT, NULL);

    if (policy)
        proxy_link_greet(steward->proxy, policy, ticket);
    arena_free(&arena);
    return policy != NULL;
}

static bool admit(struct steward *steward, struct guest *guest, int job)
{
    const time_t day = 24L * 60 * 60;

    /* Running programs would never read a renewed CA, so the session makes way on its last day. */
    if (steward->proxy->kept_authority >= 0 && time(NULL) - steward->started > (CA_DAYS - 1) * day)
        retire(steward);
    guest->role = COMMAND;
    return !steward->retired && !steward->killed &&
           message_post(guest->fd, STEWARD_WELCOME, steward->session->id) &&
           message_send_number(steward->keeper, KEEPER_JOIN, 0, job);
}

/* Returns whether the guest stays. */
static bool obey(struct steward *steward, struct guest *guest, struct message *message)
{
    switch (message->type) {
    case STEWARD_DESCRIBE:
        return describe(steward, guest->fd);
    case STEWARD_END:
        steward->killed = true;
        shutdown(steward->keeper, SHUT_WR);
        guest->role = MOURNER;
        return true;
    case STEWARD_ASK_MASKS:
        return recite_masks(steward, guest->fd);
    case STEWARD_ASK_SURVEY:
        return recite_survey(steward, guest->fd);
    case STEWARD_POLICY:
        return take_policy(steward, message);
    case STEWARD_JOIN:
        return admit(steward, guest, message->fd);
    case STEWARD_RETIRE:
        retire(steward);
        return false;
    case STEWARD_LEAVE:
        proxy_link_hear(steward->proxy);
        if (message->fd < 0)
            return false;
        /* Background processes would get errors for what they write to a closed terminal. */
        io_close(&guest->fd);
        *guest = (struct guest){io_take(&message->fd), TERMINAL};
        return true;
    default:
        return false;
    }
}

static void serve_guest(struct steward *steward, struct guest *guest)
{
    struct message message;
    bool stays;

    if (guest->role == TERMINAL) {
        ssize_t got = read(guest->fd, message.bytes, sizeof(message.bytes));
        stays = got > 0 || (got < 0 && errno == EAGAIN);
    } else if (message_receive(guest->fd, &message, MSG_DONTWAIT)) {
        stays = obey(steward, guest, &message);
        io_close(&message.fd);
    } else {
        stays = errno == EAGAIN;
    }
    if (!stays)
        io_close(&guest->fd);
}

static void welcome(struct steward *steward)
{
    struct session *session = steward->session;
    int fd = accept4(session->listener, NULL, NULL, SOCK_CLOEXEC);

    if (fd >= 0)
        VEC_PUSH(session->arena, &steward->guests, (struct guest){fd, CALLER});
    else if (errno != EAGAIN)
        usleep(10 * 1000); /* out of descriptors, with the socket still ready */
}

/* Returns whether the keeper is still there. */
static bool hear_keeper(struct steward *steward)
{
    struct message message;

    if (!message_receive(steward->keeper, &message, 0))
        return false;
    if (message.type == KEEPER_LISTENER)
        VEC_PUSH(steward->session->arena, &steward->proxy->listeners,
                 (struct proxy_listener){message.fd, message_get_number(&message)});
    steward->built |= message.type == KEEPER_BUILT;
    return true;
}

static void wait_for(struct steward *steward, int fd)
{
    VEC_PUSH(steward->session->arena, &steward->events, (struct pollfd){fd, POLLIN, 0});
}

static bool serve(struct steward *steward)
{
    enum {
        KEEPER,
        DOOR,
        GUESTS
    };
    size_t guests = 0;

    steward->events.count = 0;
    wait_for(steward, steward->keeper);
    wait_for(steward, steward->session->listener);
    VEC_EACH (guest, &steward->guests)
        if (guest->fd >= 0) {
            steward->guests.items[guests++] = *guest;
            wait_for(steward, guest->fd);
        }
    steward->guests.count = guests;
    for (size_t i = 0; steward->built && proxy_link_socket(steward->proxy, i) >= 0; i++)
        wait_for(steward, proxy_link_socket(steward->proxy, i));

    const struct pollfd *events = steward->events.items;
    if (poll(steward->events.items, steward->events.count, -1) < 0)
        return errno == EINTR;
    bool called = false;
    for (size_t i = GUESTS + guests; i < steward->events.count; i++)
        called |= events[i].revents != 0;
    if (called && !proxy_link_serve(steward->proxy))
        retire(steward);
    for (size_t i = 0; i < guests; i++)
        if (events[GUESTS + i].revents)
            serve_guest(steward, &steward->guests.items[i]);
    if (events[DOOR].revents)
        welcome(steward);
    return !events[KEEPER].revents || hear_keeper(steward);
}

/* Nothing of the founder's may stay open: its caller waits for the end of its output. */
static void detach(struct steward *steward, int founder)
{
    struct session *session = steward->session;
    int kept[] = {steward->keeper,        founder,
                  session->listener,      steward->proxy->control,
                  steward->proxy->daemon, steward->proxy->kept_authority};
    struct rlimit files;
    struct error ignored; /* an isolated session then runs unlisted */
    sigset_t ending;

    io_close_others(0, kept, COUNT_OF(kept));
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        open("/dev/null", O_RDWR);
    setsid();
    if (chdir("/") == 0 && getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    title_set(session->title, "sbxsh-steward");
    /* What was sent to the founder's group meanwhile is not meant for us. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGTERM, SIG_DFL);
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    sigprocmask(SIG_UNBLOCK, &ending, NULL);
    if (session->listener < 0 && session->berth.socket &&
        !berth_claim(&session->berth, &session->steward, &session->listener, &ignored))
        session->berth.socket = NULL;
    fcntl(session->listener, F_SETFL, O_NONBLOCK);
    proxy_link_adopt(steward->proxy, announce, brief, steward);
}

void steward_run(struct session *session, pid_t keeper_pid, int keeper, int founder)
{
    struct steward steward = {.session = session,
                              .proxy = &session->proxy,
                              .keeper = keeper,
                              .keeper_pid = keeper_pid,
                              .started = time(NULL)};

    detach(&steward, founder);
    VEC_PUSH(session->arena, &steward.guests, (struct guest){founder, COMMAND});
    while (serve(&steward))
        continue;
    proxy_link_finish(steward.proxy);
    berth_vacate(&session->berth, session->arena, steward.killed);
    _exit(0);
}
