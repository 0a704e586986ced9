#include "proxy/mask/commands.h"

#include "lib/base/io.h"
#include "lib/credentials/nature.h"
#include "lib/wire/blob.h"
#include "lib/wire/proxy.h"
#include "proxy/mask/command_output.h"
#include "proxy/memory.h"

#include <errno.h>
#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <time.h>

enum {
    SECOND = 1000,
    SHORTEST_PAUSE = SECOND / 4,
    LONGEST_RETRY = 30 * SECOND,
    SPARE_SHARE = 5, /* a fifth of a value's life is left for getting the next */
};

/* Not the monotonic clock, which stands still while the machine sleeps. */
static long wall_clock(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

static void wake_waiters(struct commands *commands)
{
    struct command_waiter *waiter;

    LIST_FOREACH(waiter, &commands->waiters, siblings)
    event_active(waiter->event, 0, 0);
}

/* The authority ends the program when the socket closes. */
static void hang_up(struct secret_command *command)
{
    if (!command->run)
        return;
    AUTO_CLOSE int socket = event_get_fd(command->run);
    event_free(command->run);
    command->run = NULL;
}

/* `cause` is NULL for a run that gave a value. */
static void note_end(struct secret_command *command, const char *cause)
{
    hang_up(command);
    snprintf(command->cause, sizeof(command->cause), "%s", cause ?: "");
    command->ended = ++command->all->endings;
    command->ended_at = wall_clock();
    if (cause) {
        long pause = MIN((long)SECOND << MIN(command->failures, 8U), (long)LONGEST_RETRY);
        /* While the value is good, there is a further try before it expires. */
        if (command->value && command->expires)
            pause = MIN(pause, MAX((command->expires - command->ended_at) / 2, SHORTEST_PAUSE));
        command->due = command->ended_at + pause;
    }
    command->failures = cause ? command->failures + 1 : 0;
}

static void schedule_refresh(struct secret_command *command, long printed_expiry, long now)
{
    long life = printed_expiry - now;
    long refresh = command->refresh;
    long grace = MAX(refresh / SPARE_SHARE, MIN(refresh, (long)PROXY_RUN_SECONDS * SECOND));

    command->expires = printed_expiry ?: refresh ? now + refresh + grace : 0;
    command->due = refresh ? now + refresh : 0;
    if (printed_expiry) {
        long spare = MAX(life / SPARE_SHARE, MIN(life / 2, (long)PROXY_RUN_SECONDS * SECOND));
        long due = now + MAX(life - spare, SHORTEST_PAUSE);
        command->due = refresh ? MIN(command->due, due) : due;
    }
}

/* Returns NULL, or why the run has failed. */
static const char *take_answer(struct secret_command *command, struct message *message)
{
    struct arena arena = {0};
    struct command_output output;
    size_t length;
    long now = wall_clock();

    if (message->type != PROXY_OUTPUT) {
        message_get_number(message);
        return message_get_text(message);
    }
    const char *text = blob_read(&arena, message->fd, PROXY_FILE_LIMIT, &length);
    const char *problem =
        text ? command_output_read(&output, &arena, text, length, command->is_token, now)
             : "its output was lost";
    /* `curl ... | jq -r .token` prints "null" for an API's error, and exits with 0. */
    if (!problem && command->is_token && nature_of(output.value, "", true) != NATURE_SECRET)
        problem = "it printed a value that is " NATURE_PROBLEM;
    if (problem) {
        arena_free(&arena);
        return problem;
    }
    arena_free(&command->value_arena);
    command->value_arena = arena;
    command->value = output.value;
    schedule_refresh(command, output.expires, now);
    return NULL;
}

static void tick(struct commands *commands, bool changed);

static void on_answer(evutil_socket_t fd, short what, void *data)
{
    struct secret_command *command = data;
    struct message message;

    (void)what;
    if (message_receive(fd, &message, MSG_DONTWAIT)) {
        note_end(command, take_answer(command, &message));
        io_close(&message.fd);
    } else if (errno != EAGAIN) {
        note_end(command, "it could not be started");
    } else {
        return;
    }
    tick(command->all, true);
}

static void start(struct secret_command *command)
{
    struct message message;
    int pair[2] = {-1, -1};

    message_start(&message, PROXY_RUN);
    message_put_text(&message, command->name);
    bool made = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) == 0;
    message.fd = pair[1];
    if (made && message_send(command->all->authority, &message, MSG_DONTWAIT)) {
        command->run = memory_require(event_new(command->all->events, io_take(&pair[0]),
                                                EV_READ | EV_PERSIST, on_answer, command));
        event_add(command->run, NULL);
    } else {
        note_end(command, "it could not be asked for");
    }
    io_close(&pair[0]);
    io_close(&pair[1]);
}

static void on_timer(evutil_socket_t fd, short what, void *data)
{
    (void)fd;
    (void)what;
    tick(data, false);
}

/* Looks each second at least, as libevent's timers miss the time that the machine has slept. */
static void set_timer(struct commands *commands)
{
    const struct secret_command *command;
    long now = wall_clock();
    long pause = SECOND;

    if (commands->is_stopped || LIST_EMPTY(&commands->list))
        return;
    LIST_FOREACH(command, &commands->list, siblings)
    {
        if (command->due && !command->run)
            pause = MIN(pause, command->due - now);
        if (command->expires && command->value)
            pause = MIN(pause, command->expires - now);
    }
    pause = MAX(pause, 1);
    if (!commands->timer)
        commands->timer = memory_require(evtimer_new(commands->events, on_timer, commands));
    event_add(commands->timer, &(struct timeval){pause / SECOND, pause % SECOND * 1000});
}

static void tick(struct commands *commands, bool changed)
{
    struct secret_command *command;
    long now = wall_clock();

    LIST_FOREACH(command, &commands->list, siblings)
    {
        if (command->value && command->expires && now >= command->expires) {
            command->value = NULL;
            changed = true;
        }
        if (!command->run && command->due && now >= command->due && !commands->is_stopped)
            start(command);
    }
    if (changed) {
        commands->changed(commands->owner);
        wake_waiters(commands);
    }
    set_timer(commands);
}

static void on_change(evutil_socket_t fd, short what, void *data)
{
    struct commands *commands = data;

    (void)fd;
    (void)what;
    commands->is_change_due = false;
    tick(commands, true);
}

void commands_announce_change(struct commands *commands)
{
    if (commands->is_change_due || commands->is_stopped)
        return;
    commands->is_change_due = true;
    if (event_base_once(commands->events, -1, EV_TIMEOUT, on_change, commands, NULL) != 0)
        memory_exhausted();
}

static void drop(struct secret_command *command)
{
    wake_waiters(command->all);
    hang_up(command);
    arena_free(&command->value_arena);
    arena_free(&command->arena);
    free(command);
}

struct secret_command *commands_find(const struct commands *commands, const char *name)
{
    struct secret_command *command;

    LIST_FOREACH(command, &commands->list, siblings)
    if (!strcmp(command->name, name))
        break;
    return command;
}

static const char *identify(struct arena *arena, const struct policy_mask *entry, bool is_token)
{
    const char *identity = arena_printf(arena, "%d %ld", is_token, entry->refresh);

    VEC_EACH (word, &entry->command)
        identity = arena_printf(arena, "%s %zu %s", identity, strlen(*word), *word);
    return identity;
}

const struct secret_command *commands_want(struct commands *commands, const char *name,
                                           const struct policy_mask *entry, bool is_token)
{
    struct arena arena = {0};
    const char *identity = identify(&arena, entry, is_token);
    struct secret_command *command = commands_find(commands, name);

    if (command && !strcmp(command->identity, identity)) {
        arena_free(&arena);
        command->is_wanted = true;
        return command;
    }
    /* One that has changed stays behind its successor in the list, until the sweep. */
    name = arena_strdup(&arena, name);
    command = memory_new(sizeof(*command));
    *command = (struct secret_command){.all = commands,
                                       .arena = arena,
                                       .name = name,
                                       .identity = identity,
                                       .refresh = entry->refresh * SECOND,
                                       .is_token = is_token,
                                       .is_wanted = true};
    LIST_INSERT_HEAD(&commands->list, command, siblings);
    start(command);
    return command;
}

void commands_sweep(struct commands *commands)
{
    struct secret_command *command = LIST_FIRST(&commands->list);

    LIST_INIT(&commands->list);
    for (struct secret_command *next; command; command = next) {
        next = LIST_NEXT(command, siblings);
        if (!command->is_wanted) {
            drop(command);
            continue;
        }
        command->is_wanted = false;
        LIST_INSERT_HEAD(&commands->list, command, siblings);
    }
    set_timer(commands);
}

void commands_hurry(struct secret_command *command)
{
    if (!command->run && !command->all->is_stopped && wall_clock() - command->ended_at >= SECOND)
        start(command);
}

static void on_wake(evutil_socket_t fd, short what, void *data)
{
    const struct command_waiter *waiter = data;

    (void)fd;
    (void)what;
    waiter->wake(waiter->owner);
}

void commands_wait(struct commands *commands, struct command_waiter *waiter)
{
    if (waiter->event)
        return;
    waiter->event = memory_require(event_new(commands->events, -1, 0, on_wake, waiter));
    LIST_INSERT_HEAD(&commands->waiters, waiter, siblings);
}

void commands_stop_waiting(struct command_waiter *waiter)
{
    if (!waiter->event)
        return;
    LIST_REMOVE(waiter, siblings);
    event_free(waiter->event);
    waiter->event = NULL;
}

void commands_stop(struct commands *commands)
{
    struct secret_command *command;

    commands->is_stopped = true;
    if (commands->timer)
        event_free(commands->timer);
    commands->timer = NULL;
    LIST_FOREACH(command, &commands->list, siblings)
    if (command->run)
        note_end(command, "the session has ended");
    wake_waiters(commands);
}
