#include "shell/client/session.h"

#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/base/variables.h"
#include "lib/fs/resolve.h"
#include "lib/plan/transfer.h"
#include "lib/policy/encoding.h"
#include "lib/wire/blob.h"
#include "lib/wire/daemon.h"
#include "lib/wire/init.h"
#include "lib/wire/supervisor.h"
#include "shell/exec/request.h"
#include "shell/supervisor/mask_helper.h"
#include "shell/supervisor/proxy_masks.h"
#include "shell/supervisor/session_key.h"
#include "shell/supervisor/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MOST_HELD_NOTES = 100,
    PATIENCE_MS = 60 * 1000, /* for a creator, whose proxy may take half of that over its masks */
    FAREWELL_MS = 10 * 1000,
    TURN_SECONDS = 20, /* for init to take a command */
};

/* Before the plan, which hides the folder. Without one the command still runs, as safe as ever. */
static void prepare_home(struct session *session)
{
    const char *temporary = resolve_folder(session->arena, "/tmp");
    const char *home =
        runtime_dir_path(session->arena, temporary ? temporary : "/tmp", session->caller->uid);
    struct error err;

    if (runtime_dir_prepare(home, &err)) {
        session->address.home = home;
    } else if (!session->isolated) {
        session->isolated = true;
        VEC_PUSH(
            session->arena, &session->hints,
            arena_printf(session->arena, "this command had a session of its own: %s", err.text));
    }
}

/* Fails. On a full disk a command must still be able to clear it, so it then tries again alone. */
static bool do_without_home(struct session *session)
{
    if (!session->isolated && (errno == ENOSPC || errno == EDQUOT || errno == EROFS))
        session->isolated = session->lost = true;
    return false;
}

/* Finds the session, or becomes its creator. `seed` is set if there are values to mask. */
static bool take_address(struct session *session, const mask_values *real, const char **seed,
                         struct error *err)
{
    struct arena *arena = session->arena;
    struct address *address = &session->address;
    const char *place = session->id;
    const char *name = session->id;

    session->placed = true;
    session->place_key =
        key_of_place(arena, session->policy, session->sources, session->command->plan.anchor);
    session->supplies_key =
        key_of_supplies(arena, session->policy, session->managed, session->caller);
    if (!session->isolated)
        place = session->place_key;
    if (address->home)
        address->place = path_join(arena, address->home, place);
    if (real)
        *seed =
            session->isolated ? text_draw(arena, SEED_DIGITS) : address_seed(address, arena, err);
    if (real && !*seed)
        return do_without_home(session);
    if (!address->home)
        return true;
    if (!session->isolated)
        name = key_of_session(arena, session->supplies_key, session->policy, session->caller, real,
                              real ? *seed : NULL);
    address->socket = arena_printf(arena, "%s/%s.sock", address->place, name);
    /* Only sbxctl looks for it, so that can wait for the supervisor. */
    if (session->isolated)
        return true;
    bool claimed = address_claim(address, &session->supervisor, &session->listener, err);
    session->joins = session->supervisor >= 0;
    if (claimed)
        return true;
    address->socket = NULL;
    return do_without_home(session);
}

/* Returns false if the supervisor has gone, or has not answered in time. */
static bool await(struct session *session, struct message *message, int milliseconds)
{
    errno = ETIMEDOUT;
    return poll(&(struct pollfd){session->supervisor, POLLIN, 0}, 1, milliseconds) == 1 &&
           message_receive(session->supervisor, message, MSG_DONTWAIT);
}

static bool lose(struct session *session, struct error *err)
{
    session->lost = errno == EPIPE || errno == ECONNRESET;
    return error_set(err, "cannot reach the session at %s: %m; see sbxctl sessions",
                     session->address.socket);
}

/* Returns the blob that the supervisor answers with, or -1. */
static int ask(struct session *session, enum supervisor_message question, struct error *err)
{
    struct message message;

    message_start(&message, question);
    if (message_send(session->supervisor, &message, 0) && await(session, &message, PATIENCE_MS) &&
        message.fd >= 0)
        return message.fd;
    lose(session, err);
    return -1;
}

static bool update_proxy(struct session *session, const char *seed, struct error *err)
{
    const char *ticket = variables_get(&session->caller->environment, DAEMON_TICKET_VARIABLE);

    return proxy_link_update(&session->proxy, session->policy, session->real, seed, ticket, err);
}

static void forget_proxy(struct session *session)
{
    proxy_link_forget(&session->proxy);
    if (session->real)
        VEC_EACH (value, session->real)
            explicit_bzero((char *)value->bytes, value->length);
}

static bool order_masks(void *owner, const mask_values *real, bool *joins, struct error *err)
{
    struct session *session = owner;
    const char *seed = NULL;

    if (!take_address(session, real, &seed, err))
        return false;
    *joins = session->joins;
    session->real = real;
    return session->joins || update_proxy(session, seed, err);
}

static bool collect_masks(void *owner, mask_values *masked, struct error *err)
{
    struct session *session = owner;

    if (!session->joins) {
        bool good = proxy_link_collect_masks(&session->proxy, session->arena, masked,
                                             &session->mask_warnings, err);
        session->masked = *masked;
        VEC_EACH (warning, &session->mask_warnings)
            log_line("%s", *warning);
        return good;
    }
    AUTO_CLOSE int blob = ask(session, SUPERVISOR_ASK_MASKS, err);
    return blob >= 0 && (proxy_masks_unpack(masked, session->arena, blob) ||
                         error_set(err, "cannot read the session's masks: %m"));
}

static bool recall_survey(void *owner, struct repository_cache *survey, struct error *err)
{
    struct session *session = owner;
    struct codec codec = {.arena = session->arena};

    if (!session->placed && !take_address(session, NULL, NULL, err))
        return false;
    if (!session->joins)
        return true;
    AUTO_CLOSE int blob = ask(session, SUPERVISOR_ASK_SURVEY, err);
    if (blob < 0)
        return false;
    codec.in = blob_read(session->arena, blob, INT32_MAX, NULL);
    if (codec.in)
        repository_cache_transfer(&codec, survey);
    return (codec.in && !codec.broken) ||
           error_set(err, "cannot read the session's list of repositories; see sbxctl sessions");
}

/* The plan's /tmp is in memory unless its step names a folder. */
static bool give_lasting_tmp(struct session *session, struct error *err)
{
    struct plan *plan = &session->command->plan;

    if (session->isolated || !plan->spool)
        return true;
    plan->steps.items[plan_step_at(plan, plan->spool) - plan->steps.items].text =
        path_join(session->arena, session->address.place, "tmp");
    return session->listener < 0 || address_make_tmp(&session->address, session->arena, err) ||
           do_without_home(session);
}

bool session_find(struct session *session, struct error *err)
{
    struct caller *caller = session->caller;

    session->id = session->managed->session ?: text_draw(session->arena, DAEMON_SESSION_DIGITS);
    session->supervisor = session->listener = -1;
    session->placed = session->joins = session->leaving = session->lost = false;
    session->address = (struct address){0};
    session->masker = (struct masker){session, order_masks, collect_masks, mask_helper_ask};
    session->surveyor = (struct surveyor){session, recall_survey};
    caller->surveyor = &session->surveyor;
    caller->masker = &session->masker;
    session->real = NULL;
    proxy_link_init(&session->proxy, session->arena, caller->programs, session->id,
                    &caller->environment);
    /* A core dump would land in the workspace, with all that the plan reads for the masks. */
    if (session->policy->tls_terminate.on || session->policy->masked_variables.count ||
        session->policy->masked_files.count)
        prctl(PR_SET_DUMPABLE, 0);
    prepare_home(session);
    return plan_build(&session->command->plan, session->arena, session->policy, caller, err) &&
           (session->placed || take_address(session, NULL, NULL, err)) &&
           give_lasting_tmp(session, err) &&
           (session->real || session->joins || update_proxy(session, NULL, err));
}

static bool make_pair(int *ours, int *theirs, struct error *err)
{
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_set(err, "cannot make a socket: %m; check the limit on open files");
    *ours = pair[0];
    *theirs = pair[1];
    return true;
}

static bool send_request(struct session *session, int ours, struct error *err)
{
    struct command *command = session->command;

    command->folder = command->plan.folder;
    command->environment = command->plan.environment;
    return request_send(ours, command, session->arena, err) &&
           request_send_descriptors(ours, &command->descriptors, err);
}

/* Init comes first, as the command waits for it alone. */
static bool found(struct session *session, int ours, int job, struct error *err)
{
    const struct command *command = session->command;
    struct plan_terms terms = {command->rlimits.enlists ? (size_t)command->rlimits.memory : 0,
                               false};
    AUTO_CLOSE int to_creator = -1;
    struct init_link init;

    if (!make_pair(&session->supervisor, &to_creator, err) ||
        !init_link_start(&init, session->isolated, err))
        return false;
    /* Our memory holds the variables that the command is spared. */
    prctl(PR_SET_DUMPABLE, 0);
    bool good = init_link_send_plan(&init, &command->plan, terms, err) &&
                send_request(session, ours, err) &&
                (init_link_join(&init, job, getpid()) || lose(session, err));
    /* Until the view is built init has use for two cores. */
    if (good)
        attributes_await(&command->attributes, &(struct pollfd){init.socket, POLLIN, 0}, 1, 0);
    pid_t supervisor = good ? fork() : -1;
    if (supervisor == 0)
        supervisor_run(session, &init, to_creator);
    if (good && supervisor < 0)
        good = error_set(err, "cannot start the session: %m; check the limit on processes");
    init_link_close(&init);
    if (!good)
        return false;
    io_close(&session->listener);
    forget_proxy(session);
    return true;
}

static bool join(struct session *session, int ours, int job, struct error *err)
{
    const char *policy = policy_encode(session->arena, session->policy, POLICY_WITH_PASSWORDS);
    const char *ticket = variables_get(&session->caller->environment, DAEMON_TICKET_VARIABLE);
    AUTO_CLOSE int blob = blob_make(policy, strlen(policy));
    struct message message;

    prctl(PR_SET_DUMPABLE, 0);
    if (!send_request(session, ours, err))
        return false;
    struct codec codec = {.arena = session->arena};
    plan_transfer(&codec, &session->command->plan);
    AUTO_CLOSE int plan = blob_make(codec.out.items, codec.out.count);
    if (plan < 0 || !message_send_number(session->supervisor, SUPERVISOR_PLAN, 0, plan))
        return lose(session, err);
    message_start(&message, SUPERVISOR_POLICY);
    message_put_text(&message, managed_ticket(ticket));
    message.fd = blob;
    if (blob < 0 || !message_send(session->supervisor, &message, 0) ||
        !message_send_number(session->supervisor, SUPERVISOR_JOIN, (uint32_t)getpid(), job))
        return lose(session, err);
    return true;
}

/* A init that has closed the socket has said why, or will be replaced. */
static bool let_go(int ours, struct error *err)
{
    return message_post_number(ours, INIT_GO, 0) || errno == EPIPE || errno == ECONNRESET ||
           error_set(err, "cannot start the command: %m");
}

/* A session that was stopped must hold up no command, nor keep its caller's pipes open. */
static bool await_turn(struct session *session, int ours, int job, struct error *err)
{
    struct pollfd events[] = {{ours, POLLIN, 0}, {session->supervisor, 0, 0}};

    if (attributes_await(&session->command->attributes, events, COUNT_OF(events), TURN_SECONDS) ||
        !request_withdraw(job))
        return true;
    error_format(err, ERROR_FAULT,
                 "the session has not answered in %d seconds, so this command gets one of its own; "
                 "look for a stopped sbxsh-session or sbxsh-init",
                 TURN_SECONDS);
    log_line("%s", err->text);
    session_take_leave(session, false, -1);
    io_close(&session->supervisor);
    session->isolated = session->lost = true;
    return false;
}

int session_enter(struct session *session, struct error *err)
{
    AUTO_CLOSE int ours = -1;
    AUTO_CLOSE int job = -1;

    if (!make_pair(&ours, &job, err) ||
        !(session->joins ? join(session, ours, job, err) : found(session, ours, job, err)) ||
        !let_go(ours, err) || (session->joins && !await_turn(session, ours, job, err)))
        return -1;
    return io_take(&ours);
}

static void release_notes(struct session *session)
{
    VEC_EACH (note, &session->held)
        log_line("%s", *note);
    session->held.count = 0;
}

/* A request for approval cannot wait for the terminal: it would have run out by then. */
static void pass_on(struct session *session, const char *note)
{
    if (!notes_record(session->notes, note))
        return;
    if (!session->holds_notes || !strncmp(note, "waiting ", strlen("waiting "))) {
        log_line("%s", note);
    } else if (!string_list_has(&session->held, note)) {
        if (session->held.count == MOST_HELD_NOTES)
            release_notes(session);
        VEC_PUSH(session->arena, &session->held, arena_strdup(session->arena, note));
    }
}

void session_hold_notes(struct session *session, bool hold)
{
    session->holds_notes = hold;
    if (!hold)
        release_notes(session);
}

static bool hear(struct session *session, int milliseconds)
{
    struct message message;

    if (!await(session, &message, milliseconds))
        return false;
    if (message.type == SUPERVISOR_NOTICE)
        pass_on(session, message_get_text(&message));
    else if (message.type == SUPERVISOR_WELCOME)
        session->id = arena_strdup(session->arena, message_get_text(&message));
    return true;
}

void session_hear(struct session *session)
{
    while (hear(session, 0))
        continue;
    if (errno != ETIMEDOUT && errno != EINTR)
        io_close(&session->supervisor);
}

void session_take_leave(struct session *session, bool fits, int terminal)
{
    if (session->supervisor >= 0 && !session->leaving)
        message_send_number(session->supervisor, fits ? SUPERVISOR_LEAVE : SUPERVISOR_RETIRE, 0,
                            terminal);
    session->leaving = true;
}

void session_leave(struct session *session, bool fits, int terminal)
{
    session_hold_notes(session, false);
    session_take_leave(session, fits, terminal);
    while (session->supervisor >= 0 && hear(session, FAREWELL_MS))
        continue;
    io_close(&session->supervisor);
    proxy_link_stop(&session->proxy);
    if (session->listener >= 0)
        address_vacate(&session->address, session->arena, false);
    io_close(&session->listener);
}
