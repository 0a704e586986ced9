/* Serves one command of an enrolled account, from its policy to its line in the audit log. */
#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/managed/briefing.h"
#include "lib/wire/parcel.h"
#include "policyd/account.h"
#include "policyd/logins.h"
#include "policyd/proxy.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LASTING_MS = 10 * 1000,
    PROXY_START_LIMIT = 10,
    PROXY_DRAIN_MS = 10 * 1000, /* after the command; the proxy gives itself less */
};

struct command {
    struct worker *worker;
    const char *folder;
    const char *text;
    string_list handed;
    long started;
    long ended; /* 0 while it runs */
    bool noted; /* as running */
    struct managed_proxy proxy;
    long refresh_due;
    int proxy_starts;
};

static bool brief(struct worker *worker, struct error *err)
{
    AUTO_CLOSE int parcel =
        briefing_write(&worker->arena, &worker->account, &worker->current->good.documents);
    struct message message;

    message_start(&message, DAEMON_POLICY);
    message.fd = parcel;
    return parcel >= 0 ? worker_send(worker, &message, err)
                       : error_set(err, "sbxpolicyd cannot pack the policy: %m");
}

static bool begin(struct command *command, struct message *message, struct error *err)
{
    struct worker *worker = command->worker;
    const char *folder = message_get_text(message);
    const char *ticket = message_get_text(message);

    command->text = parcel_read(&worker->arena, message->fd, DAEMON_TEXT_LIMIT, NULL);
    if (!command->text || !message_complete(message))
        return worker_reject(message, err);
    command->folder = arena_strdup(&worker->arena, folder);
    command->handed = logins_find(&worker->arena, worker->peer.uid, ticket);
    command->started = clock_now();
    worker->audit.run = arena_printf(&worker->arena, "%08x%04x", arc4random(), arc4random() >> 16);
    return true;
}

/* A failure costs the command its network, and no more. */
static void open_proxy(struct command *command)
{
    struct worker *worker = command->worker;
    AUTO_CLOSE int session = -1;
    struct error err;

    managed_proxy_stop(&command->proxy, worker);
    account_guard_secrets(worker, &command->handed);
    current_refresh(worker->current, AWAIT_SETTLING);
    if (++command->proxy_starts > PROXY_START_LIMIT)
        error_format(&err, ERROR_FAULT, "sbxpolicyd starts at most %d proxies for one command",
                     PROXY_START_LIMIT);
    else if (managed_proxy_start(&command->proxy, &session, worker, &command->handed, &err) &&
             worker_send(worker, &(struct message){.type = DAEMON_PROXY, .fd = session}, &err))
        return;
    worker_refuse(worker->socket, &err);
}

static struct record describe(const struct command *command, const char *event)
{
    account_guard_secrets(command->worker, &command->handed);
    struct record record = record_start(&command->worker->audit, event);

    record_text(&record, "directory", command->folder);
    record_text(&record, "text", command->text);
    return record;
}

/* `status` is NULL if the shell did not say how the command ended. */
static void end(struct command *command, const int *status)
{
    struct worker *worker = command->worker;

    command->ended = clock_now();
    if (!command->folder)
        return;
    managed_proxy_hear(&command->proxy, worker);
    struct record record = describe(command, "command");
    if (!status) {
        record_unknown(&record, "exit");
    } else if (WIFSIGNALED(*status)) {
        record_number(&record, "exit", 128 + WTERMSIG(*status));
        record_number(&record, "signal", WTERMSIG(*status));
    } else {
        record_number(&record, "exit", WEXITSTATUS(*status));
    }
    record_seconds(&record, "duration", command->ended - command->started);
    record_write(&record);
}

static bool obey(struct command *command, struct error *err)
{
    struct message message;

    if (!worker_receive(command->worker, &message, err))
        return false;
    AUTO_CLOSE int parcel = message.fd;
    if (!command->folder)
        return message.type == DAEMON_COMMAND ? begin(command, &message, err)
                                              : worker_reject(&message, err);
    if (message.type == DAEMON_OPEN_PROXY) {
        open_proxy(command);
        return true;
    }
    int status = (int)message_get_number(&message);
    if (message.type != DAEMON_EXIT || !message_complete(&message))
        return worker_reject(&message, err);
    end(command, &status);
    message_start(&message, DAEMON_DONE);
    message_put_text(&message, "");
    return worker_send(command->worker, &message, err);
}

/* The daemon signals once it has seen the files settle. A worker may outlive it, so it looks too.
 */
static void follow_policy(struct command *command, bool signalled)
{
    if (command->proxy.authority < 0 || (!signalled && clock_until(command->refresh_due)))
        return;
    command->refresh_due = clock_now() + CURRENT_REFRESH_MS;
    if (current_refresh(command->worker->current, signalled ? TAKE_AT_ONCE : AWAIT_SETTLING))
        managed_proxy_update(&command->proxy, command->worker);
}

/* A login shell or a server may run for days, and should not be missing from the log meanwhile. */
static void note_if_lasting(struct command *command)
{
    if (!command->folder || command->ended || command->noted ||
        clock_until(command->started + LASTING_MS))
        return;
    struct record record = describe(command, "running");
    record_write(&record);
    command->noted = true;
}

static bool is_told_to_stop(int signals)
{
    struct signalfd_siginfo info;

    while (read(signals, &info, sizeof(info)) == sizeof(info))
        if (info.ssi_signo == SIGINT || info.ssi_signo == SIGTERM)
            return true;
    return false;
}

static void attend(struct command *command)
{
    struct worker *worker = command->worker;
    struct managed_proxy *proxy = &command->proxy;
    struct error err;

    while (!command->ended ||
           (proxy->authority >= 0 && clock_until(command->ended + PROXY_DRAIN_MS))) {
        bool idle = proxy->authority < 0 && command->noted;
        struct pollfd events[] = {{worker->signals, POLLIN, 0},
                                  {proxy->authority, POLLIN, 0},
                                  {command->ended ? -1 : worker->socket, POLLIN, 0}};
        if ((poll(events, COUNT_OF(events), idle ? -1 : CURRENT_REFRESH_MS) < 0 &&
             errno != EINTR) ||
            (events[0].revents && is_told_to_stop(worker->signals)))
            return;
        follow_policy(command, events[0].revents != 0);
        note_if_lasting(command);
        if (events[1].revents)
            managed_proxy_hear(proxy, worker);
        if (events[2].revents && !obey(command, &err) && !command->ended) {
            worker_refuse(worker->socket, &err);
            end(command, NULL);
        }
    }
}

bool command_serve(struct worker *worker, struct message *request, struct error *err)
{
    struct command command = {.worker = worker, .proxy.authority = -1};

    if (!message_complete(request))
        return worker_reject(request, err);
    if (!current_is_usable(worker->current, err) || !account_adopt(worker, worker->peer.uid, err) ||
        !brief(worker, err))
        return false;
    attend(&command);
    managed_proxy_stop(&command.proxy, worker);
    if (!command.ended)
        end(&command, NULL);
    return true;
}
