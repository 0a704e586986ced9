#include "proxy/control/loans.h"

#include "lib/base/io.h"
#include "lib/wire/blob.h"
#include "lib/wire/proxy.h"
#include "proxy/memory.h"
#include "proxy/net/socket_address.h"

#include <stdlib.h>
#include <strings.h>

enum {
    ANSWER_SECONDS = 30
};

struct loan_question {
    loans_done *done;
    void *owner;
};

uint16_t loans_port_of(const struct proxy *proxy, const struct stream *client)
{
    return proxy->rules.lends ? stream_peer_port(client) : 0;
}

static void on_answer(evutil_socket_t fd, short what, void *data)
{
    struct loan_question *question = data;
    struct arena arena = {0};
    string_list held = {0};
    struct message message;

    (void)what;
    if (message_receive(fd, &message, MSG_DONTWAIT))
        blob_read_list(&held, &arena, message.fd, PROXY_FILE_LIMIT);
    io_close(&message.fd);
    io_close(&fd);
    question->done(question->owner, &held);
    arena_free(&arena);
    free(question);
}

void loans_ask(struct proxy *proxy, uint16_t client_port, loans_done *done, void *owner)
{
    struct message message;
    int pair[2] = {-1, -1};

    message_start(&message, PROXY_WHOSE);
    message_put_number(&message, client_port);
    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair);
    AUTO_CLOSE int ours = pair[0];
    AUTO_CLOSE int theirs = message.fd = pair[1];
    if (theirs < 0 || !message_send(proxy->notices.socket, &message, MSG_DONTWAIT)) {
        done(owner, &(string_list){0});
        return;
    }
    struct loan_question *question = memory_new(sizeof(*question));
    *question = (struct loan_question){done, owner};
    if (event_base_once(proxy->events, io_take(&ours), EV_READ, on_answer, question,
                        &(struct timeval){.tv_sec = ANSWER_SECONDS}) != 0)
        memory_exhausted();
}

/* A rule's text is in lower case, and the command's is as it was typed. */
static bool is_held(const string_list *held, const struct host_rule *rule)
{
    VEC_EACH (text, held)
        if (!strcasecmp(*text, rule->text))
            return true;
    return false;
}

struct host_rules loans_narrow(struct host_rules rules, const string_list *held,
                               struct arena *arena)
{
    const host_rule_list all = rules.allowed;

    if (!rules.lends)
        return rules;
    rules.allowed = (host_rule_list){0};
    VEC_EACH (rule, &all)
        if (!rule->lent || is_held(held, rule))
            VEC_PUSH(arena, &rules.allowed, *rule);
    return rules;
}
