#include "proxy/control/approvals.h"

#include "lib/base/clock.h"
#include "lib/base/io.h"
#include "lib/wire/approval.h"
#include "lib/wire/proxy.h"
#include "proxy/memory.h"
#include "proxy/net/connection_table.h"
#include "proxy/net/socket_address.h"
#include "proxy/proxy.h"

#include <errno.h>
#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

enum {
    WAITER_LIMIT = 256,    /* connections that share a request */
    APPROVED_LIMIT = 4096, /* past it, an approval for the session counts once */
    TICK_MICROSECONDS = 500 * 1000,
};

struct approved_host {
    struct host_target target;
    const char *text;
    long deadline; /* by clock_now; 0 for none */
};

struct waiter {
    approvals_done *done;
    void *owner;
};

struct question {
    LIST_ENTRY(question) siblings;
    struct proxy *proxy;
    struct host_target target;
    int socket; /* to whoever holds the request */
    struct event *readable;
    struct arena arena;
    const char *waiting; /* the line that says so, once it has come */
    VEC(struct waiter) waiters;
};

/* An approval opens no reserved address, so nobody is troubled with one. */
static bool could_be_dialled(const struct proxy *proxy, const struct host_target *target)
{
    struct host_rules rules = host_rules_approving(&proxy->rules, "");
    struct in6_addr addresses[2];
    size_t count = host_target_addresses(addresses, target);
    struct arena arena = {0};
    address_list own = {0};
    bool could = !count;

    if (count && socket_address_list_own(&own, &arena))
        for (size_t i = 0; i < count; i++)
            could |= host_rules_judge_address(&rules, target, &addresses[i], &own).outcome ==
                     HOST_ALLOWED;
    arena_free(&arena);
    return could;
}

bool approvals_is_due(const struct proxy *proxy, const struct host_target *target)
{
    return proxy->rules.asks && host_rules_judge(&proxy->rules, target).outcome == HOST_UNLISTED &&
           could_be_dialled(proxy, target);
}

static void settle(struct question *question, struct approvals_answer answer)
{
    LIST_REMOVE(question, siblings);
    event_free(question->readable);
    io_close(&question->socket);
    VEC_EACH (waiter, &question->waiters)
        waiter->done(waiter->owner, &answer);
    arena_free(&question->arena);
    free(question);
}

static void on_tick(evutil_socket_t fd, short what, void *data)
{
    struct proxy *proxy = data;
    size_t kept = 0;

    (void)fd;
    (void)what;
    VEC_EACH (host, &proxy->asking.approved)
        if (host->deadline && !clock_until(host->deadline))
            connection_table_end_approved(proxy, &host->target);
        else
            proxy->asking.approved.items[kept++] = *host;
    proxy->asking.approved.count = kept;
}

/* `seconds` is 0 for the rest of the session. */
static void remember(struct proxy *proxy, const struct host_target *target, const char *text,
                     uint32_t seconds)
{
    struct approvals *asking = &proxy->asking;

    VEC_PUSH(&proxy->arena, &asking->approved,
             (struct approved_host){*target, arena_strdup(&proxy->arena, text),
                                    seconds ? clock_now() + seconds * 1000L : 0});
    if (!seconds || asking->ticker)
        return;
    asking->ticker = memory_require(event_new(proxy->events, -1, EV_PERSIST, on_tick, proxy));
    if (event_add(asking->ticker, &(struct timeval){.tv_usec = TICK_MICROSECONDS}) != 0)
        memory_exhausted();
}

static void on_message(evutil_socket_t fd, short what, void *data)
{
    struct question *question = data;
    struct proxy *proxy = question->proxy;
    struct message message;

    (void)what;
    if (!message_receive(fd, &message, MSG_DONTWAIT)) {
        if (errno != EAGAIN)
            settle(question, (struct approvals_answer){.text = "the request for it was lost"});
        return;
    }
    io_close(&message.fd);
    if (message.type == APPROVAL_WAITING) {
        question->waiting = arena_strdup(&question->arena, message_get_text(&message));
        notices_send_waiting(&proxy->notices, question->waiting);
        return;
    }
    uint32_t scope = message_get_number(&message);
    const char *text = message_get_text(&message);
    uint32_t seconds = scope == APPROVAL_TIMED ? message_get_number(&message) : 0;
    bool approved =
        message.type == APPROVAL_VERDICT && message_complete(&message) && scope != APPROVAL_NONE;
    if (approved && scope != APPROVAL_ONCE && proxy->asking.approved.count < APPROVED_LIMIT)
        remember(proxy, &question->target, text, seconds);
    settle(question,
           (struct approvals_answer){approved ? APPROVALS_APPROVED : APPROVALS_REFUSED, text});
}

static struct question *pose(struct proxy *proxy, const struct host_target *target)
{
    struct message message;
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return NULL;
    AUTO_CLOSE int ours = pair[0];
    AUTO_CLOSE int theirs = pair[1];
    message_start(&message, PROXY_ASK);
    message_put_text(&message, target->name);
    message_put_number(&message, target->port);
    message.fd = theirs;
    if (!message_send(PROXY_AUTHORITY_FD, &message, MSG_DONTWAIT))
        return NULL;

    struct question *question = memory_new(sizeof(*question));
    *question = (struct question){.proxy = proxy, .target = *target, .socket = io_take(&ours)};
    question->readable = memory_require(
        event_new(proxy->events, question->socket, EV_READ | EV_PERSIST, on_message, question));
    if (event_add(question->readable, NULL) != 0)
        memory_exhausted();
    LIST_INSERT_HEAD(&proxy->asking.questions, question, siblings);
    return question;
}

/* Returns why it cannot wait, or NULL. */
static const char *join(struct proxy *proxy, const struct host_target *target, struct waiter waiter)
{
    struct question *question;
    size_t others = 0;

    if (proxy->asking.over)
        return "its session has ended";
    LIST_FOREACH(question, &proxy->asking.questions, siblings)
    {
        if (host_target_equal(&question->target, target))
            break;
        others++;
    }
    if (question ? question->waiters.count == WAITER_LIMIT : others == APPROVAL_SESSION_LIMIT)
        return "too many others wait for an approval already; see sbxctl pending";
    if (!question && !(question = pose(proxy, target)))
        return "no request could be made for it; try again";
    VEC_PUSH(&question->arena, &question->waiters, waiter);
    /* It may be of a command that has started since. */
    if (question->waiting)
        notices_send_waiting(&proxy->notices, question->waiting);
    return NULL;
}

void approvals_start(struct proxy *proxy, const struct host_target *target, approvals_done *done,
                     void *owner)
{
    VEC_EACH (host, &proxy->asking.approved)
        if (host_target_equal(&host->target, target)) {
            done(owner, &(struct approvals_answer){APPROVALS_APPROVED, host->text});
            return;
        }
    const char *obstacle = join(proxy, target, (struct waiter){done, owner});
    if (obstacle)
        done(owner, &(struct approvals_answer){APPROVALS_REFUSED, obstacle});
}

void approvals_note_let_through(struct proxy *proxy, const struct host_target *target)
{
    char host[HOST_TARGET_TEXT_SIZE];
    char line[sizeof(HOST_LET_THROUGH_NOTICE ": " HOST_LET_THROUGH_REASON) + sizeof(host)];

    VEC_EACH (known, &proxy->asking.let_through)
        if (host_target_equal(known, target))
            return;
    snprintf(line, sizeof(line), HOST_LET_THROUGH_NOTICE "%s: " HOST_LET_THROUGH_REASON,
             host_target_format(host, target, 0));
    if (message_post(proxy->notices.socket, PROXY_NOTICE, line) &&
        proxy->asking.let_through.count < APPROVED_LIMIT)
        VEC_PUSH(&proxy->arena, &proxy->asking.let_through, *target);
}

void approvals_review(struct proxy *proxy)
{
    for (struct question *each = LIST_FIRST(&proxy->asking.questions), *next; each; each = next) {
        next = LIST_NEXT(each, siblings);
        if (proxy->asking.over)
            settle(each, (struct approvals_answer){APPROVALS_REFUSED, "its session has ended"});
        else if (!approvals_is_due(proxy, &each->target))
            settle(each, (struct approvals_answer){APPROVALS_MOOT, ""});
    }
}

void approvals_finish(struct proxy *proxy)
{
    proxy->asking.over = true;
    /* It would keep the proxy's loop going. */
    if (proxy->asking.ticker)
        event_free(proxy->asking.ticker);
    proxy->asking.ticker = NULL;
    approvals_review(proxy);
}
