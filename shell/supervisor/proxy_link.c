#include "shell/supervisor/proxy_link.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/variables.h"
#include "lib/daemon/link.h"
#include "lib/daemon/secret_command.h"
#include "lib/policy/encoding.h"
#include "lib/wire/blob.h"
#include "lib/wire/daemon.h"
#include "shell/supervisor/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* A proxy that dies is replaced. One that keeps dying leaves the session with no network. */
    START_LIMIT = 5,
    ANSWER_SECONDS = 30,
    /* Commands can keep the proxy busy, and must not hold up changes of policy that way. */
    CATCH_UP_MS = 1000,
    CATCH_UP_WINDOW_MS = 10 * 1000,
    DRAIN_MS = 10 * 1000, /* the proxy gives itself less */
};

/* What a mask's command needs to find its settings and the keyring. */
static const char *const command_names[] = {"HOME", "USER", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR",
                                            "DBUS_SESSION_BUS_ADDRESS"};

void proxy_link_stop(struct proxy_link *link)
{
    io_close(&link->daemon);
    io_close(&link->control);
    if (link->pid > 0) {
        kill(link->pid, SIGKILL);
        waitpid(link->pid, NULL, 0);
    }
    link->pid = 0;
    link->serving = false;
}

static bool open_control(struct proxy_link *link, struct error *err)
{
    int pair[2];

    if (link->enrolled) {
        link->control = managed_open_proxy(&link->daemon, link->session, link->ticket, err);
        return link->control >= 0;
    }
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_set(err, "cannot make a socket: %m; check the limit on open files");
    link->control = pair[0];
    /* In a process session of its own, the proxy is spared the signals that are meant for the job.
     */
    link->pid = helper_spawn(link->program, (const char *[]){"sbxproxy", NULL}, (char *[]){NULL},
                             (int[]){-1, -1, -1, pair[1]}, PROXY_AUTHORITY_FD + 1);
    io_close(&pair[1]);
    return link->pid > 0 ||
           error_set(err, "cannot start %s: %m; install sbxsh again", link->program);
}

static bool take_failure(struct message *message, struct error *err)
{
    uint32_t kind = message_get_number(message);

    error_format(err, kind == ERROR_REFUSED ? ERROR_REFUSED : ERROR_FAULT, "%s",
                 message_get_text(message));
    return false;
}

/* A proxy that has stopped listening may have said why. */
static bool explain(const struct proxy_link *link, struct error *err)
{
    struct message message;

    error_format(err, ERROR_FAULT, "cannot set up the proxy: %m");
    while (message_receive(link->control, &message, MSG_DONTWAIT)) {
        io_close(&message.fd);
        if (message.type == PROXY_FAILED)
            return take_failure(&message, err);
    }
    return false;
}

static void run_command(const struct proxy_link *link, struct message *message)
{
    const char *name = message_get_text(message);
    struct arena arena = {0};
    string_list argv = {0};

    VEC_EACH (value, &link->real)
        if (value->kind == VALUE_COMMAND && !strcmp(value->name, name))
            argv = string_list_split(&arena, value->bytes, value->length);
    secret_command_run(message->fd, &argv, &link->command_variables, false);
    arena_free(&arena);
}

/* For all that is no part of an answer that someone waits for. */
static void handle(struct proxy_link *link, struct message *message)
{
    if (message->type == PROXY_FAILED)
        message_get_number(message);
    if ((message->type == PROXY_NOTICE || message->type == PROXY_FAILED) && link->announce) {
        const char *text = message_get_text(message);
        link->announce(link->owner, message_complete(message) ? "" : message_get_text(message),
                       text);
    }
    if (message->type == PROXY_WAITING && link->announce_wait)
        link->announce_wait(link->owner, message_get_text(message));
    if (message->type == PROXY_ASK)
        approval_workers_assign(&link->approval_workers, message, link->brief, link->owner);
    if (message->type == PROXY_WHOSE && link->whose)
        link->whose(link->owner, message);
    if (message->type == PROXY_WHO && link->who)
        link->who(link->owner, message);
    if (message->type == PROXY_EVENT && link->records)
        records_proxy_event(link->records, message);
    if (message->type == PROXY_RUN)
        run_command(link, message);
    if (message->type == PROXY_READY && message->fd >= 0) {
        io_close(&link->kept_authority);
        link->kept_authority = io_take(&message->fd);
    }
    if (message->type == PROXY_PADDED) {
        arena_free(&link->padded_arena);
        link->padded = blob_read(&link->padded_arena, message->fd, PROXY_FILE_LIMIT, NULL);
    }
    link->masks_changed |= message->type == PROXY_CHANGED;
    io_close(&message->fd);
}

static void take_messages(struct proxy_link *link)
{
    struct message message;

    if (link->control < 0)
        return;
    while (message_receive(link->control, &message, MSG_DONTWAIT))
        handle(link, &message);
    if (errno != EAGAIN)
        proxy_link_stop(link);
}

/* A client that distrusts the authority says so in its last packet, and waits for no answer. */
void proxy_link_hear(struct proxy_link *link)
{
    long began = clock_now();
    int ends[2] = {-1, -1};
    struct message message;

    if (began >= link->window_end) {
        link->window_end = began + CATCH_UP_WINDOW_MS;
        link->waited_ms = 0;
    }
    long deadline = began + CATCH_UP_MS - link->waited_ms;
    if (link->serving && link->seed && pipe2(ends, O_CLOEXEC) == 0) {
        message_start(&message, PROXY_CATCH_UP);
        message_put_text(&message, "");
        message.fd = ends[1];
        message_send(link->control, &message, MSG_DONTWAIT);
        io_close(&ends[1]);
    }
    struct pollfd events[] = {{ends[0], POLLIN, 0}, {link->control, POLLIN, 0}};
    while (ends[0] >= 0 && link->control >= 0 && clock_until(deadline) &&
           poll(events, COUNT_OF(events), clock_until(deadline)) > 0 && !events[0].revents)
        take_messages(link);
    io_close(&ends[0]);
    link->waited_ms += clock_now() - began;
    take_messages(link);
}

static bool take_answer(struct arena *arena, struct message *message, mask_values *masked)
{
    struct mask_value answer = {.kind = message_get_number(message)};

    answer.name = arena_strdup(arena, message_get_text(message));
    if (message->fd >= 0)
        answer.bytes = blob_read(arena, message->fd, PROXY_BLOB_LIMIT, &answer.length);
    VEC_PUSH(arena, masked, answer);
    return message->fd < 0 || answer.bytes;
}

bool proxy_link_collect_masks(struct proxy_link *link, struct arena *arena, mask_values *masked,
                              string_list *warnings, struct error *err)
{
    size_t earlier_warnings = warnings->count;
    struct message message;

    for (masked->count = 0;;) {
        if (poll(&(struct pollfd){link->control, POLLIN, 0}, 1, ANSWER_SECONDS * 1000) == 0)
            return error_set(err, "the proxy made no masks in %d seconds; simplify their patterns",
                             ANSWER_SECONDS);
        if (!message_receive(link->control, &message, 0))
            return explain(link, err);
        if (message.type == PROXY_FAILED) {
            /* It is about to end, and the next command must hear the same from a new one. */
            proxy_link_stop(link);
            return take_failure(&message, err);
        }
        if (message.type == PROXY_WARNING)
            VEC_PUSH(arena, warnings, arena_strdup(arena, message_get_text(&message)));
        bool taken = message.type != PROXY_MASKED || take_answer(arena, &message, masked);
        handle(link, &message);
        if (!taken)
            return explain(link, err);
        if (message.type != PROXY_READY)
            continue;
        if (message_get_number(&message) == link->serial)
            break;
        /* That was the answer to an earlier question. */
        masked->count = 0;
        warnings->count = earlier_warnings;
    }
    const char *refusal = message_get_text(&message);
    link->masks_changed = false;
    return !*refusal || error_refuse(err, "%s", refusal);
}

/* With a ticket the logins' values count among these too, in an order that only the proxy knew. */
static bool send_seen(const struct proxy_link *link)
{
    VEC_EACH (value, &link->seen)
        if (link->serial && !*link->ticket &&
            !proxy_send_seen(link->control, value->kind, value->name, value->bytes))
            return false;
    return true;
}

static bool send_batch(struct proxy_link *link, bool wants_answer, bool is_first)
{
    const char *padded = is_first ? link->padded : NULL;
    struct message message;

    /* The policy goes first: a new proxy looks at it before it confines itself. */
    if (!proxy_send_encoded_policy(link->control, link->encoded_policy) ||
        (is_first && !send_seen(link)))
        return false;
    VEC_EACH (value, &link->real)
        if (!proxy_send_value(link->control, value->kind, value->name, value->bytes, value->length))
            return false;
    if (padded && !proxy_send_value(link->control, VALUE_PADDED, "", padded, strlen(padded)))
        return false;
    message_start(&message, PROXY_MASK);
    message_put_text(&message, link->seed ?: "");
    message_put_number(&message, wants_answer ? ++link->serial : 0);
    message.fd = link->kept_authority;
    return message_send(link->control, &message, 0);
}

/* A proxy that takes an authority over empties the pipe, and its answer brings a new one. */
static bool start(struct proxy_link *link, struct error *err)
{
    if (++link->starts > START_LIMIT)
        return error_set(err, "%s keeps ending; run the command again", link->program);
    link->may_lack_login = link->serial != 0 && *link->ticket;
    if (open_control(link, err) &&
        (send_batch(link, link->seed != NULL, true) || explain(link, err)))
        return true;
    proxy_link_stop(link);
    return false;
}

void proxy_link_init(struct proxy_link *link, struct arena *arena, const char *programs,
                     const char *session, const string_list *environment)
{
    *link = (struct proxy_link){.arena = arena,
                                .program = path_join(arena, programs, "sbxproxy"),
                                .session = session,
                                .control = -1,
                                .daemon = -1,
                                .kept_authority = -1};
    for (size_t i = 0; i < COUNT_OF(command_names); i++) {
        const char *value = variables_get(environment, command_names[i]);
        if (value)
            variables_set(&link->command_variables, arena, command_names[i], value);
    }
}

static void wipe(mask_values *values)
{
    VEC_EACH (value, values)
        explicit_bzero((char *)value->bytes, value->length);
    *values = (mask_values){0};
}

static struct mask_value copy_value(struct arena *arena, struct mask_value value)
{
    value.name = arena_strdup(arena, value.name);
    value.bytes = arena_strndup(arena, value.bytes, value.length);
    return value;
}

static void remember(struct proxy_link *link, const struct mask_value *value)
{
    if ((value->kind != VALUE_VARIABLE && value->kind != VALUE_GH) ||
        value->length > PROXY_VARIABLE_LIMIT || link->seen.count == PROXY_SEEN_LIMIT)
        return;
    VEC_EACH (seen, &link->seen)
        if (seen->kind == value->kind && !strcmp(seen->name, value->name) &&
            !strcmp(seen->bytes, value->bytes))
            return;
    VEC_PUSH(link->arena, &link->seen, copy_value(link->arena, *value));
}

static void keep_ticket(struct proxy_link *link, const char *ticket)
{
    snprintf(link->ticket, sizeof(link->ticket), "%s", managed_ticket(ticket));
}

static void keep(struct proxy_link *link, const struct policy *policy, const mask_values *real)
{
    struct arena arena = {0};
    mask_values copies = {0};

    for (size_t i = 0; real && i < real->count; i++) {
        VEC_PUSH(&arena, &copies, copy_value(&arena, real->items[i]));
        remember(link, &real->items[i]);
    }
    wipe(&link->real);
    arena_free(&link->latest);
    link->encoded_policy = policy_encode(&arena, policy, POLICY_WITH_PASSWORDS);
    link->real = copies;
    link->latest = arena;
    link->enrolled = policy->enrolled;
}

/* Whether /etc/resolv.conf has come to lead to another file. */
static bool follow_resolver_file(struct proxy_link *link)
{
    char path[PATH_MAX];

    if (!realpath("/etc/resolv.conf", path) ||
        (link->resolver_file && !strcmp(link->resolver_file, path)))
        return false;
    link->resolver_file = arena_strdup(link->arena, path);
    return true;
}

bool proxy_link_update(struct proxy_link *link, const struct policy *policy,
                       const mask_values *real, const char *seed, const char *ticket,
                       struct error *err)
{
    /* The proxy may be blocked on what it has to say. */
    take_messages(link);
    /* A proxy prepares for either of these before it confines itself, or never. */
    if (follow_resolver_file(link) || (policy->ssh_keys.count && !link->has_ssh_keys))
        proxy_link_stop(link);
    link->has_ssh_keys = policy->ssh_keys.count;
    keep(link, policy, real);
    keep_ticket(link, ticket);
    if (real && !link->seed)
        link->seed = arena_strdup(link->arena, seed);
    link->masks_changed = false;
    link->starts = 0;
    /* A proxy that cannot be brought up to date is replaced. */
    if (link->control >= 0 && (link->daemon >= 0) == link->enrolled &&
        (link->daemon < 0 || managed_refresh_proxy(link->daemon, link->ticket)) &&
        send_batch(link, real != NULL, false))
        return true;
    proxy_link_stop(link);
    return !real || start(link, err);
}

void proxy_link_forget(struct proxy_link *link)
{
    io_close(&link->control);
    io_close(&link->daemon);
    io_close(&link->kept_authority);
    link->pid = 0;
    wipe(&link->real);
    wipe(&link->seen);
}

void proxy_link_adopt(struct proxy_link *link, proxy_announcer *announce,
                      approval_worker_policy_bundle *brief, void *owner)
{
    /* The creator's child is not ours to wait for, and its id may pass to another. */
    link->pid = 0;
    link->announce = announce;
    link->brief = brief;
    link->owner = owner;
}

bool proxy_link_greet(struct proxy_link *link, const char *ticket)
{
    bool has_other_values =
        link->seed && strncmp(link->ticket, managed_ticket(ticket), DAEMON_TICKET_COMMON) != 0;

    has_other_values |= link->may_lack_login;
    link->may_lack_login = false;
    /* It names the same values, but the earlier login may have ended. */
    if (!has_other_values)
        keep_ticket(link, ticket);
    link->starts = 0;
    if (link->serving && !message_post(link->control, PROXY_COMMAND, "") && errno != EAGAIN)
        proxy_link_stop(link);
    return has_other_values || link->masks_changed;
}

static bool hand_over_listeners(struct proxy_link *link, struct error *err)
{
    VEC_EACH (listener, &link->listeners)
        if (!message_send_number(link->control, PROXY_LISTENER, listener->kind, listener->fd))
            return explain(link, err);
    link->serving = proxy_send_bare(link->control, PROXY_SERVE);
    return link->serving || explain(link, err);
}

void proxy_link_add_listener(struct proxy_link *link, int fd, uint32_t kind)
{
    VEC_PUSH(link->arena, &link->listeners, (struct proxy_listener){fd, kind});
    if (link->serving && !(message_send_number(link->control, PROXY_LISTENER, kind, fd) &&
                           proxy_send_bare(link->control, PROXY_SERVE)))
        proxy_link_stop(link);
}

static bool has_connection(const struct proxy_link *link)
{
    VEC_EACH (listener, &link->listeners)
        if (poll(&(struct pollfd){listener->fd, POLLIN, 0}, 1, 0) == 1)
            return true;
    return false;
}

int proxy_link_socket(const struct proxy_link *link, size_t index)
{
    if (link->control >= 0 && index-- == 0)
        return link->control;
    return !link->serving && index < link->listeners.count ? link->listeners.items[index].fd : -1;
}

bool proxy_link_serve(struct proxy_link *link)
{
    struct error err;

    take_messages(link);
    if (link->serving || !has_connection(link) ||
        ((link->control >= 0 || start(link, &err)) && hand_over_listeners(link, &err)))
        return true;
    link->announce(link->owner, "",
                   arena_printf(link->arena, "this session has no network: %s", err.text));
    proxy_link_stop(link);
    while (link->listeners.count)
        io_close(&link->listeners.items[--link->listeners.count].fd);
    return false;
}

void proxy_link_finish(struct proxy_link *link)
{
    /* A command may have connected, written and exited before it was noticed. */
    proxy_link_serve(link);
    proxy_link_hear(link);
    if (link->enrolled)
        io_close(&link->control);
    else
        shutdown(link->control, SHUT_WR);
}

void proxy_link_drain(struct proxy_link *link)
{
    long deadline = clock_now() + DRAIN_MS;

    link->announce = NULL;
    while (link->control >= 0 && clock_until(deadline) &&
           poll(&(struct pollfd){link->control, POLLIN, 0}, 1, clock_until(deadline)) == 1)
        take_messages(link);
}
